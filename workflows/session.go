package workflows

import (
	"cmp"
	"time"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents/activities"
	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/core/session"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/signals"
)

type sessionDriver struct {
	*loop
	machine *session.Machine
	mailbox mailbox
	// segmentID is the workflow id of the latest segment.
	segmentID string
	lately    turn.Fates
	// journalledIn is the history's length at the last workflow task that wrote items.
	journalledIn int
	owes         bool
}

// runSession is started with a Start, and continues as new with its state. A start that only this
// format can carry out has a state too, with no journal in it, which makes earlier workers leave it alone.
// Only a subagent's session has a result.
func (h host) runSession(ctx workflow.Context, rawStart, rawState converter.RawValue) (*turn.Conclusion, error) {
	start, startErr := argument[signals.Start](rawStart)
	carried, stateErr := argument[*session.State](rawState)
	if err := cmp.Or(startErr, stateErr); err != nil {
		return nil, refuseStart("its input is not the JSON object expected: " + err.Error())
	}
	tuning := h.recordTuning(ctx)
	d := &sessionDriver{loop: newLoop(ctx, tuning)}
	if carried != nil {
		mustKnow(carried.Format)
		format.Trim(tuning.Format, carried)
	}
	if format.Trim(tuning.Format, &start); carried != nil && carried.Tail.HasBegun() {
		d.machine = session.Resume(*carried, d.rules())
	} else if err := d.open(start); err != nil {
		return nil, err
	}
	query := func() (signals.Record, error) { return d.machine.Query(h.LoadBody) }
	if err := h.serveQueries(ctx, d.machine.Session().ID, 0, query); err != nil {
		return nil, err
	}
	offerSignals(ctx)
	d.mailbox = mailbox{loop: d.loop, machine: d.machine}

	for intact := !d.wasReset(); ; {
		if !intact {
			if err := d.endReset(); err != nil {
				return nil, err
			}
		}
		if d.takesOver() {
			d.tuning.Format = format.Current
			d.machine.Upgrade()
		}
		d.collect()
		d.mailbox.deliver()
		if d.newlyCancelled() {
			d.machine.Cancel()
		}
		if d.historyIsFull() {
			d.machine.Full()
		}

		ready := d.machine.Ready(workflow.Now(ctx), d.mailbox.isEmpty() && d.owesNothing())
		if d.record(ready.Batch); len(ready.Batch.Items) > 0 {
			d.journalledIn = workflow.GetInfo(ctx).GetCurrentHistoryLength()
		}
		d.lately = d.lately.Add(d.mailbox.reported...).Add(ready.Fates...).Add(turn.FatesIn(ready.Batch.Items)...)
		d.mailbox.reported = nil
		h.tell(d, ready)
		if err := d.carryOut(ready); err != nil {
			return nil, err
		}
		if ready.Done != nil {
			d.reportToParent()
		}
		switch {
		case ready.RollOver != nil:
			return nil, workflow.NewContinueAsNewError(ctx, signals.SessionWorkflow, signals.Start{}, ready.RollOver)
		case ready.Done != nil && d.cancelled:
			return nil, temporal.NewCanceledError(d.machine.Conclusion())
		case ready.Done != nil:
			return d.machine.Conclusion(), nil
		case d.mailbox.isResting():
			ready.Wake = workflow.Now(ctx)
		}
		owed := !d.owesNothing()
		intact = d.wait(ready.Wake, func() bool { return d.mailbox.canDeliver() || (owed && d.owesNothing()) })
	}
}

// tell passes on to the worker what has just happened.
func (h host) tell(d *sessionDriver, ready session.Ready) {
	owed := d.owes
	if d.owes = d.machine.Owes() && d.tuning.Linger > 0; workflow.IsReplaying(d.ctx) {
		return
	}
	for _, ended := range ready.Ended {
		if h.TurnEnded != nil {
			h.TurnEnded(ended)
		}
	}
	if h.Owes != nil && (d.owes != owed || len(ready.Ended) > 0) {
		h.Owes(workflow.GetInfo(d.ctx).WorkflowExecution.ID, d.owes)
	}
}

// reportToParent is for a parent that has rolled over since it started this subagent, and so is not told by Temporal that it has closed.
func (d *sessionDriver) reportToParent() {
	if s := d.machine.Session(); s.Subagent != nil && d.tuning.Format >= format.Two {
		relay := turn.Relay{Relayed: journal.Relayed{Call: s.Subagent.Call}, Session: s.ID, Concluded: d.machine.Conclusion()}
		_ = workflow.SignalExternalWorkflow(d.ctx, signals.SessionWorkflowID(s.Parent()), "", turn.RelaySignal, relay).Get(d.ctx, nil) // fails only if the parent has ended
	}
}

func (d *sessionDriver) open(start signals.Start) error {
	info := workflow.GetInfo(d.ctx)
	opening := session.Opening{Start: start, Session: journal.Session{
		Scope: journal.Scope{Agent: cmp.Or(start.Agent, journal.AgentOfQueue(info.TaskQueueName))}, CreatedAt: info.WorkflowStartTime.UTC(), FirstRunID: info.FirstRunID, Namespace: info.Namespace,
	}}
	if id, ok := journal.SessionOfWorkflow(info.WorkflowExecution.ID); ok {
		opening.Session.ID = id
	}
	var opened *session.Opened
	insist(d.loop, func(o session.Opened) { opened = &o }, quickly(d.loop, "Open the session", activities.OpenSession, opening)...)
	d.until(func() bool { return opened != nil })
	if opened.Refusal != "" {
		return refuseStart(opened.Refusal)
	}
	d.machine = session.Begin(opened.Session, opened.Doubts, d.rules())
	return nil
}

func (d *sessionDriver) rules() session.Rules {
	return session.Rules{Format: d.tuning.Format, MostWaiting: d.tuning.WaitingMessages, Linger: d.tuning.Linger}
}

func refuseStart(reason string) error {
	return temporal.NewNonRetryableApplicationError(reason, signals.RefusedStart, nil, reason)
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
		d.admit(*ready.Admit)
	}
	if delivery := d.machine.Checking(); ready.Check != nil {
		insist(d.loop, func(checked turn.Checked) { d.machine.Checked(delivery, checked) }, onAnyWorker(d.loop, "Check an answer", activities.CheckAnswer, ready.Check))
	}
	if ready.Seal != nil {
		d.sealPages(session.Pages{Scope: d.machine.Session().Scope, Items: ready.Seal})
	}
	d.recall(ready.Recall)
	for _, firing := range ready.Firings {
		d.signal(firing, turn.EndedSignal, nil)
	}
	d.raise(d.machine.Session().Scope, ready.News.Doubts)
	d.notify(d.machine.Session().Scope, ready.News.Notes)
	d.describe(ready)
	return d.updateListing(ready)
}

func (d *sessionDriver) admit(admission session.Admission) {
	summary := "Look up a message's key"
	if admission.Event != nil {
		summary = "Look up an event's key, and store it"
	}
	attempts := quickly(d.loop, summary, activities.AdmitMessage, admission)
	if len(admission.Message.JSON) > limits.BacklogBytes {
		// As the input of an activity it could pass Temporal's limit. Each retry here adds events, so they grow rare.
		slowly := &temporal.RetryPolicy{InitialInterval: time.Second, MaximumInterval: 15 * time.Minute}
		attempts = []attempt{onThisWorker(d.loop, summary, activities.AdmitMessage, admission, slowly)}
	}
	insist(d.loop, d.machine.Admitted, attempts...)
}
