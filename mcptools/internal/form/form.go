// Package form turns the form of an MCP elicitation into questions, one for each field, so that whatever can answer a question can fill it in.
package form

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/perdure-run/agents/internal/base/asking"
	"github.com/perdure-run/agents/internal/core/limits"
)

// The choices that are no values.
const (
	accept     = "Accept"
	decline    = "[decline]"
	skip       = "[skip]"
	useDefault = "[default]"
)

const (
	mostFields = 32
	mostBytes  = 64 * limits.KiB
)

// A Form is being filled in. It lasts as JSON from one question to the next.
type Form struct {
	Message string `json:"message"`
	// Fields are those that are left.
	Fields []field                    `json:"fields,omitempty"`
	Values map[string]json.RawMessage `json:"values"`
	// Mistake is what was wrong with the last answer.
	Mistake string `json:"mistake,omitempty"`
	// Action is MCP's word for how it ended.
	Action string `json:"action,omitempty"`
}

// Read returns the form in the parameters of a tool's request, or nil if they are for none that can be asked.
func Read(tool string, parameters json.RawMessage) *Form {
	var request struct {
		Mode    string          `json:"mode"`
		Message string          `json:"message"`
		Schema  json.RawMessage `json:"requestedSchema"`
	}
	var object struct {
		Properties map[string]json.RawMessage `json:"properties"`
		Required   []string                   `json:"required"`
	}
	if len(parameters) > mostBytes || json.Unmarshal(parameters, &request) != nil || cmp.Or(request.Mode, "form") != "form" ||
		(request.Schema != nil && json.Unmarshal(request.Schema, &object) != nil) || len(object.Properties) > mostFields {
		return nil
	}
	// The tool is named, so that a server cannot pass for the agent.
	f := &Form{Message: tool + " asks: " + limits.Clip(request.Message, 4*limits.KiB), Values: map[string]json.RawMessage{}}
	for name, described := range object.Properties {
		f.Fields = append(f.Fields, field{Name: name, Schema: described, Required: slices.Contains(object.Required, name)})
	}
	place := func(of field) int { return strings.Index(string(request.Schema), string(of.Schema)) }
	slices.SortFunc(f.Fields, func(a, b field) int { return cmp.Or(place(a)-place(b), strings.Compare(a.Name, b.Name)) })
	return f
}

// IsDone reports whether nothing is left to ask.
func (f *Form) IsDone() bool { return f.Action != "" }

// Question returns the next.
func (f *Form) Question() asking.Question {
	q := asking.Question{Text: f.Message, Choices: []string{accept}}
	if len(f.Fields) > 0 {
		q = f.Fields[0].question()
		q.Text = f.Message + "\n\n" + q.Text
	}
	if f.Mistake != "" {
		q.Text += "\n\nThe last answer did not fit: " + f.Mistake
	}
	q.Choices = append(q.Choices, decline)
	return q
}

// Take takes the answer to the question. One that does not fit has it asked again.
func (f *Form) Take(answer string) {
	switch f.Mistake = ""; {
	case strings.EqualFold(answer, decline):
		f.Action, f.Values = "decline", nil
		return
	case len(f.Fields) == 0 && !strings.EqualFold(answer, accept):
		f.Mistake = fmt.Sprintf("it must be %s or %s.", accept, decline)
		return
	case len(f.Fields) > 0:
		value, err := f.Fields[0].read(answer)
		if err != nil {
			f.Mistake = limits.Clip(err.Error(), limits.KiB)
			return
		}
		if value != nil {
			f.Values[f.Fields[0].Name] = value
		}
		f.Fields = f.Fields[1:]
	}
	if len(f.Fields) == 0 {
		f.Action = "accept"
	}
}

// Result is what the server is told of a form that is done.
func (f *Form) Result() *mcp.ElicitResult {
	result := &mcp.ElicitResult{Action: f.Action, Content: map[string]any{}}
	for name, value := range f.Values {
		result.Content[name] = value
	}
	return result
}
