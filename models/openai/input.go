package openai

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/models/internal/wire"
)

const (
	itemMessage   = "message"
	itemReasoning = "reasoning"
	itemCall      = "function_call"
	partText      = "input_text"
	pdf           = "application/pdf"

	// maxMedia is on the data of one block. Larger data would fail every later request.
	maxMedia = 15 << 20
)

// An item is one of the input, other than reasoning.
type item struct {
	Type string `json:"type"`
	label
	Role      agents.Role `json:"role,omitempty"`
	Status    string      `json:"status,omitempty"`
	Content   content     `json:"content,omitzero"`
	CallID    string      `json:"call_id,omitempty"`
	Name      string      `json:"name,omitempty"`
	Arguments string      `json:"arguments,omitempty"`
	Output    content     `json:"output,omitzero"`
}

// A label is the seal of a message or a call.
type label struct {
	ID    string `json:"id,omitempty"`
	Phase string `json:"phase,omitempty"`
}

type content []part

type part struct {
	Type        string          `json:"type"`
	Text        string          `json:"text,omitempty"`
	Annotations json.RawMessage `json:"annotations,omitempty"`
	ImageURL    string          `json:"image_url,omitempty"`
	Detail      string          `json:"detail,omitempty"`
	Filename    string          `json:"filename,omitempty"`
	FileData    string          `json:"file_data,omitempty"`
}

// MarshalJSON writes lone text as a string, the one form that every role takes.
func (c content) MarshalJSON() ([]byte, error) {
	if len(c) == 1 && c[0].Type == partText {
		return json.Marshal(c[0].Text)
	}
	return json.Marshal([]part(c))
}

// items gathers the input, and the first error in writing it.
type items struct {
	list []json.RawMessage
	err  error
}

func (s *items) add(i item) {
	data, err := json.Marshal(i)
	s.list, s.err = append(s.list, data), cmp.Or(s.err, err)
}

func input(history []agents.ModelMessage) ([]json.RawMessage, error) {
	var out items
	for _, in := range history {
		switch in.Role {
		case agents.RoleAssistant:
			out.addReply(in)
		case agents.RoleTool:
			out.add(item{Type: "function_call_output", CallID: wire.CallID(in.ToolCallID), Output: result(in)})
		default:
			out.add(item{Type: itemMessage, Role: agents.RoleUser, Content: parts(in.Content)})
		}
	}
	return out.list, out.err
}

func (s *items) addReply(in agents.ModelMessage) {
	reasoned := false
	for _, p := range wire.Parts(in) {
		l, _ := wire.Parse[label](p.Seal) // a part without a seal has no label
		if !reasoned {
			// An id ties an item to the reasoning before it, and is refused without that.
			l.ID = ""
		}
		switch {
		case p.Kind == wire.PartReasoning:
			s.list, reasoned = append(s.list, p.Seal), true
		case p.Kind == wire.PartCall:
			s.add(item{Type: itemCall, label: label{ID: l.ID}, CallID: p.Call.ID, Name: p.Call.ToolID, Arguments: string(p.Call.Arguments)})
		case wire.Blank(p.Text):
		case l.ID == "":
			s.add(item{Type: itemMessage, label: l, Role: agents.RoleAssistant, Content: content{{Type: partText, Text: p.Text}}})
		default:
			said := content{{Type: "output_text", Text: p.Text, Annotations: json.RawMessage("[]")}}
			s.add(item{Type: itemMessage, label: l, Role: agents.RoleAssistant, Status: "completed", Content: said})
		}
	}
}

func result(in agents.ModelMessage) content {
	output := parts(in.Content)
	if len(output) == 0 {
		output = content{{Type: partText, Text: wire.NoOutput}}
	}
	if in.IsError {
		if output[0].Type != partText {
			output = slices.Insert(output, 0, part{Type: partText})
		}
		output[0].Text = wire.ErrorPrefix + output[0].Text
	}
	return output
}

func parts(blocks []agents.Block) content {
	out := content{}
	for _, b := range blocks {
		if isMedia(b) {
			out = append(out, mediaPart(b))
		} else if text := wire.AsText(b); text != "" {
			out = append(out, part{Type: partText, Text: text})
		}
	}
	return out
}

func (*protocol) MediaLimits(string) wire.MediaLimits {
	return wire.MediaLimits{Sends: func(_ agents.ModelMessage, b agents.Block) bool { return isMedia(b) }, Bytes: 50_000_000, Blocks: 500}
}

func isMedia(b agents.Block) bool {
	return len(b.Data) <= maxMedia && slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp", pdf}, wire.MediaType(b))
}

func mediaPart(b agents.Block) part {
	mediaType := wire.MediaType(b)
	if mediaType == pdf {
		return part{Type: "input_file", Filename: cmp.Or(b.Name, "document.pdf"), FileData: wire.DataURL(mediaType, b.Data)}
	}
	return part{Type: "input_image", ImageURL: wire.DataURL(mediaType, b.Data), Detail: "auto"}
}
