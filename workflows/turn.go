package workflows

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/activities"
	"github.com/perdure-run/agents/internal/journal"
	"github.com/perdure-run/agents/internal/limits"
	"github.com/perdure-run/agents/internal/turn"
	"github.com/perdure-run/agents/signals"
)

type turnDriver struct {
	*loop
	machine *turn.Machine
	scope   journal.Scope
}

func runTurn(ctx workflow.Context, rawSegment, rawTuning converter.RawValue) (*turn.Checkpoint, error) {
	segment, segmentErr := argument[turn.Segment](rawSegment)
	tuning, tuningErr := argument[Tuning](rawTuning)
	if err := cmp.Or(segmentErr, tuningErr); err != nil || !segment.View.Active() {
		return nil, errors.Join(errors.New("a turn is started only by its session"), err)
	}
	d := &turnDriver{loop: newLoop(ctx, tuning), machine: turn.New(segment), scope: segment.Scope}
	query := func() (signals.Record, error) { return d.machine.View().Query(d.scope.ID) }
	if err := workflow.SetQueryHandler(ctx, signals.RecordQuery, query); err != nil {
		return nil, err
	}
	forwards := workflow.GetSignalChannel(ctx, turn.ForwardSignal)
	speaking := workflow.GetSignalChannel(ctx, turn.SpeakingSignal)

	for {
		if wasReset(ctx) {
			return nil, errReset
		}
		if d.newlyCancelled() {
			d.machine.Stop()
		}
		// Results go before signals: a reply that is whole needs no announcing.
		d.collect()
		drain(speaking, d.machine.Speaking)
		drain(forwards, d.machine.Forward)
		if tuning.historyIsFull(ctx) {
			d.machine.Full()
		}

		ready := d.machine.Ready(workflow.Now(ctx))
		d.record(ready.Batch)
		if ready.Done != nil {
			return d.finish(ready.Done)
		}
		d.carryOut(ready)
		d.wait(ready.Wake, func() bool { return forwards.Len()+speaking.Len() > 0 })
	}
}

var errReset = errors.New("a turn cannot be reset, since what it did may have been read and acted on; its session ends it as it stood")

// wasReset is false while a reset run replays the part that it shares with the original.
func wasReset(ctx workflow.Context) bool {
	info := workflow.GetInfo(ctx)
	return info.WorkflowExecution.RunID != info.OriginalRunID && !workflow.IsReplaying(ctx)
}

func (d *turnDriver) carryOut(ready turn.Ready) {
	if ready.Model != nil {
		d.callModel(ready.Model)
	}
	for _, call := range ready.Tools {
		d.runTool(call)
	}
	if ready.Seal != nil {
		d.seal(activities.Pages{Scope: d.scope, Items: ready.Seal}, d.machine.Sealed)
	}
	if ready.Progress != nil {
		d.report(*ready.Progress)
	}
}

func (d *turnDriver) report(progress turn.Progress) workflow.Future {
	return workflow.SignalExternalWorkflow(d.ctx, signals.SessionWorkflowID(d.scope.ID), "", turn.ProgressSignal, progress)
}

// callContext derives from the workflow's own context, so cancelling the turn cancels the call.
func (d *turnDriver) callContext(summary string, timeout time.Duration, attempts int32) workflow.Context {
	return workflow.WithActivityOptions(d.root, workflow.ActivityOptions{
		Summary:             summary,
		StartToCloseTimeout: timeout,
		HeartbeatTimeout:    d.tuning.HeartbeatTimeout,
		WaitForCancellation: true,
		RetryPolicy:         &temporal.RetryPolicy{MaximumAttempts: attempts, InitialInterval: 500 * time.Millisecond},
	})
}

func (d *turnDriver) callModel(call *turn.ModelCall) {
	// The activity enforces the agent's time limit, and heartbeats show that it lives.
	ctx := d.callContext(fmt.Sprintf("Model call %d, attempt %d", call.Step, call.Attempt), noTimeout, 1)
	d.after(workflow.ExecuteActivity(ctx, activities.CallModel, call), func(future workflow.Future) {
		ended, err := result[turn.ModelResult](d.ctx, future)
		if err != nil {
			ended = turn.ModelResult{Reply: journal.Reply{Incomplete: true, Failure: modelFailure(err)}}
		}
		d.machine.ModelEnded(workflow.Now(d.ctx), ended)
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
		attempts = activities.ToolAttempts
	}
	ctx := d.callContext("Tool `"+call.Call.Tool+"`", min(call.Call.Timeout, noTimeout)+2*activities.StoreTimeout, attempts)
	d.after(workflow.ExecuteActivity(ctx, activities.RunTool, call), func(future workflow.Future) {
		ended, err := result[*journal.Result](d.ctx, future)
		switch id := call.Call.ID; {
		case err == nil && ended != nil && ended.Call == id:
		case !temporal.IsCanceledError(err):
			ended = journal.Uncertain(id, "the worker that was running the tool was lost.")
		case attempts == 1:
			// An activity that has begun always returns a result, so this one never did.
			ended = journal.NotRun(id, "the turn was stopped first.")
		default:
			ended = journal.Uncertain(id, "the turn was stopped, perhaps between two attempts.")
		}
		d.machine.ToolEnded(ended)
	})
}

// finish closes the workflow in the state that an operator would look for. The
// checkpoint reaches the session in each case.
func (d *turnDriver) finish(checkpoint *turn.Checkpoint) (*turn.Checkpoint, error) {
	switch outcome := checkpoint.Outcome; {
	case d.cancelled:
		// A session that is terminated cancels its turn too, and then seals nothing.
		if _, gone := errors.AsType[*temporal.UnknownExternalWorkflowExecutionError](d.report(turn.Progress{}).Get(d.ctx, nil)); gone {
			checkpoint.State = d.sealOrphan()
		}
		return nil, temporal.NewCanceledError(checkpoint)
	case outcome != nil && outcome.Failure != nil:
		return nil, temporal.NewNonRetryableApplicationError(outcome.Failure.Message, string(outcome.Failure.Code), nil, checkpoint)
	}
	return checkpoint, nil
}

func (d *turnDriver) sealOrphan() journal.State {
	batch, state := d.machine.Orphan()
	d.record(batch)
	d.tasks = nil // the journal is closed, so results that come late are dropped
	sealed := false
	d.seal(activities.Pages{Scope: d.scope, Items: state.Tail.Whole()}, func(journal.Position) { sealed = true })
	d.until(func() bool { return sealed })
	return state
}
