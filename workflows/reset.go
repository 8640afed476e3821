package workflows

import (
	"errors"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents/activities"
	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/signals"
)

// A reset takes a workflow back to before things that may have been read and acted on. So the new run does no work.
var (
	errTurnReset    = errors.New("a turn cannot be reset, since what it did may have been read and acted on; its session ends it as it stood")
	errSessionReset = errors.New("a session cannot be reset, since what it did may have been read and acted on; it has ended as it stood, " +
		"and refuses all that was sent since. Fork it to go on")
)

func (l *loop) isResetRun() bool {
	info := workflow.GetInfo(l.ctx)
	return info.WorkflowExecution.RunID != info.OriginalRunID
}

// wait blocks until there is an input, or until wake. It reports false at the first task that a reset run
// does not share with its original, which may bring nothing else: the workflow may be waiting for an approval.
func (l *loop) wait(wake time.Time, signalled func() bool) bool {
	l.setAlarm(wake)
	for {
		_ = workflow.Await(l.ctx, func() bool { // fails only for a context that is cancelled
			return l.hasInput(signalled) || (l.isResetRun() && l.reset.isDue(l.ctx))
		})
		if l.wasReset() {
			return false
		} else if l.hasInput(signalled) {
			return true
		}
	}
}

func (l *loop) wasReset() bool { return l.isResetRun() && l.reset.finds(l.ctx) }

// endReset ends a session that was reset. It returns nil for one that the first release let go on after a reset.
func (d *sessionDriver) endReset() error {
	// Results that are due must wait, as the session may go on after all.
	waiting := d.tasks
	d.tasks = nil
	var ended *bool
	insist(d.loop, func(e bool) { ended = &e }, onAnyWorkerIn(d.loop, format.Current, "End a session that was reset", activities.EndReset, d.machine.Session().Scope))
	d.until(func() bool { return ended != nil })
	if d.tasks = waiting; !*ended {
		return nil
	}
	memo := d.memo()
	memo.Termination = journal.Reset.Termination()
	return errors.Join(errSessionReset, workflow.UpsertMemo(d.ctx, map[string]any{signals.SessionMemo: memo}))
}
