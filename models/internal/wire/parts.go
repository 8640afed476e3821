package wire

import (
	"encoding/json"
	"slices"
	"unicode/utf8"

	"github.com/perdure-run/agents"
)

// Unsigned is the signature that Google accepts for a call that it did not write.
const Unsigned = "skip_thought_signature_validator"

// A PartKind says what a [Part] is.
type PartKind string

const (
	PartText      PartKind = "text"
	PartCall      PartKind = "call"
	PartReasoning PartKind = "reasoning"
)

// A Part is a piece of an earlier reply, as it goes back to the provider.
type Part struct {
	Kind PartKind
	// Text may be blank.
	Text string
	// Call has its id and its tool's name as they are spelt on the wire.
	Call agents.ModelToolCall
	Seal json.RawMessage
}

// A layout is stored as [agents.ProviderState] data, so later releases must go
// on reading it. It holds no text or arguments: the message has them, and they
// may have been edited since.
type layout struct {
	Slots []slot `json:"slots"`
}

type slot struct {
	Kind   PartKind        `json:"kind"`
	Length int             `json:"length,omitempty"`
	Seal   json.RawMessage `json:"seal,omitempty"`
}

// Parts returns a reply in the order in which it came, with its seals. If it
// has no state that still fits it, that is its text and then its calls.
func Parts(m agents.ModelMessage) []Part {
	text := Flatten(m.Content)
	var parts []Part
	calls := m.ToolCalls
	for _, s := range slotsOf(m, text) {
		part := Part{Kind: s.Kind, Seal: s.Seal}
		switch s.Kind {
		case PartText:
			part.Text, text = text[:s.Length], text[s.Length:]
		case PartCall:
			part.Call = agents.ModelToolCall{ID: CallID(calls[0].ID), ToolID: ToolName(calls[0].ToolID), Arguments: calls[0].Arguments}
			if len(part.Call.Arguments) == 0 {
				part.Call.Arguments = []byte("{}")
			}
			calls = calls[1:]
		}
		parts = append(parts, part)
	}
	// Providers refuse reasoning that leads to nothing.
	for i := len(parts) - 1; i >= 0 && parts[i].Kind != PartCall && Blank(parts[i].Text); i-- {
		if parts[i].Kind == PartReasoning {
			parts = slices.Delete(parts, i, i+1)
		}
	}
	return parts
}

func slotsOf(m agents.ModelMessage, text string) []slot {
	var l layout
	if m.State != nil && json.Unmarshal(m.State.Data, &l) == nil {
		if !l.fits(text, len(m.ToolCalls)) {
			// The text was edited, or dropped as blank. All of it takes the first place for text.
			length := len(text)
			for i := range l.Slots {
				if l.Slots[i].Kind == PartText {
					l.Slots[i].Length, length = length, 0
				}
			}
		}
		if l.fits(text, len(m.ToolCalls)) {
			return l.Slots
		}
	}
	return append([]slot{{Kind: PartText, Length: len(text)}}, slices.Repeat([]slot{{Kind: PartCall}}, len(m.ToolCalls))...)
}

func (l layout) fits(text string, calls int) bool {
	for _, s := range l.Slots {
		switch s.Kind {
		case PartText:
			if s.Length < 0 || s.Length > len(text) || !utf8.ValidString(text[:s.Length]) {
				return false
			}
			text = text[s.Length:]
		case PartCall:
			calls--
		case PartReasoning:
			if s.Seal == nil {
				return false
			}
		default:
			return false
		}
	}
	return text == "" && calls == 0
}
