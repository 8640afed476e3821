package completions

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tmaxmax/go-sse"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/models/internal/wire"
)

type chunk struct {
	Model   string           `json:"model"`
	Object  string           `json:"object"`
	Error   *json.RawMessage `json:"error"`
	Choices []struct {
		Delta        delta  `json:"delta"`
		FinishReason string `json:"finish_reason"`
		// NativeReason is what OpenRouter was told by the provider behind it.
		NativeReason string `json:"native_finish_reason"`
	} `json:"choices"`
	Usage *usage `json:"usage"`
	Groq  struct {
		Usage *usage `json:"usage"`
	} `json:"x_groq"`
}

type delta struct {
	Content          content        `json:"content"`
	Refusal          string         `json:"refusal"`
	Reasoning        string         `json:"reasoning"`
	ReasoningContent string         `json:"reasoning_content"`
	ReasoningDetails []detail       `json:"reasoning_details"`
	ToolCalls        []callFragment `json:"tool_calls"`
}

type usage struct {
	Prompt        int `json:"prompt_tokens"`
	Completion    int `json:"completion_tokens"`
	Total         int `json:"total_tokens"`
	CacheHits     int `json:"prompt_cache_hit_tokens"`
	CacheReads    int `json:"cache_read_input_tokens"`
	CacheWrites   int `json:"cache_creation_input_tokens"`
	PromptDetails struct {
		Cached int `json:"cached_tokens"`
		// These are one figure, as servers spell it.
		Written      int `json:"cache_write_tokens"`
		Created      int `json:"cache_creation_tokens"`
		CreatedInput int `json:"cache_creation_input_tokens"`
	} `json:"prompt_tokens_details"`
	CompletionDetails struct {
		Reasoning int `json:"reasoning_tokens"`
	} `json:"completion_tokens_details"`
}

// A decoder gathers one reply from its chunks.
type decoder struct {
	draft     *wire.Draft
	reasoning reasoning
	think     thinkFilter
	calls     calls
	finished  bool
}

func (d *decoder) Whole() bool { return d.finished }

// Decode goes on past a finish reason, since the usage or an error may follow.
func (d *decoder) Decode(event sse.Event) (last bool, err error) {
	data := []byte(strings.TrimSpace(event.Data))
	switch {
	case event.Type == "error":
		return false, wire.StreamError(data)
	case string(data) == "[DONE]":
		return true, nil
	case len(data) == 0:
		return false, nil
	}
	var c chunk
	err = json.Unmarshal(data, &c)
	switch {
	case c.Error != nil || c.Object == "error":
		return false, wire.StreamError(data)
	case err != nil && event.Type != "" && event.Type != "message":
		// An event of another kind, such as a ping, need not hold a chunk.
		return false, nil
	case err != nil:
		return false, wire.Transient("the stream holds a malformed chunk: %v", err)
	}

	d.draft.Name(c.Model)
	if u := cmp.Or(c.Usage, c.Groq.Usage); u != nil {
		details := u.PromptDetails
		d.draft.Count(agents.Usage{
			Input: u.Prompt,
			// xAI counts reasoning in the total but not in the completion.
			Output:       max(u.Completion, u.Total-u.Prompt),
			Cached:       cmp.Or(details.Cached, u.CacheHits, u.CacheReads),
			CacheWritten: cmp.Or(details.Written, details.Created, details.CreatedInput, u.CacheWrites),
			Reasoning:    u.CompletionDetails.Reasoning,
		})
	}
	if len(c.Choices) == 0 {
		return false, nil
	}
	if err := d.add(c.Choices[0].Delta); err != nil {
		return false, err
	}
	return false, d.finish(c.Choices[0].FinishReason, c.Choices[0].NativeReason)
}

func (d *decoder) add(in delta) error {
	d.reasoning.add(in)
	for _, p := range in.Content {
		if p.Type == partText && p.Text != "" {
			d.draft.Begin()
			d.draft.Say(d.think.pass(p.Text))
		}
	}
	if d.reasoning.text.Len()+len(d.reasoning.signature)+len(d.reasoning.details)+len(in.ToolCalls) > 0 {
		d.draft.Begin()
	}
	d.draft.Say(in.Refusal)
	for _, fragment := range in.ToolCalls {
		if err := d.calls.add(fragment); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) finish(reason, native string) error {
	// Gemini adds its own reason, after a colon.
	kind, _, _ := strings.Cut(reason, ":")
	if kind == "function_call_filter" || native == "MALFORMED_FUNCTION_CALL" {
		return wire.Botched(cmp.Or(native, reason))
	}
	switch kind {
	case "":
		return nil
	case "length", "model_length":
		d.draft.Truncated = true
	case "content_filter":
		return wire.Filtered(reason)
	case "error", "abort":
		return wire.Because(reason, wire.Transient("the provider gave up on the reply"))
	case "insufficient_system_resource":
		err := wire.Because(reason, wire.Transient("the provider ran out of capacity during the reply"))
		err.Code = agents.CodeCompletionUnavailable
		return err
	}
	d.finished = true
	return nil
}

// End hands over the calls, whose fragments may interleave up to the last chunk.
func (d *decoder) End() (state []byte, err error) {
	d.draft.Say(d.think.release())
	d.reasoning.addInline(d.think.reasoning())
	for _, c := range d.calls {
		if err := d.draft.Call(c.id, c.name, c.arguments, nil); err != nil {
			return nil, err
		}
	}
	d.draft.Think(d.reasoning.text.String())
	kept := d.reasoning.state(d.draft.Truncated)
	if kept.Calls = d.calls.extras(); kept.Form == "" && kept.Calls == nil {
		return nil, nil
	}
	return json.Marshal(kept)
}
