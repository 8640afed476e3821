package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tmaxmax/go-sse"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/limits"
)

const maxModelName = 256

// A Draft is a reply as far as it has come. A seal is JSON that the provider
// wants back in the place where it came, such as a signature.
type Draft struct {
	Usage     agents.Usage
	Truncated bool

	model           string
	begun           bool
	onText          func(string)
	text, reasoning strings.Builder
	calls           []agents.ModelToolCall
	slots           []slot
	// placed is the length of the text that slots account for.
	placed int
}

// Begin notes output that the draft does not hold yet, such as part of a call.
func (d *Draft) Begin() { d.begun = true }

// Count sets the usage. Output in it shows that the model has begun, though it may be hidden.
func (d *Draft) Count(usage agents.Usage) {
	d.Usage, d.begun = usage, d.begun || usage.Output > 0
}

// Name notes which model answers, unless the provider has left that empty.
func (d *Draft) Name(model string) { d.model = cmp.Or(limits.Clip(model, maxModelName), d.model) }

func (d *Draft) hasOutput() bool {
	return d.begun || d.text.Len()+d.reasoning.Len()+len(d.calls) > 0 || d.sealed()
}

func (d *Draft) sealed() bool {
	return slices.ContainsFunc(d.slots, func(s slot) bool { return s.Seal != nil })
}

// Say adds a piece of the answer and shows it.
func (d *Draft) Say(text string) {
	d.text.WriteString(text)
	if text != "" && d.onText != nil {
		d.onText(text)
	}
}

// Think adds a piece of the reasoning that people may read.
func (d *Draft) Think(text string) { d.reasoning.WriteString(text) }

// EndText makes a part of what has been said since the last one. Seal may be nil.
func (d *Draft) EndText(seal json.RawMessage) {
	if length := d.text.Len() - d.placed; length > 0 || seal != nil {
		d.slots = append(d.slots, slot{Kind: PartText, Length: length, Seal: seal})
		d.placed += length
	}
}

// Seal adds a part of reasoning. It must be signed: an unsigned one would be refused.
func (d *Draft) Seal(seal json.RawMessage) {
	d.EndText(nil)
	d.slots = append(d.slots, slot{Kind: PartReasoning, Seal: seal})
}

// Call adds a tool call under its name on the wire. Seal may be nil.
func (d *Draft) Call(id, name string, arguments []byte, seal json.RawMessage) error {
	if err := RoomForCall(len(d.calls)); err != nil {
		return err
	}
	d.EndText(nil)
	d.calls = append(d.calls, agents.ModelToolCall{ID: id, ToolID: name, Arguments: arguments})
	d.slots = append(d.slots, slot{Kind: PartCall, Seal: seal})
	return nil
}

// RoomForCall fails if a reply with so many calls may have no more.
func RoomForCall(calls int) error {
	if calls >= limits.MostCallsPerReply {
		return Permanent("the reply is over the limit of %d tool calls", limits.MostCallsPerReply)
	}
	return nil
}

// End implements that method of [ReplyDecoder], with the state that [Parts] reads.
func (d *Draft) End() (state []byte, err error) {
	d.EndText(nil)
	if !d.sealed() {
		return nil, nil
	}
	return json.Marshal(layout{d.slots})
}

func (d *Draft) reply(tools toolset) *agents.ModelReply {
	reply := &agents.ModelReply{Text: d.text.String(), Reasoning: d.reasoning.String(), Truncated: d.Truncated, Usage: d.Usage, Model: d.model}
	for i, call := range d.calls {
		// At the cap, the last call's arguments may be empty for want of room.
		if len(bytes.TrimSpace(call.Arguments)) == 0 && (!d.Truncated || i < len(d.calls)-1) {
			call.Arguments = []byte("{}")
		}
		if !d.Truncated || json.Valid(call.Arguments) {
			reply.ToolCalls = append(reply.ToolCalls, tools.received(call))
		}
	}
	return reply
}

// ParseEvent reads an event's JSON, or returns the error that the event is. An
// event without data is the zero T.
func ParseEvent[T any](event sse.Event) (parsed T, err error) {
	switch {
	case event.Type == "error":
		return parsed, StreamError([]byte(event.Data))
	case Blank(event.Data), event.Type == "ping":
		return parsed, nil
	}
	return Parse[T]([]byte(event.Data))
}

// Parse reads JSON from a stream.
func Parse[T any](data []byte) (parsed T, err error) {
	if err := json.Unmarshal(data, &parsed); err != nil {
		return parsed, Transient("the stream holds a malformed event: %v", err)
	}
	return parsed, nil
}
