package workflows

import (
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/hosting"
	"github.com/perdure-run/agents/internal/journal"
	"github.com/perdure-run/agents/internal/limits"
	"github.com/perdure-run/agents/internal/turn"
	"github.com/perdure-run/agents/signals"
)

// callContext is given the workflow's own context for a call that cancelling the turn must cancel.
func (d *turnDriver) callContext(ctx workflow.Context, summary string, timeout time.Duration, attempts int32) workflow.Context {
	return workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		Summary:             summary,
		StartToCloseTimeout: timeout,
		HeartbeatTimeout:    d.tuning.HeartbeatTimeout,
		WaitForCancellation: true,
		RetryPolicy:         &temporal.RetryPolicy{MaximumAttempts: attempts, InitialInterval: 500 * time.Millisecond},
	})
}

func (d *turnDriver) callModel(call *turn.ModelCall) {
	// The activity enforces the agent's time limit, and heartbeats show that it lives.
	ctx := d.callContext(d.root, fmt.Sprintf("Model call %d, attempt %d", call.Step, call.Attempt), noTimeout, 1)
	d.after(workflow.ExecuteActivity(ctx, hosting.CallModel, call), func(future workflow.Future) {
		ended, err := result[turn.ModelResult](d.ctx, future)
		if err != nil {
			ended = turn.ModelResult{Reply: journal.Reply{Incomplete: true, Failure: modelFailure(err)}}
		}
		d.machine.ModelEnded(ended)
	})
}

func modelFailure(err error) *agents.Failure {
	if cause := (*temporal.ApplicationError)(nil); errors.As(err, &cause) {
		return &agents.Failure{Code: agents.CodeTurnFailed, Message: limits.Clip(cause.Message(), limits.ErrorBytes), Retryable: true}
	}
	return &agents.Failure{Code: agents.CodeCompletionFailed, Message: "the worker that was calling the model was lost", Retryable: true}
}

func (d *turnDriver) runTool(call turn.ToolCall) {
	call.RunID = workflow.GetInfo(d.ctx).OriginalRunID
	attempts := int32(1)
	if call.Call.Repeatable {
		attempts = hosting.ToolAttempts
	}
	ctx := d.callContext(d.root, "Tool `"+call.Call.Tool+"`", min(call.Call.Timeout, noTimeout)+2*hosting.StoreTimeout, attempts)
	d.after(workflow.ExecuteActivity(ctx, hosting.RunTool, call), func(future workflow.Future) {
		ended, err := result[turn.ToolEnd](d.ctx, future)
		switch id := call.Call.ID; {
		case err == nil && ended != (turn.ToolEnd{}):
		case !temporal.IsCanceledError(err):
			ended.Result = journal.Uncertain(id, "the worker that was running the tool was lost.")
		case attempts == 1:
			// An activity that has begun always returns a result, so this one never did.
			ended.Result = journal.NotRun(id, "the turn was stopped first.")
		default:
			ended.Result = journal.Uncertain(id, "the turn was stopped, perhaps between two attempts.")
		}
		d.machine.ToolEnded(call.Call.ID, ended)
	})
}

func (d *turnDriver) hookResult(call *turn.HookCall) {
	// Hooks also see the result of a tool that ends while its turn is being stopped.
	ctx := d.callContext(d.ctx, "Hooks after `"+call.Call.Tool+"`", noTimeout, hosting.ToolAttempts)
	d.after(workflow.ExecuteActivity(ctx, hosting.HookResult, call), func(future workflow.Future) {
		hooked, err := result[turn.Hooked](d.ctx, future)
		if err != nil {
			hooked = turn.Hooked{Result: call.Result.Withheld("hooks could not be run on it.")}
		}
		d.machine.Hooked(hooked)
	})
}

func (d *turnDriver) launch(launch turn.Launch) {
	d.owe(func(ctx workflow.Context) {
		w := launch.Workflow
		options := workflow.ChildWorkflowOptions{
			WorkflowID: w.ID, TaskQueue: w.TaskQueue, WorkflowExecutionTimeout: w.Timeout, StaticSummary: "Tool `" + launch.Call.Tool + "`",
		}
		if w.Type == signals.SessionWorkflow {
			options.WorkflowTaskTimeout = signals.TaskTimeout
		}
		child, exists := detach(ctx, d.scope, options, w.Type, w.Input)
		d.soon(func() { d.machine.Launched(w.ID, exists) })
		d.after(child, func(workflow.Future) { d.collectTool(turn.Collection{ToolCall: launch.ToolCall, WorkflowID: w.ID}) })
	})
}

// collectTool also waits, by the server's retries, for a workflow that an earlier segment launched.
func (d *turnDriver) collectTool(collection turn.Collection) {
	insist(d.loop, func(result *journal.Result) { d.machine.ToolEnded(collection.Call.ID, turn.ToolEnd{Result: result}) },
		onAnyWorker(d.loop, "Result of `"+collection.Call.Tool+"`", hosting.CollectTool, collection))
}
