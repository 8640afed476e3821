package workflows

import (
	"errors"
	"fmt"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents/activities"
	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/core/session"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/signals"
)

func (d *sessionDriver) startSegment(segment *turn.Segment) {
	d.segmentID = segment.WorkflowID()
	ctx := workflow.WithChildOptions(d.ctx, workflow.ChildWorkflowOptions{
		WorkflowID:          d.segmentID,
		WorkflowTaskTimeout: signals.TaskTimeout,
		// A session that an operator resets must not run a turn's tools again.
		WorkflowIDReusePolicy: enumspb.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
		ParentClosePolicy:     enumspb.PARENT_CLOSE_POLICY_REQUEST_CANCEL,
		TypedSearchAttributes: temporal.NewSearchAttributes(identity(segment.Scope)...),
		StaticSummary:         fmt.Sprintf("Turn %d", segment.View.At.Turn),
	})
	child := workflow.ExecuteChildWorkflow(ctx, signals.TurnWorkflow, segment, d.tuning)

	var execution workflow.Execution
	d.after(child.GetChildWorkflowExecution(), func(started workflow.Future) {
		if started.Get(d.ctx, &execution) == nil {
			d.machine.SegmentStarted()
		}
	})
	d.after(child, func(ended workflow.Future) {
		if checkpoint, ok := d.handedBack(ended); ok {
			d.machine.SegmentEnded(workflow.Now(d.ctx), checkpoint)
		} else {
			d.recoverSegment(session.Lost{Segment: *segment, RunID: execution.RunID})
		}
	})
}

// handedBack finds the checkpoint of a segment that closed by itself.
func (d *sessionDriver) handedBack(child workflow.Future) (checkpoint turn.Checkpoint, ok bool) {
	var cancelled *temporal.CanceledError
	var failed *temporal.ApplicationError
	checkpoint, err := result[turn.Checkpoint](d.loop, child)
	switch {
	case errors.As(err, &cancelled) && cancelled.HasDetails():
		mustDecode(cancelled.Details(&checkpoint))
	case errors.As(err, &failed) && failed.HasDetails():
		mustDecode(failed.Details(&checkpoint))
	}
	format.Trim(d.tuning.Format, &checkpoint)
	return checkpoint, checkpoint.View.Active()
}

// recoverSegment ends a turn whose workflow was closed from outside, keeping all that it had journalled.
func (d *sessionDriver) recoverSegment(lost session.Lost) {
	insist(d.loop, func(recovered session.Recovered) {
		d.machine.SegmentLost(workflow.Now(d.ctx), recovered.State)
		for _, unsent := range recovered.Unsent {
			d.machine.Unsent(unsent)
		}
	}, onAnyWorker(d.loop, "Recover a turn that was ended from outside", activities.RecoverTurn, lost))
}

// forward needs no answer: if the segment has closed, the session still holds what it sent.
func (d *sessionDriver) forward(forward *turn.Forward) {
	workflow.SignalExternalWorkflow(d.ctx, d.segmentID, "", turn.ForwardSignal, forward)
}
