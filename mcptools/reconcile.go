package mcptools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/schema"
)

// reconcileWith refuses a finder that could not be told which call is meant,
// as its "did not happen" would let the call be made again.
func (t *tool) reconcileWith(tools []*tool, name string) error {
	refuse := func(why string) error { return fmt.Errorf("reconcile names %.200q, which %s", name, why) }
	finder := named(tools, name)
	if finder == nil {
		return refuse("the server lacks")
	} else if !finder.readOnly {
		return refuse("is not read-only by the server's word or by yours")
	}
	given, taken := schema.MembersOf(t.spec.InputSchema), schema.MembersOf(finder.spec.InputSchema)
	for _, needed := range taken.Required {
		if !given.Takes(needed) {
			return refuse(fmt.Sprintf("needs the argument %.80q that this tool lacks", needed))
		}
	}
	if len(taken.Names) > 0 && !slices.ContainsFunc(taken.Names, given.Takes) {
		return refuse("takes none of its arguments")
	}
	t.spec.Reconcile = func(ctx context.Context, arguments json.RawMessage) (*agents.ToolOutput, bool, error) {
		output, happened, err := finder.find(ctx, arguments, taken)
		if err != nil {
			return nil, false, fmt.Errorf("asking %s: %w", finder.spec.ID, err)
		}
		return output, happened, nil
	}
	return nil
}

func (t *tool) find(ctx context.Context, arguments json.RawMessage, taken schema.Members) (_ *agents.ToolOutput, happened bool, _ error) {
	var members map[string]json.RawMessage
	if err := json.Unmarshal(arguments, &members); err != nil {
		return nil, false, err
	}
	maps.DeleteFunc(members, func(name string, _ json.RawMessage) bool { return !taken.Takes(name) })
	question, _ := json.Marshal(members) // decoded JSON always encodes
	if err := schema.Check(t.spec.InputSchema, question); err != nil {
		return nil, false, fmt.Errorf("the call's arguments do not fit its schema: %w", err)
	}
	output, err := t.Call(ctx, question)
	if err != nil {
		return nil, false, err
	}
	switch verdicts := verdictsIn(output); {
	case slices.Equal(verdicts, []string{"true"}):
		return output, true, nil
	case slices.Equal(verdicts, []string{"false"}):
		return nil, false, nil
	}
	return nil, false, errors.New(`its answer is not a JSON object with one boolean "happened"`)
}

// verdictsIn returns what the parts of a result say, once if they agree.
func verdictsIn(output *agents.ToolOutput) (verdicts []string) {
	parts := []json.RawMessage{output.StructuredContent}
	for _, block := range output.Content {
		parts = append(parts, json.RawMessage(block.Text))
	}
	for _, part := range parts {
		var members map[string]json.RawMessage
		if json.Unmarshal(part, &members) == nil && members["happened"] != nil {
			verdicts = append(verdicts, string(members["happened"]))
		}
	}
	return slices.Compact(verdicts)
}
