package completions

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	"github.com/perdure-run/agents"
)

// A form is the place in a message where a server puts reasoning, and so
// where it looks for it again.
type form string

const (
	formReasoning        form = "reasoning"
	formReasoningContent form = "reasoning_content"
	formThinking         form = "thinking"
	formDetails          form = "reasoning_details"
	formTags             form = "think_tags"
)

// reasoningState is stored as [agents.ProviderState] data, so later releases
// must go on reading it. Plain text is not repeated here: the message has it.
type reasoningState struct {
	Form      form     `json:"form"`
	Signature string   `json:"signature,omitempty"`
	Details   []detail `json:"details,omitempty"`
	// Calls has the extra_content of each call, where Gemini puts its signatures.
	Calls []*json.RawMessage `json:"calls,omitempty"`
}

// stateOf returns the zero state for a message whose own is absent or damaged.
func stateOf(m agents.ModelMessage) reasoningState {
	var state reasoningState
	if m.State == nil || json.Unmarshal(m.State.Data, &state) != nil {
		return reasoningState{}
	}
	return state
}

// A detail is an item of OpenRouter's reasoning_details. It is a map so that
// fields unknown here go back as they came.
type detail map[string]json.RawMessage

func (d detail) str(field string) string {
	var s string
	_ = json.Unmarshal(d[field], &s) // what is absent or no string counts as empty
	return s
}

// sealed says whether the item is signed or encrypted, and so complete.
func (d detail) sealed() bool { return d.str("signature") != "" || d.str("data") != "" }

// prose returns the name of the field that comes in pieces.
func (d detail) prose() string {
	if d.str("type") == "reasoning.summary" {
		return "summary"
	}
	return "text"
}

type growingDetail struct {
	fields detail
	prose  strings.Builder
}

// reasoning gathers a reply's reasoning.
type reasoning struct {
	text      strings.Builder
	form      form
	signature string
	details   []*growingDetail
}

func (r *reasoning) add(in delta) {
	// A server may send the same text in several fields.
	before := r.text.Len()
	switch {
	case in.ReasoningContent != "":
		r.form = formReasoningContent
		r.text.WriteString(in.ReasoningContent)
	case in.Reasoning != "":
		r.form = formReasoning
		r.text.WriteString(in.Reasoning)
	}
	repeated := r.text.Len() > before
	for _, fragment := range in.ReasoningDetails {
		if piece := r.addDetail(fragment); !repeated {
			r.text.WriteString(piece)
		}
	}
	for _, p := range in.Content {
		if p.Type != partThinking {
			continue
		}
		r.form = formThinking
		r.signature += p.Signature
		for _, thought := range p.Thinking {
			r.text.WriteString(thought.Text)
		}
	}
}

// addInline takes the text of a think block, which some servers repeat from another field.
func (r *reasoning) addInline(text string) {
	if text != "" && text != strings.TrimSpace(r.text.String()) {
		r.form = cmp.Or(r.form, formTags)
		r.text.WriteString(text)
	}
}

// addDetail merges a fragment into its item and returns the fragment's text.
func (r *reasoning) addDetail(fragment detail) string {
	piece := fragment.str(fragment.prose())
	if n := len(r.details); n == 0 || !r.details[n-1].takes(fragment, piece) {
		r.details = append(r.details, &growingDetail{fields: detail{}})
	}
	item := r.details[len(r.details)-1]
	item.prose.WriteString(piece)
	for field, value := range fragment {
		if item.fields[field] == nil || (string(value) != "null" && string(value) != `""`) {
			item.fields[field] = value
		}
	}
	return piece
}

func (g *growingDetail) takes(fragment detail, piece string) bool {
	same := g.fields.str("type") == fragment.str("type") && bytes.Equal(g.fields["index"], fragment["index"])
	return same && (!g.fields.sealed() || piece == "" && !fragment.sealed())
}

// state returns what [Dialect.replay] needs, which has no form if there is nothing to send back.
func (r *reasoning) state(truncated bool) reasoningState {
	state := reasoningState{Form: r.form, Signature: r.signature}
	for _, item := range r.details {
		state.Form = formDetails
		// An item that lost its signature to the token cap would be refused for ever after.
		if truncated && !item.fields.sealed() {
			continue
		}
		if item.prose.Len() > 0 {
			item.fields[item.fields.prose()], _ = json.Marshal(item.prose.String())
		}
		state.Details = append(state.Details, item.fields)
	}
	if truncated && state.Signature == "" && state.Details == nil {
		return reasoningState{}
	}
	return state
}

// replay puts a reply's reasoning back where the server sent it.
func (d Dialect) replay(out *message, text string, state reasoningState) {
	if d.Mistral && state.Form != formThinking {
		return
	}
	switch {
	case state.Form == formDetails:
		out.ReasoningDetails = state.Details
	case text == "":
	case state.Form == formReasoning:
		out.Reasoning = text
	case state.Form == formReasoningContent:
		out.ReasoningContent = &text
	case state.Form == formTags:
		out.Content = append(textContent(thinkOpen+"\n"+text+"\n"+thinkClose), out.Content...)
	case state.Form == formThinking:
		thinking := part{Type: partThinking, Thinking: textContent(text), Signature: state.Signature}
		out.Content = append(content{thinking}, out.Content...)
	}
}
