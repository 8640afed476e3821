package workflows

import (
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents/activities"
	"github.com/perdure-run/agents/internal/journal"
)

// A loop is the part of driving a machine that both workflows share.
type loop struct {
	// ctx outlives the workflow's cancellation, which is only one more input.
	ctx       workflow.Context
	root      workflow.Context
	cancelled bool
	tasks     []task

	alarmAt     time.Time
	cancelAlarm workflow.CancelFunc
}

type task struct {
	future workflow.Future
	done   func(workflow.Future)
}

func newLoop(root workflow.Context) *loop {
	ctx, _ := workflow.NewDisconnectedContext(root)
	return &loop{ctx: ctx, root: root}
}

// after has collect call done once a future is ready.
func (l *loop) after(future workflow.Future, done func(workflow.Future)) {
	l.tasks = append(l.tasks, task{future, done})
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

// newlyCancelled reports the workflow's cancellation, once.
func (l *loop) newlyCancelled() bool {
	was := l.cancelled
	l.cancelled = l.root.Err() != nil
	return l.cancelled && !was
}

// wait blocks until there is a result, a cancellation or a signal to take, or until wake.
func (l *loop) wait(wake time.Time, signalled func() bool) {
	l.setAlarm(wake)
	_ = workflow.Await(l.ctx, func() bool { // fails only for a context that is cancelled
		return (l.root.Err() != nil && !l.cancelled) || signalled() ||
			slices.ContainsFunc(l.tasks, func(t task) bool { return t.future.IsReady() })
	})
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
	timer := workflow.NewTimerWithOptions(ctx, max(wake.Sub(workflow.Now(ctx)), time.Millisecond), workflow.TimerOptions{Summary: "Next deadline"})
	l.after(timer, func(workflow.Future) {
		if ctx.Err() == nil {
			l.alarmAt = time.Time{}
		}
	})
}

// record writes a batch to the workflow's history, where readers find it.
func (l *loop) record(batch journal.Batch) {
	if !batch.IsEmpty() {
		summary := fmt.Sprintf("Journal: %d items, %d receipts", len(batch.Items), len(batch.Receipts))
		workflow.SideEffectWithOptions(l.ctx, workflow.SideEffectOptions{Summary: summary}, func(workflow.Context) any { return batch })
	}
}

// receive returns the JSON of a channel's next signal. The SDK would drop one
// that it cannot decode, and only log it.
func receive(channel workflow.ReceiveChannel) (payload []byte, ok bool) {
	var raw converter.RawValue
	ok = channel.ReceiveAsync(&raw)
	return raw.Payload().GetData(), ok
}

// untilItWorks is the policy of work on the archive, which nothing can replace.
var untilItWorks = &temporal.RetryPolicy{InitialInterval: 250 * time.Millisecond, MaximumInterval: 30 * time.Second}

// insist runs an archive activity until it succeeds. One that an operator fails is started again.
func insist[T any](l *loop, start func() workflow.Future, done func(T)) {
	l.after(start(), func(future workflow.Future) {
		var result T
		if err := future.Get(l.ctx, &result); err != nil {
			insist(l, start, done)
			return
		}
		done(result)
	})
}

func (l *loop) archiveContext(summary string, tuning Tuning) workflow.Context {
	return workflow.WithActivityOptions(l.ctx, workflow.ActivityOptions{
		Summary: summary, StartToCloseTimeout: 10 * time.Minute, HeartbeatTimeout: tuning.HeartbeatTimeout, RetryPolicy: untilItWorks,
	})
}

func (l *loop) seal(pages activities.Pages, tuning Tuning, done func(journal.Position)) {
	ctx := l.archiveContext("Seal the journal in the archive", tuning)
	insist(l, func() workflow.Future { return workflow.ExecuteActivity(ctx, activities.SealPages, pages) }, done)
}
