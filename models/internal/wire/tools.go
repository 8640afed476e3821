package wire

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	"github.com/perdure-run/agents"
)

// portableArgument is Anthropic's rule for the properties at the top of a schema.
var portableArgument = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,64}$`)

// A toolset is a request's tools with schemas that every provider takes. Such
// a schema may allow more than the original, against which the runtime checks.
type toolset struct {
	tools []agents.ModelTool
	// toWire and fromWire hold the arguments that had to be renamed, by tool id.
	toWire, fromWire map[string]renames
}

type renames map[string]string

func newToolset(tools []agents.ModelTool) toolset {
	set := toolset{tools: slices.Clone(tools), toWire: map[string]renames{}, fromWire: map[string]renames{}}
	for i, tool := range tools {
		schema := plainObject(tool.InputSchema)
		set.toWire[tool.ID], set.fromWire[tool.ID] = renameProperties(&schema)
		set.tools[i].InputSchema = repair(schema.json())
	}
	return set
}

func renameProperties(schema *object) (to, from renames) {
	to, from = renames{}, renames{}
	properties := readObject(schema.get("properties"))
	for i, p := range properties {
		if portableArgument.MatchString(p.name) {
			continue
		}
		name := hashedName(p.name, "argument")
		to[p.name], from[name] = name, p.name
		property := readObject(p.value)
		property.describe(fmt.Sprintf("Stands for the argument %q.", p.name))
		properties[i] = member{name, property.json()}
	}
	schema.set("properties", properties.json())
	if required := read[[]string](schema.get("required")); required != nil {
		for i, name := range required {
			required[i] = to.name(name)
		}
		schema.set("required", write(required))
	}
	return to, from
}

// sent returns earlier calls with their arguments named as in the schemas.
func (s toolset) sent(calls []agents.ModelToolCall) []agents.ModelToolCall {
	calls = slices.Clone(calls)
	for i, call := range calls {
		calls[i].Arguments = s.toWire[call.ToolID].apply(call.Arguments)
	}
	return calls
}

// received returns a new call with the names that its tool knows.
func (s toolset) received(call agents.ModelToolCall) agents.ModelToolCall {
	call.ToolID = ToolID(s.tools, call.ToolID)
	call.Arguments = s.fromWire[call.ToolID].apply(call.Arguments)
	return call
}

func (r renames) name(old string) string {
	if name, ok := r[old]; ok {
		return name
	}
	return old
}

func (r renames) apply(arguments json.RawMessage) json.RawMessage {
	if len(r) == 0 {
		return arguments
	}
	o := readObject(arguments)
	if o == nil {
		// What is not an object stays as the model wrote it.
		return arguments
	}
	for i, m := range o {
		o[i].name = r.name(m.name)
	}
	return o.json()
}
