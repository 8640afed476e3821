package workflows

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents/activities"
	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limiter"
	"github.com/perdure-run/agents/internal/core/session"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/signals"
)

type turnDriver struct {
	*loop
	machine *turn.Machine
	scope   journal.Scope
	// listed is the status attribute, which a turn has only while it is blocked, paused or dormant.
	listed string
	lately turn.Fates
	// searches holds what ends the patient search for each subagent, by its call.
	searches map[string]workflow.CancelFunc
}

func (h host) runTurn(ctx workflow.Context, rawSegment, rawTuning converter.RawValue) (*turn.Checkpoint, error) {
	segment, segmentErr := argument[turn.Segment](rawSegment)
	tuning, tuningErr := argument[Tuning](rawTuning)
	if err := cmp.Or(segmentErr, tuningErr); err != nil || !segment.View.Active() {
		return nil, errors.Join(errors.New("a turn is started only by its session"), err)
	}
	format.Trim(tuning.Format, &segment)
	d := &turnDriver{loop: newLoop(ctx, tuning), machine: turn.New(segment, tuning.Format), scope: segment.Scope, searches: map[string]workflow.CancelFunc{}}
	// Only the session ends a turn, so the view of a closed workflow would read as running for ever.
	closed := false
	defer func() { closed = true }()
	query := func() (signals.Record, error) {
		if closed {
			return signals.Record{Ask: signals.SessionWorkflowID(d.scope.ID)}, nil
		}
		return d.machine.View().Query(d.scope.ID, h.LoadBody)
	}
	if err := h.serveQueries(ctx, d.scope.ID, segment.View.At.Turn, query); err != nil {
		return nil, err
	}
	offerSignals(ctx)
	forwards := workflow.GetSignalChannel(ctx, turn.ForwardSignal)
	speaking := workflow.GetSignalChannel(ctx, turn.SpeakingSignal)

	asked := workflow.GetSignalChannel(ctx, turn.AskedSignal)
	stalled := workflow.GetSignalChannel(ctx, turn.StalledSignal)
	permits := workflow.GetSignalChannel(ctx, limiter.PermitSignal)
	for intact := !d.wasReset(); intact; {
		if d.takesOver() {
			d.machine.Leave()
		}
		d.machine.Tick(workflow.Now(ctx))
		if d.newlyCancelled() {
			d.machine.Stop()
		}
		// Results go before signals: a reply that is whole needs no announcing.
		d.collect()
		drain(d.loop, speaking, d.machine.Speaking)
		drain(d.loop, stalled, d.machine.Stalled)
		drain(d.loop, asked, d.machine.Asked)
		drain(d.loop, permits, d.machine.Permitted)
		drain(d.loop, forwards, d.machine.Forward)
		d.passOn()
		if d.historyIsFull() {
			d.machine.Full()
		}

		ready := d.machine.Ready()
		d.record(ready.Batch)
		d.lately = d.lately.Add(turn.FatesIn(ready.Batch.Items)...)
		d.runErrands(ready)
		if err := d.describe(ready); err != nil {
			return nil, err
		}
		if ready.Done != nil {
			return d.finish(ready.Done)
		}
		d.carryOut(ready)
		intact = d.wait(ready.Wake, func() bool {
			// Format 1 does not wake for a stall.
			return forwards.Len()+speaking.Len() > 0 || (stalled.Len()+asked.Len()+permits.Len() > 0 && d.tuning.Format >= format.Two) || d.hasMisdirected()
		})
	}
	return nil, errTurnReset
}

func (d *turnDriver) hasMisdirected() bool {
	return slices.ContainsFunc(turn.SessionSignals(d.tuning.Format), func(name string) bool { return workflow.GetSignalChannel(d.ctx, name).Len() > 0 })
}

// passOn sends the session its own signals.
func (d *turnDriver) passOn() {
	for _, name := range turn.SessionSignals(d.tuning.Format) {
		for channel := workflow.GetSignalChannel(d.ctx, name); channel.Len() > 0; {
			payload := json.RawMessage(receive(channel))
			if len(payload) == 0 {
				payload = nil
			} else if !json.Valid(payload) {
				payload = json.RawMessage(`"not JSON"`)
			}
			d.signal(signals.SessionWorkflowID(d.scope.ID), name, payload)
		}
	}
}

func (d *turnDriver) carryOut(ready turn.Ready) {
	if ready.Model != nil {
		d.callModel(ready.Model)
	}
	for _, call := range ready.Tools {
		d.runTool(call)
	}
	if ready.Hook != nil {
		d.hookResult(ready.Hook)
	}
	if ready.Judge != nil {
		insist(d.loop, d.machine.Judged, onAnyWorker(d.loop, "Judge `"+ready.Judge.Call.Tool+"` again, after its wait", activities.JudgeCall, ready.Judge))
	}
	for _, overdue := range ready.Overdue {
		insist(d.loop, func(punctual turn.Punctual) { d.machine.Looked(overdue.Callback, punctual) },
			onAnyWorker(d.loop, "Look for answers that came before the deadline", activities.FindPunctual, overdue))
	}
	if ready.Check != nil {
		insist(d.loop, d.machine.Checked, onAnyWorker(d.loop, "Check an answer", activities.CheckAnswer, ready.Check))
	}
	if inquiry := ready.Inquiry; inquiry != nil {
		insist(d.loop, func(doubts []journal.Wait) { d.machine.Inquired(inquiry, doubts) }, onAnyWorker(d.loop, "Look for doubts in the root session", activities.Inquire, inquiry))
	}
	for _, collection := range ready.Collections {
		d.collectTool(collection)
	}
	if ready.Seal != nil {
		d.seal(session.Pages{Scope: d.scope, Items: ready.Seal}, d.machine.Sealed)
	}
	if ready.Progress != nil {
		ready.Progress.Lately = d.lately
		d.report(*ready.Progress)
	}
}

func (d *turnDriver) runErrands(ready turn.Ready) {
	for _, launch := range ready.Launches {
		d.launch(launch)
	}
	d.recall(ready.Recall)
	for _, pass := range ready.Passes {
		if to, act := signals.SessionWorkflowID(pass.SessionID), pass.Act(); act != nil {
			d.signal(to, act.Signal, act.Payload)
		} else {
			d.signal(to, turn.RelaySignal, pass.Relay)
		}
	}
	// A root must have a doubt before it hears of a call that the doubt holds.
	d.raise(d.scope, ready.News.Doubts)
	if ready.Relay != nil {
		d.signal(signals.SessionWorkflowID(d.scope.Parent()), turn.RelaySignal, ready.Relay)
	}
	d.notify(d.scope, ready.News.Notes)
}

func (d *turnDriver) report(progress turn.Progress) workflow.Future {
	return workflow.SignalExternalWorkflow(d.ctx, signals.SessionWorkflowID(d.scope.ID), "", turn.ProgressSignal, progress)
}

// finish closes the workflow in the state that an operator would look for. The
// checkpoint reaches the session in each case.
func (d *turnDriver) finish(checkpoint *turn.Checkpoint) (*turn.Checkpoint, error) {
	for ; !d.owesNothing(); d.passOn() {
		_ = workflow.Await(d.ctx, d.owesNothing) // fails only for a context that is cancelled
	}
	d.newlyCancelled()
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
	d.seal(session.Pages{Scope: d.scope, Items: state.Tail.Whole()}, func(journal.Position) { sealed = true })
	d.until(func() bool { return sealed })
	return state
}
