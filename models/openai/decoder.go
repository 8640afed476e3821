package openai

import (
	"cmp"
	"encoding/json"

	"github.com/tmaxmax/go-sse"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/models/internal/wire"
)

// An event leaves its fields raw, as events unknown here give them other types.
type event struct {
	Type     string          `json:"type"`
	Delta    json.RawMessage `json:"delta"`
	Item     json.RawMessage `json:"item"`
	Response json.RawMessage `json:"response"`
}

type outputItem struct {
	Type string `json:"type"`
	label
	Status    string          `json:"status"`
	Encrypted string          `json:"encrypted_content"`
	Summary   json.RawMessage `json:"summary"`
	Content   json.RawMessage `json:"content"`
	CallID    string          `json:"call_id"`
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

// sealedReasoning is a reasoning item without the fields that only output may have.
type sealedReasoning struct {
	Type      string            `json:"type"`
	ID        string            `json:"id"`
	Summary   []json.RawMessage `json:"summary"`
	Encrypted string            `json:"encrypted_content"`
}

type response struct {
	Model      string           `json:"model"`
	Error      *json.RawMessage `json:"error"`
	Incomplete struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details"`
	Usage struct {
		Input        int `json:"input_tokens"`
		Output       int `json:"output_tokens"`
		InputDetails struct {
			Cached  int `json:"cached_tokens"`
			Written int `json:"cache_write_tokens"`
		} `json:"input_tokens_details"`
		OutputDetails struct {
			Reasoning int `json:"reasoning_tokens"`
		} `json:"output_tokens_details"`
	} `json:"usage"`
}

type decoder struct {
	*wire.Draft
	// streamed says whether the message under way has had a delta.
	streamed bool
}

func (*protocol) NewDecoder(draft *wire.Draft) wire.ReplyDecoder { return &decoder{Draft: draft} }

// Whole is false, as only a terminal event ends a reply.
func (*decoder) Whole() bool { return false }

func (d *decoder) Decode(raw sse.Event) (last bool, err error) {
	if raw.Data == "[DONE]" {
		return false, nil
	}
	e, err := wire.ParseEvent[event](raw)
	if err != nil {
		return false, err
	}
	var text string
	switch e.Type {
	case "error":
		err = wire.StreamError([]byte(raw.Data))
	case "response.output_text.delta", "response.refusal.delta":
		text, err = wire.Parse[string](e.Delta)
		d.Say(text)
		d.streamed = true
	case "response.reasoning_summary_text.delta", "response.reasoning_text.delta":
		text, err = wire.Parse[string](e.Delta)
		d.Think(text)
	case "response.output_item.added":
		// A call has its name by now, and reasoning may never be shown.
		if item, _ := wire.Parse[outputItem](e.Item); item.Type == itemCall || item.Type == itemReasoning {
			d.Begin()
		}
	case "response.function_call_arguments.delta":
		d.Begin()
	case "response.output_item.done":
		// Only here is an item whole, its encrypted reasoning included.
		err = d.addItem(e.Item)
	case "response.completed", "response.incomplete", "response.failed":
		return true, d.finish(e)
	}
	return false, err
}

func (d *decoder) addItem(data json.RawMessage) error {
	item, err := wire.Parse[outputItem](data)
	if err != nil {
		return err
	}
	seal, _ := json.Marshal(item.label) // it holds only strings
	switch item.Type {
	case itemMessage:
		if !d.streamed {
			// Some compatible servers send a message only whole.
			whole, _ := wire.Parse[[]struct{ Text, Refusal string }](item.Content) // it may have no content
			for _, p := range whole {
				d.Say(p.Text + p.Refusal)
			}
		}
		d.streamed = false
		d.EndText(seal)
	case itemCall:
		// Arguments are JSON in a string, or from some servers the object itself.
		if arguments, err := wire.Parse[string](item.Arguments); err == nil {
			item.Arguments = []byte(arguments)
		}
		return d.Call(item.CallID, item.Name, item.Arguments, seal)
	case itemReasoning:
		// Without its encrypted content it would refer to something that was not stored.
		if item.Encrypted != "" && item.Status != "incomplete" {
			summary, _ := wire.Parse[[]json.RawMessage](item.Summary) // it may have none
			seal, _ = json.Marshal(sealedReasoning{itemReasoning, item.ID, append([]json.RawMessage{}, summary...), item.Encrypted})
			d.Seal(seal)
		}
	}
	return nil
}

func (d *decoder) finish(e event) error {
	r, err := wire.Parse[response](e.Response)
	u := r.Usage
	d.Name(r.Model)
	d.Count(agents.Usage{
		Input: u.Input, Cached: u.InputDetails.Cached, CacheWritten: u.InputDetails.Written,
		Output: u.Output, Reasoning: u.OutputDetails.Reasoning,
	})
	switch reason := r.Incomplete.Reason; {
	case err != nil:
		return err
	case r.Error != nil:
		return wire.StreamError(*r.Error)
	case reason == "max_output_tokens":
		d.Truncated = true
	case reason == "content_filter":
		return wire.Filtered(reason)
	case e.Type != "response.completed":
		return wire.Because(cmp.Or(reason, e.Type), wire.Transient("the provider gave up on the reply"))
	}
	return nil
}
