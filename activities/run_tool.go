package activities

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
	"go.temporal.io/sdk/activity"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/archive"
	"github.com/perdure-run/agents/internal/journal"
	"github.com/perdure-run/agents/internal/limits"
	"github.com/perdure-run/agents/internal/turn"
	"github.com/perdure-run/agents/signals"
)

// ToolAttempts bounds the attempts at a call whose tool may be repeated.
const ToolAttempts = 3

// StoreTimeout is how long a tool's result waits for an archive that is down.
const StoreTimeout = time.Minute

// A toolRun is one attempt at a call.
type toolRun struct {
	*hosted
	turn.ToolCall
	store   *archive.Store
	attempt int32
}

// An ending is a result whose output is not yet stored.
type ending struct {
	output  agents.ToolOutput
	outcome agents.Outcome
	isError bool
	failure *agents.Failure
	// again says that another attempt might end better.
	again bool
}

func endWith(outcome agents.Outcome, text string) ending {
	return ending{output: journal.TextOutput(text), outcome: outcome, isError: true}
}

// runTool returns an error only to have the call tried again.
func (a *hosted) runTool(ctx context.Context, call turn.ToolCall) (*journal.Result, error) {
	work, stop := keepAlive(ctx)
	defer stop()
	r := &toolRun{hosted: a, ToolCall: call, attempt: activity.GetInfo(ctx).Attempt}
	end := r.run(work)
	if end.again && call.Call.Repeatable && r.attempt < ToolAttempts && work.Err() == nil {
		// The tool's own words stay out of the history, as the agent may hide them.
		return nil, fmt.Errorf("attempt %d at %s failed", r.attempt, call.Call.Tool)
	}
	return r.keep(context.WithoutCancel(ctx), end), nil
}

// refuse ends an attempt that did not enter the tool. An earlier one may have.
func (r *toolRun) refuse(why string) ending {
	if r.attempt > 1 {
		return endWith(agents.OutcomeUnknown, journal.UncertainText("an earlier attempt failed or was lost, and then "+why))
	}
	return endWith(agents.OutcomeNotRun, journal.NotRunText(why))
}

func (r *toolRun) run(ctx context.Context) ending {
	if activity.GetInfo(ctx).WorkflowExecution.RunID != r.RunID {
		return endWith(agents.OutcomeUnknown, journal.UncertainText("the turn was reset."))
	}
	arguments, settings, err := r.load(ctx)
	if err != nil {
		end := r.refuse(fmt.Sprintf("its arguments could not be loaded: %v.", err))
		end.again = true
		return end
	}
	// The agent may have changed while the call waited for its approval.
	tool, refusal := r.tools.find(r.Call.Tool, arguments)
	switch {
	case tool == nil:
		return r.refuse(refusal)
	case r.decide("", r.Call.Tool, arguments) == agents.DecisionDeny:
		return r.refuse(deniedByPermissions)
	case r.attempt > 1 && !tool.repeatable():
		return r.refuse("the tool could no longer be repeated.")
	case ctx.Err() != nil:
		return r.refuse("the turn was stopped first.")
	}

	info := agents.Call{SessionID: r.Scope.ID, TurnID: signals.TurnID(r.Turn), ToolCallID: r.Call.ID, Inputs: map[string]json.RawMessage{}}
	for _, name := range tool.spec.Inputs {
		if value, ok := settings.Inputs[name]; ok {
			info.Inputs[name] = value
		}
	}
	ctx, cancel := context.WithTimeoutCause(agents.WithCall(ctx, info), r.Call.Timeout, errTimeLimit)
	defer cancel()
	output, err := guard(ctx, func() (*agents.ToolOutput, error) { return tool.Call(ctx, arguments) })

	switch told, ok := errors.AsType[*agents.ToolError](err); {
	case err == nil:
		return r.check(tool, *cmp.Or(output, &agents.ToolOutput{}))
	case ok && told.NotRun && r.attempt == 1:
		return endWith(agents.OutcomeNotRun, told.Message)
	case errors.Is(context.Cause(ctx), errTimeLimit):
		return endWith(agents.OutcomeUnknown, journal.UncertainText(fmt.Sprintf("the tool passed its time limit of %v.", r.Call.Timeout)))
	case ctx.Err() != nil:
		return endWith(agents.OutcomeUnknown, journal.UncertainText("the tool was stopped while it was running."))
	case ok:
		return endWith(agents.OutcomeRan, told.Message)
	}
	activity.GetLogger(ctx).Warn("A tool failed.", "tool", r.Call.Tool, "session", r.Scope.ID, "call", r.Call.ID, "error", r.loggable(err))
	end := r.fail(agents.CodeToolRaised, err)
	end.again = true
	return end
}

func (r *toolRun) load(ctx context.Context) (arguments json.RawMessage, settings signals.Settings, err error) {
	if r.store, err = r.Host.store(r.Scope); err != nil {
		return nil, settings, err
	}
	if arguments, err = r.Call.Arguments.Load(r.store.Loader(ctx)); err != nil {
		return nil, settings, err
	}
	settings, err = r.Scope.Settings.Load(r.store.Loader(ctx))
	return arguments, settings, err
}

// fail follows the agent's ToolErrors.
func (r *toolRun) fail(code agents.Code, err error) ending {
	text := "The tool failed."
	if r.agent.ToolErrors == agents.ShowToolErrors {
		text = "The tool failed: " + err.Error()
	}
	end := endWith(agents.OutcomeRan, text)
	if r.agent.ToolErrors == agents.RaiseToolErrors {
		// Many calls can fail at once, so each gets its share of a history's room.
		message := limits.Clip(fmt.Sprintf("tool %s: %v", r.Call.Tool, err), 2*r.Inline)
		end.failure = &agents.Failure{Code: code, Message: message}
	}
	return end
}

func (r *toolRun) check(tool *tool, output agents.ToolOutput) ending {
	if err := limits.CheckOutput(output, r.Limits); err != nil {
		return endWith(agents.OutcomeRan, fmt.Sprintf("%s ran, but its result was dropped: %v.", r.Call.Tool, err))
	}
	if tool.output != nil {
		if err := validate(tool.output, output.StructuredContent); err != nil {
			return r.fail(agents.CodeToolOutputSchemaMismatch, fmt.Errorf("its result does not fit its schema: %w", err))
		}
	}
	return ending{output: output, outcome: agents.OutcomeRan}
}

// keep stores the output. Whatever goes wrong now, the outcome must reach the turn.
func (r *toolRun) keep(ctx context.Context, end ending) *journal.Result {
	ctx, cancel := context.WithTimeout(ctx, StoreTimeout)
	defer cancel()
	if end.isError {
		end.output = journal.TextOutput(limits.Clip(agents.JoinText(end.output.Content), r.Limits.ErrorBytes))
	}
	result := &journal.Result{Call: r.Call.ID, Outcome: end.outcome, IsError: end.isError, Failure: end.failure}
	_, err := backoff.Retry(ctx, func() (_ struct{}, err error) {
		shown, cut := journal.CutForModel(end.output, r.Limits.ShownResultBytes)
		cut = cut && !end.isError
		if result.Output = journal.Inline(end.output); !cut && len(result.Output.JSON) <= max(r.Inline, limits.KiB/2) {
			return struct{}{}, nil
		}
		if err := r.Archive.Expect(r.Scope.Archive); err != nil {
			return struct{}{}, backoff.Permanent(err)
		}
		hash, err := r.store.PutBody(ctx, result.Output.JSON)
		result.Output = journal.Body[agents.ToolOutput]{Hash: hash}
		if cut && err == nil {
			result.Shown, err = archive.Keep(ctx, r.store, shown, 0)
		}
		if errors.Is(err, archive.ErrErased) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	})
	if err != nil {
		text := fmt.Sprintf("The call's outcome is %q, but its result could not be stored: %s", end.outcome, limits.Clip(err.Error(), limits.KiB/4))
		result = journal.ErrorResult(r.Call.ID, end.outcome, text)
		result.Failure = end.failure
	}
	return result
}
