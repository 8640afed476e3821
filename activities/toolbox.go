package activities

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/limits"
)

// A toolbox is an agent's tools with their schemas compiled.
type toolbox struct {
	byID      map[string]*tool
	catalogue []agents.ModelTool
}

type tool struct {
	agents.Tool
	spec          agents.ToolSpec
	input, output *jsonschema.Resolved
}

func newToolbox(tools []agents.Tool) (*toolbox, error) {
	box := &toolbox{byID: map[string]*tool{}}
	for _, t := range tools {
		spec := t.Spec()
		input, inputErr := compile(spec.InputSchema)
		output, outputErr := compile(spec.OutputSchema)
		if input == nil && inputErr == nil {
			inputErr = errors.New("it has no input schema")
		}
		if err := errors.Join(inputErr, outputErr); err != nil {
			return nil, fmt.Errorf("tool %q: %w", spec.ID, err)
		}
		box.byID[spec.ID] = &tool{Tool: t, spec: spec, input: input, output: output}
		box.catalogue = append(box.catalogue, agents.ModelTool{ID: spec.ID, Description: spec.Description, InputSchema: spec.InputSchema})
	}
	return box, nil
}

// find returns the tool that can take a call, or why none can, in words for the model.
func (b *toolbox) find(id string, arguments json.RawMessage) (_ *tool, refusal string) {
	t := b.byID[id]
	switch {
	case t == nil:
		return nil, fmt.Sprintf("there is no tool named %q.", id)
	case !bytes.HasPrefix(arguments, []byte("{")):
		return nil, fmt.Sprintf("its arguments must be one JSON object, nested at most %d levels deep.", limits.JSONDepth)
	}
	if err := validate(t.input, arguments); err != nil {
		return nil, "its arguments do not fit its schema: " + limits.Clip(err.Error(), limits.ErrorBytes)
	}
	return t, ""
}

func (t *tool) repeatable() bool { return t.spec.Annotations.ReadOnly || t.spec.Annotations.Idempotent }

func compile(text json.RawMessage) (*jsonschema.Resolved, error) {
	if len(text) == 0 {
		return nil, nil
	}
	var schema jsonschema.Schema
	if err := json.Unmarshal(text, &schema); err != nil {
		return nil, fmt.Errorf("reading its schema: %w", err)
	}
	return schema.Resolve(nil)
}

func validate(schema *jsonschema.Resolved, text json.RawMessage) error {
	var instance any
	if err := json.Unmarshal(text, &instance); err != nil {
		return err
	}
	return schema.Validate(instance)
}

// canonicalArguments gives a call's arguments one spelling, so that the policy,
// the approver and the tool cannot read repeated keys differently. Numbers keep
// their digits. What is not a JSON object becomes a string of what was written.
func canonicalArguments(written json.RawMessage) json.RawMessage {
	if len(bytes.TrimSpace(written)) == 0 {
		return json.RawMessage("{}")
	}
	var object map[string]any
	decoder := json.NewDecoder(bytes.NewReader(written))
	decoder.UseNumber()
	var value any = string(written)
	if !limits.TooDeep(written) && json.Valid(written) && decoder.Decode(&object) == nil && object != nil {
		value = object
	}
	canonical, _ := json.Marshal(value) // decoded JSON and strings always encode
	return canonical
}
