package workflows

import (
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents/activities"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/signals"
)

// notifyFor is how long a notification is tried for.
const notifyFor = 7 * 24 * time.Hour

type notifying struct {
	Scope journal.Scope  `json:"scope"`
	Notes []journal.Note `json:"notes"`
}

func (l *loop) notify(scope journal.Scope, notes []journal.Note) {
	if len(notes) > 0 {
		l.owe(func(ctx workflow.Context) {
			options := workflow.ChildWorkflowOptions{
				WorkflowID: journal.NotifyWorkflowID(scope.ID, notes[0].ID), WorkflowTaskTimeout: signals.TaskTimeout, StaticSummary: "Tell the notifiers",
			}
			detach(ctx, scope, options, signals.NotifyWorkflow, notifying{scope, notes}, l.tuning)
		})
	}
}

// runNotify fails if a notifier never took its notification, so that an operator can find it.
func runNotify(ctx workflow.Context, rawInput, rawTuning converter.RawValue) error {
	in, inputErr := argument[notifying](rawInput)
	tuning, tuningErr := argument[Tuning](rawTuning)
	if err := errors.Join(inputErr, tuningErr); err != nil {
		return err
	}
	l := newLoop(ctx, tuning)
	patiently := func(summary string) workflow.Context {
		return workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
			Summary: summary, StartToCloseTimeout: 2 * activities.NotifyTimeout, HeartbeatTimeout: tuning.HeartbeatTimeout,
			// Attempts bound it, not a deadline, so that an outage of the workers loses nothing.
			RetryPolicy: &temporal.RetryPolicy{MaximumInterval: time.Hour, MaximumAttempts: 12 + int32(notifyFor/time.Hour)},
		})
	}
	notifiers, err := result[int](l, workflow.ExecuteActivity(patiently("Count the notifiers"), activities.CountNotifiers.In(tuning.Format), in.Scope.Agent))
	var deliveries []workflow.Future
	for _, note := range in.Notes {
		for n := range notifiers {
			summary := fmt.Sprintf("Notifier %d: `%s` %s", n+1, note.Wait.ID, note.Kind)
			deliveries = append(deliveries, workflow.ExecuteActivity(patiently(summary), activities.Notify.In(tuning.Format), turn.Notifying{Scope: in.Scope, Note: note, Notifier: n}))
		}
	}
	for _, delivery := range deliveries {
		if failed := delivery.Get(ctx, nil); failed != nil {
			err = failed
		}
	}
	return err
}
