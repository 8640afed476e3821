package bench_test

import (
	"crypto/rand"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents"
)

// The floor is a session workflow that starts a bare child for each turn, and records no events.

func floorChild(ctx workflow.Context, text string) (string, error) {
	return converse(ctx, "callModel", new([]agents.ModelMessage), text)
}

func (l *baselines) floorSession(ctx workflow.Context) error {
	info, messages := workflow.GetInfo(ctx), workflow.GetSignalChannel(ctx, "message")
	for !info.GetContinueAsNewSuggested() || messages.Len() > 0 {
		var text string
		messages.Receive(ctx, &text)
		if err := workflow.ExecuteChildWorkflow(ctx, floorChild, text).Get(ctx, &text); err != nil {
			return err
		}
		// Memory stands in for any way of telling the caller, which thus costs the floor nothing.
		if answers, ok := l.answers.Load(info.WorkflowExecution.ID); ok && !workflow.IsReplaying(ctx) {
			answers.(chan string) <- text
		}
	}
	return workflow.NewContinueAsNewError(ctx, l.floorSession)
}

func (a *arena) floorTurn() turn { return a.floorTurnOf(rand.Text()) }

func (a *arena) floorTurnOf(id string) turn {
	answers := make(chan string, 1)
	a.answers.Store(id, answers)
	_, err := a.temporal.ExecuteWorkflow(a.Context(), client.StartWorkflowOptions{ID: id, TaskQueue: a.queue}, a.floorSession)
	require.NoError(a, err)
	return func() error {
		err := a.temporal.SignalWorkflow(a.Context(), id, "", "message", "go")
		if err == nil && <-answers == "" {
			a.Error("the floor gave no answer")
		}
		return err
	}
}
