package workflows

import (
	"errors"
	"time"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents/activities"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/signals"
)

// reconcileFor is how long a reconciler is asked. After that the doubt is left to a person.
const reconcileFor = 7 * 24 * time.Hour

// raise hands a subagent's new doubts to its root. A root gives each a workflow of its own, which outlives turns and runs.
func (l *loop) raise(scope journal.Scope, doubts []journal.Wait) {
	if scope.Subagent != nil && len(doubts) > 0 {
		l.signal(signals.SessionWorkflowID(signals.RootOf(scope.ID)), turn.RelaySignal, turn.Relay{Session: scope.ID, Doubts: doubts})
		return
	}
	for _, doubt := range doubts {
		l.owe(func(ctx workflow.Context) {
			options := workflow.ChildWorkflowOptions{
				WorkflowID: journal.ToolWorkflowID(scope.ID, doubt.ID), WorkflowTaskTimeout: signals.TaskTimeout, StaticSummary: "Find out whether `" + doubt.Suspect.Tool + "` happened",
			}
			detach(ctx, scope, options, signals.ReconcileWorkflow, turn.Reconciling{Scope: scope, Doubt: doubt}, l.tuning)
		})
	}
}

func runReconcile(ctx workflow.Context, rawInput, rawTuning converter.RawValue) error {
	in, inputErr := argument[turn.Reconciling](rawInput)
	tuning, tuningErr := argument[Tuning](rawTuning)
	if err := errors.Join(inputErr, tuningErr); err != nil || in.Doubt.Suspect == nil {
		return errors.Join(errors.New("this workflow is started only for a doubt"), err)
	}
	l := newLoop(ctx, tuning)
	once := workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		Summary: "Ask the tool's reconciler", StartToCloseTimeout: noTimeout, HeartbeatTimeout: tuning.HeartbeatTimeout, RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1},
	})
	quiet, began := in.Doubt.Suspect.Quiet, workflow.Now(ctx)
	for gap := time.Second; workflow.Now(ctx).Sub(began) < reconcileFor; gap = min(2*gap, time.Hour) {
		in.Quiet = !quiet.IsZero() && !workflow.Now(ctx).Before(quiet)
		if done, _ := result[bool](l, workflow.ExecuteActivity(once, activities.Reconcile.In(tuning.Format), in)); done {
			return nil
		}
		pause := gap
		if untilQuiet := quiet.Sub(workflow.Now(ctx)); untilQuiet > 0 {
			pause = min(gap, untilQuiet)
		}
		if err := workflow.NewTimerWithOptions(ctx, pause, workflow.TimerOptions{Summary: "Pause before the reconciler is asked again"}).Get(ctx, nil); err != nil {
			return err
		}
	}
	return errors.New("the reconciler could not tell whether the call happened; a person must settle the doubt")
}
