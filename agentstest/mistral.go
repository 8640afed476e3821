package agentstest

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/perdure-run/agents"
)

const maxMistralTools = 128

var (
	mistralModel  = regexp.MustCompile(`^(open-)?(mistral|magistral|ministral|codestral|devstral|mixtral|pixtral|voxtral)`)
	mistralCallID = regexp.MustCompile(`^[A-Za-z0-9]{9}$`)
)

// A shape lists the fields that an object may have. A field with a shape of
// its own holds an object or a list of objects; any other is not looked into.
type shape map[string]shape

var mistralRequest = shape{
	"model": nil, "stream": nil, "temperature": nil, "top_p": nil, "max_tokens": nil, "stop": nil, "n": nil,
	"random_seed": nil, "response_format": nil, "tool_choice": nil, "parallel_tool_calls": nil,
	"presence_penalty": nil, "frequency_penalty": nil, "reasoning_effort": nil, "prompt_cache_key": nil,
	"tools": {"type": nil, "function": {"name": nil, "description": nil, "parameters": nil, "strict": nil}},
	"messages": {
		"role": nil, "content": nil, "tool_call_id": nil, "prefix": nil, "name": nil,
		"tool_calls": {"id": nil, "type": nil, "index": nil, "function": {"name": nil, "arguments": nil}},
	},
}

// check reports the first field of data that the shape lacks.
func (s shape) check(data json.RawMessage) error {
	var objects []map[string]json.RawMessage
	if json.Unmarshal(data, &objects) != nil {
		objects = make([]map[string]json.RawMessage, 1)
		if err := json.Unmarshal(data, &objects[0]); err != nil {
			return err
		}
	}
	for _, object := range objects {
		for _, field := range slices.Sorted(maps.Keys(object)) {
			inner, known := s[field]
			// Of the messages, only a tool's may have a name.
			if role := string(object["role"]); !known || (field == "name" && role != "" && role != `"tool"`) {
				return fmt.Errorf("the field %q is not permitted", field)
			}
			if inner == nil {
				continue
			}
			if err := inner.check(object[field]); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkMistral holds a request to the rules that Mistral adds to the protocol's.
func (w *wireRequest) checkMistral() error {
	if len(w.Tools) > maxMistralTools {
		return fmt.Errorf("there are more than %d tools", maxMistralTools)
	}
	for _, tool := range w.Tools {
		if len(tool.Function.Parameters) == 0 {
			return fmt.Errorf("tool %q has no parameters", tool.Function.Name)
		}
	}
	for i, m := range w.Messages {
		if i > 0 && m.Role == agents.RoleUser && w.Messages[i-1].Role == agents.RoleTool {
			return fmt.Errorf("message %d: a user message cannot follow a tool message", i+1)
		}
		for _, call := range m.ToolCalls {
			if !mistralCallID.MatchString(call.ID) {
				return fmt.Errorf("message %d: tool call id %q is not nine letters and digits", i+1, call.ID)
			}
		}
	}
	return nil
}
