package step

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/schema"
	"github.com/perdure-run/agents/internal/core/limits"
)

// A toolbox holds tools in the order in which a model is shown them.
type toolbox []tool

// A tool has no code if it is a subagent, came with a message, or is carried out by the turn.
type tool struct {
	agents.Tool
	spec agents.ToolSpec
	// source names the tool source that listed it, if one did.
	source string
	// offered says that a message of the turn offers it, whether or not the agent has it too.
	offered bool
}

// ownTools returns the tools that are known without asking anyone.
func (m *member) ownTools() (box toolbox) {
	box.add(m.agent.Tools...)
	if spec, ok := m.spawnTool(); ok {
		box = append(box, tool{spec: spec})
	}
	return append(box, m.builtinTools()...)
}

func (b *toolbox) add(tools ...agents.Tool) {
	for _, t := range tools {
		*b = append(*b, tool{Tool: t, spec: t.Spec()})
	}
}

// addListed adds the tools of a source.
func (b *toolbox) addListed(tools []agents.Tool) {
	for _, t := range tools {
		source, _, _ := strings.Cut(t.Spec().ID, ".")
		*b = append(*b, tool{Tool: t, spec: t.Spec(), source: source})
	}
}

// listedWith returns all that a tool's source has listed.
func (b toolbox) listedWith(t *tool) (listed []agents.ToolSpec) {
	for _, other := range b {
		if t.source != "" && other.source == t.source {
			listed = append(listed, other.spec)
		}
	}
	return listed
}

// offer adds a message's client tools, or those of calls that were judged before.
func (b *toolbox) offer(offered bool, specs ...agents.ToolSpec) {
	for _, spec := range specs {
		if spec.Kind = agents.ToolClient; b.get(spec.ID) == nil {
			*b = append(*b, tool{spec: spec})
		}
		b.get(spec.ID).offered = offered
	}
}

func (b toolbox) get(id string) *tool {
	if i := slices.IndexFunc(b, func(t tool) bool { return t.spec.ID == id }); i >= 0 {
		return &b[i]
	}
	return nil
}

func (b toolbox) catalogue() (tools []agents.ModelTool) {
	for _, t := range b {
		tools = append(tools, agents.ModelTool{ID: t.spec.ID, Description: t.spec.Description, InputSchema: t.spec.InputSchema})
	}
	return tools
}

// find returns the tool that can take a call, or why none can, in words for the model.
func (b toolbox) find(id string, arguments json.RawMessage) (_ *tool, refusal string) {
	t := b.get(id)
	if t == nil {
		return nil, fmt.Sprintf("there is no tool named %q.", id)
	}
	if refusal = unfit(t.spec, arguments); refusal != "" {
		return nil, refusal
	}
	return t, ""
}

// unfit says what is wrong with canonical arguments, if anything is.
func unfit(spec agents.ToolSpec, arguments json.RawMessage) string {
	if !isObject(arguments) {
		return fmt.Sprintf("its arguments must be one JSON object, nested at most %d levels deep.", limits.JSONDepth)
	}
	if err := schema.Check(spec.InputSchema, arguments); err != nil {
		return "its arguments do not fit its schema: " + limits.Clip(err.Error(), limits.ErrorBytes)
	}
	return ""
}

func isObject(arguments json.RawMessage) bool { return bytes.HasPrefix(arguments, []byte("{")) }

// launches reports whether the tool runs as a workflow. Making ready for that can always be repeated.
func (t *tool) launches() bool {
	return t.spec.Kind == agents.ToolSubagent || t.spec.Kind == agents.ToolWorkflow
}

func (t *tool) repeatable() bool {
	return t.readOnly() || t.idempotent() || t.launches()
}

func (t *tool) readOnly() bool   { return t.spec.Annotations.ReadOnly && !t.spec.Unverified }
func (t *tool) idempotent() bool { return t.spec.Annotations.Idempotent && !t.spec.Unverified }

// retryFor is patient by default only where giving up leaves a doubt.
func (t *tool) retryFor() time.Duration {
	if t.idempotent() && !t.readOnly() {
		return cmp.Or(t.spec.RetryFor, limits.ToolRetryFor)
	} else if t.repeatable() {
		return t.spec.RetryFor
	}
	return 0
}

// checkResult reports a structured result that breaks the tool's output schema.
func checkResult(spec agents.ToolSpec, output agents.ToolOutput) error {
	if len(spec.OutputSchema) == 0 {
		return nil
	}
	if err := schema.Check(spec.OutputSchema, output.StructuredContent); err != nil {
		return fmt.Errorf("its result does not fit its schema: %w", err)
	}
	return nil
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
