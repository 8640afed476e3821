package agents

import (
	"context"
	"encoding/json"
)

// A Reconciler asks the outside system what became of a call whose outcome is
// unknown. It is given the call's arguments, and [CallFrom] finds the rest of
// that call. It must change nothing. After an error it is asked again later.
type Reconciler func(ctx context.Context, arguments json.RawMessage) (result *ToolOutput, happened bool, err error)

// ReconcileWith makes a [Reconciler] from a function that takes the tool's
// input. Its result counts only if the call happened, and is taken as [NewTool] takes a tool's.
func ReconcileWith[In, Out any](find func(context.Context, In) (result Out, happened bool, err error)) Reconciler {
	return func(ctx context.Context, arguments json.RawMessage) (*ToolOutput, bool, error) {
		var in In
		if err := json.Unmarshal(arguments, &in); err != nil {
			return nil, false, err
		}
		out, happened, err := find(ctx, in)
		if err != nil || !happened {
			return nil, false, err
		}
		result, err := toolOutput(out)
		return result, true, err
	}
}
