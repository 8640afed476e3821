package gemini

import (
	"cmp"
	"encoding/json"

	"github.com/tmaxmax/go-sse"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/models/internal/wire"
)

type chunk struct {
	Model      string           `json:"modelVersion"`
	Error      *json.RawMessage `json:"error"`
	Candidates []struct {
		Content      content `json:"content"`
		FinishReason string  `json:"finishReason"`
	} `json:"candidates"`
	Feedback struct {
		BlockReason string `json:"blockReason"`
	} `json:"promptFeedback"`
	Usage struct {
		Prompt   int `json:"promptTokenCount"`
		Cached   int `json:"cachedContentTokenCount"`
		Answer   int `json:"candidatesTokenCount"`
		Thoughts int `json:"thoughtsTokenCount"`
	} `json:"usageMetadata"`
}

type decoder struct {
	*wire.Draft
	finished bool
}

func (protocol) NewDecoder(draft *wire.Draft) wire.ReplyDecoder { return &decoder{Draft: draft} }

func (d *decoder) Whole() bool { return d.finished }

// Decode goes on past a finish reason, since the usage or an error may follow.
func (d *decoder) Decode(event sse.Event) (last bool, err error) {
	c, err := wire.ParseEvent[chunk](event)
	switch {
	case c.Error != nil:
		return false, wire.StreamError([]byte(event.Data))
	case err != nil:
		return false, err
	case c.Feedback.BlockReason != "":
		return false, wire.Rejected(c.Feedback.BlockReason, "the provider's content filter blocked the prompt")
	}
	u := c.Usage
	d.Name(c.Model)
	d.Count(cmp.Or(agents.Usage{Input: u.Prompt, Output: u.Answer + u.Thoughts, Cached: u.Cached, Reasoning: u.Thoughts}, d.Usage))
	if len(c.Candidates) == 0 {
		return false, nil
	}
	for _, p := range c.Candidates[0].Content.Parts {
		if err := d.add(p); err != nil {
			return false, err
		}
	}
	return false, d.finish(c.Candidates[0].FinishReason)
}

func (d *decoder) add(p part) error {
	text := *cmp.Or(p.Text, new(""))
	var seal json.RawMessage
	if p.Signature != "" {
		kept := part{Signature: p.Signature}
		if p.Thought && p.Call == nil {
			kept.Thought, kept.Text = true, &text
		}
		seal, _ = json.Marshal(kept) // it holds only strings
	}
	switch {
	case p.Call != nil:
		// A call comes whole, so one without arguments has not lost them to the cap.
		if len(p.Call.Args) == 0 || string(p.Call.Args) == "null" {
			p.Call.Args = []byte("{}")
		}
		return d.Call(p.Call.ID, p.Call.Name, p.Call.Args, seal)
	case p.Thought:
		d.Think(text)
		if seal != nil {
			d.Seal(seal)
		}
	case seal != nil:
		// A signed part may not be merged with its neighbours.
		d.EndText(nil)
		d.Say(text)
		d.EndText(seal)
	default:
		d.Say(text)
	}
	return nil
}

func (d *decoder) finish(reason string) error {
	switch reason {
	case "", "FINISH_REASON_UNSPECIFIED":
		return nil
	case "STOP":
	case "MAX_TOKENS":
		d.Truncated = true
	case "SAFETY", "RECITATION", "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "IMAGE_SAFETY", "IMAGE_PROHIBITED_CONTENT", "IMAGE_RECITATION":
		return wire.Filtered(reason)
	case "MISSING_THOUGHT_SIGNATURE":
		return wire.Rejected(reason, "the provider misses a thought signature in the conversation")
	default:
		// Mostly a malformed call.
		return wire.Botched(reason)
	}
	d.finished = true
	return nil
}
