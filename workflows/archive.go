package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents/activities"
	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/session"
)

// untilItWorks is the policy of work on the archive, which nothing can replace.
var untilItWorks = &temporal.RetryPolicy{InitialInterval: 250 * time.Millisecond, MaximumInterval: 15 * time.Second}

// An attempt starts an activity.
type attempt func() workflow.Future

// insist runs archive work until it succeeds, making the attempts in order and repeating the last.
func insist[T any](l *loop, done func(T), attempts ...attempt) {
	l.after(attempts[0](), func(future workflow.Future) {
		if value, err := result[T](l, future); err == nil {
			done(value)
		} else {
			insist(l, done, attempts[min(1, len(attempts)-1):]...)
		}
	})
}

// onAnyWorker is retried by the server, which adds nothing to the history however long an outage lasts.
func onAnyWorker[In any](l *loop, summary string, activity activities.Activity, input In) attempt {
	return onAnyWorkerIn(l, l.tuning.Format, summary, activity, input)
}

func onAnyWorkerIn[In any](l *loop, n format.Number, summary string, activity activities.Activity, input In) attempt {
	ctx := l.withPatience(summary)
	return func() workflow.Future { return workflow.ExecuteActivity(ctx, activity.In(n), input) }
}

func (l *loop) withPatience(summary string) workflow.Context {
	return workflow.WithActivityOptions(l.ctx, workflow.ActivityOptions{
		Summary: summary, StartToCloseTimeout: 10 * time.Minute, HeartbeatTimeout: l.tuning.HeartbeatTimeout, RetryPolicy: new(*untilItWorks),
	})
}

// onThisWorker costs no round trip to the server, and keeps its input out of the history.
func onThisWorker[In any](l *loop, summary string, activity activities.Activity, input In, retry *temporal.RetryPolicy) attempt {
	ctx := workflow.WithLocalActivityOptions(l.ctx, workflow.LocalActivityOptions{
		Summary: summary, StartToCloseTimeout: 30 * time.Second, ScheduleToCloseTimeout: noTimeout, RetryPolicy: retry,
	})
	name := activity.In(l.tuning.Format)
	return func() workflow.Future { return workflow.ExecuteLocalActivity(ctx, name, input) }
}

// quickly tries short work here once, and then leaves it to the server.
func quickly[In any](l *loop, summary string, activity activities.Activity, input In) []attempt {
	return []attempt{
		onThisWorker(l, summary, activity, input, &temporal.RetryPolicy{MaximumAttempts: 1}),
		onAnyWorker(l, summary, activity, input),
	}
}

const sealSummary = "Seal the journal in the archive"

// sealPages spares the server's round trips where it can. Items of this workflow task may yet be
// lost with it, so they wait for its commit. And an active turn's requests must not wait for the archive.
func (d *sessionDriver) sealPages(pages session.Pages) {
	committed := d.journalledIn != workflow.GetInfo(d.ctx).GetCurrentHistoryLength()
	if active, _ := d.machine.Activity(); d.tuning.Linger > 0 && committed && active == 0 {
		insist(d.loop, d.machine.Sealed, quickly(d.loop, sealSummary, activities.SealPages, pages)...)
	} else {
		d.seal(pages, d.machine.Sealed)
	}
}

func (l *loop) seal(pages session.Pages, done func(journal.Position)) {
	insist(l, done, onAnyWorker(l, sealSummary, activities.SealPages, pages))
}
