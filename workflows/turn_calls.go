package workflows

import (
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/activities"
	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/signals"
)

// callContext is given the workflow's own context for a call that cancelling the turn must cancel.
func (d *turnDriver) callContext(ctx workflow.Context, summary string, attempts int32) workflow.Context {
	return workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		Summary:             summary,
		StartToCloseTimeout: noTimeout,
		HeartbeatTimeout:    d.tuning.HeartbeatTimeout,
		WaitForCancellation: true,
		RetryPolicy:         &temporal.RetryPolicy{MaximumAttempts: attempts, InitialInterval: 500 * time.Millisecond},
	})
}

// call runs an activity that the machine retries. An attempt that met a worker of an earlier format did nothing, and is not one.
func call[Out, In any](ctx workflow.Context, d *turnDriver, activity activities.Activity, input In, done func(Out, error)) {
	d.after(workflow.ExecuteActivity(ctx, activity.In(d.tuning.Format), input), func(future workflow.Future) {
		out, err := result[Out](d.loop, future)
		if failed, ok := errors.AsType[*temporal.ApplicationError](err); ok && failed.Type() == "ActivityNotRegisteredError" && d.tuning.Format >= format.Two {
			call(ctx, d, activity, input, done)
		} else {
			done(out, err)
		}
	})
}

func (d *turnDriver) callModel(work *turn.ModelCall) {
	// The activity enforces the agent's time limit, and heartbeats show that it lives.
	ctx := d.callContext(d.root, fmt.Sprintf("Model call %d, attempt %d", work.Step, work.Attempt), 1)
	call(ctx, d, activities.CallModel, work, func(ended turn.StoredModelResult, err error) {
		if err != nil {
			ended.ModelResult = turn.ModelFailure(modelFailure(err))
		}
		d.machine.ModelEnded(ended.Tagged())
	})
}

func modelFailure(err error) *agents.Failure {
	if cause := (*temporal.ApplicationError)(nil); errors.As(err, &cause) {
		return &agents.Failure{Code: agents.CodeTurnFailed, Message: limits.Clip(cause.Message(), limits.ErrorBytes), Retryable: true}
	}
	return &agents.Failure{Code: agents.CodeCompletionFailed, Message: "the worker that was calling the model was lost", Retryable: true}
}

// quickToolLimit is how long a turn's workflow task waits for a tool that was thought quick.
const quickToolLimit = 500 * time.Millisecond

func (d *turnDriver) runTool(work turn.ToolCall) {
	work.RunID = workflow.GetInfo(d.ctx).OriginalRunID
	if !work.Call.Quick || work.Tried > 0 {
		d.scheduleTool(work, false)
		return
	}
	ctx := workflow.WithLocalActivityOptions(d.ctx, workflow.LocalActivityOptions{
		Summary: "Tool `" + work.Call.Tool + "`", StartToCloseTimeout: quickToolLimit, RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1},
	})
	d.after(workflow.ExecuteLocalActivity(ctx, activities.RunTool.In(d.tuning.Format), work), func(future workflow.Future) {
		if ended, err := result[turn.ToolEnd](d.loop, future); err == nil && isWhole(ended) {
			d.machine.ToolEnded(work.Call.ID, ended)
		} else {
			d.scheduleTool(work, err != nil)
		}
	})
}

func isWhole(ended turn.ToolEnd) bool {
	return ended.Result != nil || ended.SignIn != nil || ended.Question != nil || ended.Workflow != nil || ended.Stale || ended.Reserved
}

// scheduleTool is told whether a quick attempt has entered the tool already.
func (d *turnDriver) scheduleTool(work turn.ToolCall, entered bool) {
	attempts := int32(1)
	if work.Call.Repeatable && d.tuning.Format == format.One {
		attempts = turn.QuickAttempts
	}
	call(d.callContext(d.root, "Tool `"+work.Call.Tool+"`", attempts), d, activities.RunTool, work, func(ended turn.ToolEnd, err error) {
		if failed, ok := errors.AsType[*temporal.ApplicationError](err); ok && failed.Type() == activities.OutcomeUnknown {
			mustDecode(failed.Details(&ended))
			err = nil
		}
		switch id := work.Call.ID; {
		case err == nil && isWhole(ended):
		case !temporal.IsCanceledError(err):
			ended.Result = journal.Uncertain(id, "the worker that was running the tool was lost.")
			ended.Setback = &turn.Setback{Kind: turn.NoAnswer, Message: "the worker that was running " + work.Call.Tool + " was lost"}
			format.Trim(d.tuning.Format, &ended)
		case attempts == 1 && work.Tried == 0 && !entered:
			// An activity that has begun always returns a result, so this one never did.
			ended.Result = journal.NotRun(id, "the turn was stopped first.")
		default:
			ended.Result = journal.Uncertain(id, "the turn was stopped, perhaps between two attempts.")
		}
		d.machine.ToolEnded(work.Call.ID, ended)
	})
}

func (d *turnDriver) hookResult(work *turn.HookCall) {
	// Hooks also see the result of a tool that ends while its turn is being stopped.
	ctx := d.callContext(d.ctx, "Hooks after `"+work.Call.Tool+"`", 0)
	// A hook's own failure is in the result. Any other may pass, and to give up would withhold the result for good.
	options := workflow.GetActivityOptions(ctx)
	options.ScheduleToCloseTimeout, options.RetryPolicy = limits.OutageLimit, new(*untilItWorks)
	call(workflow.WithActivityOptions(ctx, options), d, activities.HookResult, work, func(hooked turn.Hooked, _ error) { d.machine.Hooked(work, hooked) })
}

func (d *turnDriver) launch(launch turn.Launch) {
	d.owe(func(ctx workflow.Context) {
		w := launch.Workflow
		options := workflow.ChildWorkflowOptions{
			WorkflowID: w.ID, TaskQueue: w.TaskQueue, WorkflowExecutionTimeout: w.Timeout, StaticSummary: "Tool `" + launch.Call.Tool + "`",
		}
		if len(w.ApprovedBy) > 0 {
			options.Memo = map[string]any{signals.ApprovedByMemo: w.ApprovedBy}
		}
		args := []any{w.Input}
		if w.Type == signals.SessionWorkflow {
			options.WorkflowTaskTimeout = signals.TaskTimeout
			if d.tuning.Format >= format.Two {
				args = append(args, journal.Unbegun(journal.SubagentID(d.scope.ID, launch.Call.ID), d.scope.Archive))
			}
		}
		child, exists := detach(ctx, d.scope, options, w.Type, args...)
		d.soon(func() { d.machine.Launched(w.ID, exists) })
		d.after(child, func(workflow.Future) { d.collectTool(turn.Collection{ToolCall: launch.ToolCall, WorkflowID: w.ID}) })
	})
}

// rarely is how often a subagent is looked for that will report by itself, unless it is terminated.
var rarely = &temporal.RetryPolicy{InitialInterval: time.Minute, MaximumInterval: time.Hour}

// collectTool also waits, by the server's retries, for a workflow that an earlier segment launched.
func (d *turnDriver) collectTool(collection turn.Collection) {
	id, summary := collection.Call.ID, "Result of `"+collection.Call.Tool+"`"
	ended := func(collected turn.Collected) {
		d.machine.ToolEnded(id, turn.ToolEnd{Result: &collected.Result, Doubts: collected.Doubts})
	}
	if stop := d.searches[id]; stop != nil {
		stop()
		delete(d.searches, id)
	}
	if !collection.Patient {
		insist(d.loop, ended, onAnyWorker(d.loop, summary, activities.CollectTool, collection))
		return
	}
	ctx, stop := workflow.WithCancel(workflow.WithRetryPolicy(d.withPatience(summary), *rarely))
	d.searches[id] = stop
	d.after(workflow.ExecuteActivity(ctx, activities.CollectTool.In(d.tuning.Format), collection), func(future workflow.Future) {
		if collected, err := result[turn.Collected](d.loop, future); err == nil {
			ended(collected)
		}
	})
}
