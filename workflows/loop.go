package workflows

import (
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents/internal/core/journal"
)

// noTimeout stands in where Temporal insists on one.
const noTimeout = 10 * 365 * 24 * time.Hour

// A loop is the part of driving a machine that both workflows share.
type loop struct {
	// ctx outlives the workflow's cancellation, which is only one more input.
	ctx       workflow.Context
	root      workflow.Context
	tuning    Tuning
	cancelled bool
	tasks     []task
	errands   []errand

	takeOver, reset probe

	alarmAt     time.Time
	cancelAlarm workflow.CancelFunc
	// alarmFor is the summary of a timer that starts now.
	alarmFor string
}

type task struct {
	future workflow.Future
	done   func(workflow.Future)
}

func newLoop(root workflow.Context, tuning Tuning) *loop {
	mustKnow(tuning.Format)
	ctx, _ := workflow.NewDisconnectedContext(root)
	return &loop{ctx: ctx, root: root, tuning: tuning, takeOver: probe{name: "format-2-at-"}, reset: probe{name: "reset-at-"}}
}

// after has collect call done once a future is ready.
func (l *loop) after(future workflow.Future, done func(workflow.Future)) {
	l.tasks = append(l.tasks, task{future, done})
}

// soon has collect call done, so that an errand never touches the machine itself.
func (l *loop) soon(done func()) {
	future, settable := workflow.NewFuture(l.ctx)
	settable.SetValue(nil)
	l.after(future, func(workflow.Future) { done() })
}

// collect hands over the results that are ready, in the order they were asked for.
func (l *loop) collect() {
	tasks := l.tasks
	l.tasks = nil
	for _, t := range tasks {
		if t.future.IsReady() {
			t.done(t.future)
		} else {
			l.tasks = append(l.tasks, t)
		}
	}
}

// until collects results, and takes no other input, until a condition holds.
func (l *loop) until(holds func() bool) {
	for !holds() {
		_ = workflow.Await(l.ctx, l.hasResult) // fails only for a context that is cancelled
		l.collect()
	}
}

func (l *loop) hasResult() bool {
	return slices.ContainsFunc(l.tasks, func(t task) bool { return t.future.IsReady() })
}

// newlyCancelled reports the workflow's cancellation, once.
func (l *loop) newlyCancelled() bool {
	was := l.cancelled
	l.cancelled = l.root.Err() != nil
	return l.cancelled && !was
}

// hasInput reports whether there is a result, a cancellation or a signal to take.
func (l *loop) hasInput(signalled func() bool) bool {
	return (l.root.Err() != nil && !l.cancelled) || signalled() || l.hasResult()
}

// setAlarm leaves an earlier alarm as it is: waking early is harmless, and cheaper than a new timer.
func (l *loop) setAlarm(wake time.Time) {
	if !l.alarmAt.IsZero() && (wake.IsZero() || wake.Before(l.alarmAt)) {
		l.cancelAlarm()
		l.alarmAt = time.Time{}
	}
	if wake.IsZero() || !l.alarmAt.IsZero() {
		return
	}
	ctx, cancel := workflow.WithCancel(l.ctx)
	l.alarmAt, l.cancelAlarm = wake, cancel
	timer := workflow.NewTimerWithOptions(ctx, min(max(wake.Sub(workflow.Now(ctx)), time.Millisecond), noTimeout), workflow.TimerOptions{Summary: l.alarmFor})
	l.after(timer, func(workflow.Future) {
		if ctx.Err() == nil {
			l.alarmAt = time.Time{}
		}
	})
}

// record writes a batch to the workflow's history, where readers find it.
func (l *loop) record(batch journal.Batch) {
	if !batch.IsEmpty() {
		marker := workflow.SideEffectWithOptions(l.ctx, workflow.SideEffectOptions{Summary: summarize(batch)}, func(workflow.Context) any { return batch })
		mustAgree(l.ctx, marker, batch)
	}
}

// rollOverBytes keeps a history quick to fetch and to replay.
const rollOverBytes = 4 << 20

func (l *loop) historyIsFull() bool {
	info := workflow.GetInfo(l.ctx)
	return info.GetCurrentHistoryLength() >= l.tuning.RollOverEvents || info.GetCurrentHistorySize() >= rollOverBytes || info.GetContinueAsNewSuggested()
}
