package form

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/perdure-run/agents/internal/base/asking"
	"github.com/perdure-run/agents/internal/base/schema"
)

type field struct {
	Name     string          `json:"name"`
	Schema   json.RawMessage `json:"schema"`
	Required bool            `json:"required,omitempty"`
}

// A shape is what is read of a field's schema.
type shape struct {
	Type        string          `json:"type"`
	Title       string          `json:"title"`
	Description string          `json:"description"`
	Default     json.RawMessage `json:"default"`
	Enum        []string        `json:"enum"`
	EnumNames   []string        `json:"enumNames"`
	OneOf       []option        `json:"oneOf"`
	AnyOf       []option        `json:"anyOf"`
	Items       *shape          `json:"items"`
}

type option struct {
	Value string `json:"const"`
	Title string `json:"title"`
}

func (o option) label() string { return cmp.Or(o.Title, o.Value) }

func (f field) shape() (s shape) {
	_ = json.Unmarshal(f.Schema, &s) // what cannot be read is not shown, and still checked
	return s
}

func (s shape) options() []option {
	if s.Items != nil {
		return s.Items.options()
	} else if s.Type == "boolean" {
		return []option{{"true", "Yes"}, {"false", "No"}}
	}
	options := slices.Concat(s.OneOf, s.AnyOf)
	for i, value := range s.Enum {
		if options = append(options, option{Value: value}); len(s.EnumNames) == len(s.Enum) {
			options[len(options)-1].Title = s.EnumNames[i]
		}
	}
	return options
}

func (f field) question() asking.Question {
	s := f.shape()
	q := asking.Question{Text: cmp.Or(s.Title, f.Name)}
	if s.Description != "" {
		q.Text += ": " + s.Description
	}
	if s.Type == "array" {
		q.Text += "\nName any number, with commas between them."
	}
	for _, option := range s.options() {
		q.Choices = append(q.Choices, option.label())
	}
	if s.Default != nil {
		q.Text, q.Choices = q.Text+"\nThe default is "+string(s.Default)+".", append(q.Choices, useDefault)
	} else if !f.Required {
		q.Choices = append(q.Choices, skip)
	}
	return q
}

// read returns nil for a field that is left out.
func (f field) read(answer string) (value json.RawMessage, _ error) {
	s := f.shape()
	switch {
	case strings.EqualFold(answer, useDefault), strings.EqualFold(answer, skip):
		if s.Default == nil && f.Required {
			return nil, errors.New("it needs a value")
		}
		return s.Default, nil
	case s.Type == "array":
		var chosen []string
		for item := range strings.SplitSeq(answer, ",") {
			chosen = append(chosen, s.valueOf(strings.TrimSpace(item)))
		}
		value, _ = json.Marshal(chosen) // strings always encode
	case s.Type == "string", !json.Valid([]byte(s.valueOf(answer))):
		value, _ = json.Marshal(s.valueOf(answer))
	default:
		value = json.RawMessage(s.valueOf(answer))
	}
	adapted, err := schema.Adapt(f.Schema)
	if err != nil {
		return value, nil //nolint:nilerr // the server checks it
	}
	return value, schema.Check(adapted, value)
}

// valueOf takes an option by its label or its value, in any letter case if that names only one.
func (s shape) valueOf(answer string) string {
	for _, same := range []func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
		named := slices.DeleteFunc(s.options(), func(o option) bool { return !same(o.label(), answer) && !same(o.Value, answer) })
		if len(named) == 1 {
			return named[0].Value
		}
	}
	return answer
}
