package agents

import (
	"context"
	"encoding/json"
)

// These settle a doubt in a person's place, and are the By of their answers.
const (
	ByLateReturn = "perdure:late-return" // the call itself, which returned after all
	ByReconciler = "perdure:reconcile"   // the tool's [Reconciler]
)

// Happened settles a doubt: the call had its effect. The result is taken as [NewTool] takes a function's.
func Happened[T any](result T) Answer {
	return Answer{Kind: CallbackDoubt, Happened: new(true), Result: toolOutput(result)}
}

// DidNotHappen settles a doubt: the call had no effect and never will, so the tool may be called again.
func DidNotHappen() Answer { return Answer{Kind: CallbackDoubt, Happened: new(false)} }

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
		return toolOutput(out), true, nil
	}
}
