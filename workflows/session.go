package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents/activities"
	"github.com/perdure-run/agents/internal/journal"
	"github.com/perdure-run/agents/internal/session"
	"github.com/perdure-run/agents/signals"
)

type sessionDriver struct {
	*loop
	machine *session.Machine
	tuning  Tuning
	mailbox mailbox
	// segmentID is the workflow id of the latest segment.
	segmentID string
}

// runSession is started with a Start alone, and continues as new with its state alone.
func (t Tuning) runSession(ctx workflow.Context, start signals.Start, carried *session.State) error {
	d := &sessionDriver{loop: newLoop(ctx)}
	recorded := workflow.SideEffectWithOptions(ctx, workflow.SideEffectOptions{Summary: "Worker settings"}, func(workflow.Context) any { return t })
	if err := recorded.Get(&d.tuning); err != nil {
		return err
	}
	if carried != nil {
		d.machine = session.Resume(*carried)
	} else if err := d.open(start); err != nil {
		return err
	}
	if err := workflow.SetQueryHandler(ctx, signals.RecordQuery, d.machine.Query); err != nil {
		return err
	}
	d.mailbox = mailbox{ctx: ctx, machine: d.machine}

	for {
		d.collect()
		d.mailbox.deliver()
		if d.newlyCancelled() {
			d.machine.Cancel()
		}
		if d.tuning.historyIsFull(ctx) {
			d.machine.Full()
		}

		ready := d.machine.Ready(workflow.Now(ctx), d.mailbox.isEmpty())
		d.record(ready.Batch)
		if err := d.carryOut(ready); err != nil {
			return err
		}
		switch {
		case ready.RollOver != nil:
			return workflow.NewContinueAsNewError(ctx, signals.SessionWorkflow, signals.Start{}, ready.RollOver)
		case ready.Done != nil && d.cancelled:
			return temporal.NewCanceledError()
		case ready.Done != nil:
			return nil
		case d.mailbox.isResting():
			ready.Wake = workflow.Now(ctx)
		}
		d.wait(ready.Wake, d.mailbox.canDeliver)
	}
}

func (d *sessionDriver) open(start signals.Start) error {
	info := workflow.GetInfo(d.ctx)
	opening := activities.Opening{Start: start, Session: journal.Session{
		Agent: signals.AgentOf(info.TaskQueueName), CreatedAt: info.WorkflowStartTime.UTC(), FirstRunID: info.FirstRunID,
	}}
	if id, ok := signals.SessionOf(info.WorkflowExecution.ID); ok {
		opening.Session.ID = id
	}
	var opened activities.Opened
	if err := workflow.ExecuteLocalActivity(d.localContext("Open the session"), activities.OpenSession, opening).Get(d.ctx, &opened); err != nil {
		return err
	}
	if opened.Refusal != "" {
		return temporal.NewNonRetryableApplicationError(opened.Refusal, signals.RefusedStart, nil, opened.Refusal)
	}
	d.machine = session.Begin(opened.Session)
	return nil
}

// localContext is for quick work on the archive, which need not cost a round trip to the server.
func (d *sessionDriver) localContext(summary string) workflow.Context {
	return workflow.WithLocalActivityOptions(d.ctx, workflow.LocalActivityOptions{
		Summary: summary, StartToCloseTimeout: 30 * time.Second, ScheduleToCloseTimeout: 365 * 24 * time.Hour, RetryPolicy: untilItWorks,
	})
}

func (d *sessionDriver) carryOut(ready session.Ready) error {
	if ready.Start != nil {
		d.startSegment(ready.Start)
	}
	if ready.Forward != nil {
		d.forward(ready.Forward)
	}
	if ready.Cancel {
		workflow.RequestCancelExternalWorkflow(d.ctx, d.segmentID, "")
	}
	if ready.Admit != nil {
		ctx := d.localContext("Look up a message's key")
		insist(d.loop, func() workflow.Future {
			return workflow.ExecuteLocalActivity(ctx, activities.AdmitMessage, *ready.Admit)
		}, d.machine.Admitted)
	}
	if ready.Seal != nil {
		d.seal(activities.Pages{Scope: d.machine.Session().Scope, Items: ready.Seal}, d.tuning, d.machine.Sealed)
	}
	return d.updateListing(ready)
}
