package agentstest_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents/agentstest"
)

func settle(ctx workflow.Context, days int) (receipt string, err error) {
	if err := workflow.Sleep(ctx, time.Duration(days)*day); err != nil {
		return "", err
	}
	ctx = workflow.WithStartToCloseTimeout(ctx, time.Minute)
	err = workflow.ExecuteActivity(ctx, book, workflow.Now(ctx)).Get(ctx, &receipt)
	return receipt, err
}

func book(_ context.Context, at time.Time) (string, error) {
	return "booked on " + at.Format(time.DateOnly), nil
}

func TestAProgramsOwnWorkflowsRunOnTheKitsClock(t *testing.T) {
	t.Parallel()
	f := newFixture(t, saying(agentstest.Say("Hello.")), &agentstest.Options{
		Now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC),
		Register: func(registry worker.Registry) {
			registry.RegisterWorkflow(settle)
			registry.RegisterActivity(book)
		},
	})
	run, err := f.Temporal().ExecuteWorkflow(f.ctx, client.StartWorkflowOptions{TaskQueue: "payments"}, settle, 2)
	require.NoError(t, err)
	f.Skip(7 * day)
	var receipt string
	require.NoError(t, run.Get(f.ctx, &receipt))
	assert.Equal(t, "booked on 2030-01-03", receipt)
}
