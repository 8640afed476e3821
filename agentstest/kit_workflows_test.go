package agentstest_test

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	perdure "github.com/perdure-run/agents/worker"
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

// Rules: D3, H4, O6.
func TestAWorkflowToolsEndingIsReadAsAFunctions(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		value   any
		err     error
		outcome agents.Outcome
		want    string
	}{
		"a protocol buffer":  {value: &commonpb.WorkflowType{Name: "receipt"}, outcome: agents.OutcomeRan, want: `{"name":"receipt"}`},
		"bytes":              {value: []byte("paid"), outcome: agents.OutcomeRan, want: "cGFpZA=="},
		"nothing":            {outcome: agents.OutcomeRan},
		"a wrapped refusal":  {err: fmt.Errorf("settling: %w", &agents.ToolError{Message: "No funds."}), outcome: agents.OutcomeRan, want: "No funds."},
		"an unknown outcome": {err: fmt.Errorf("the bank: %w", agents.ErrOutcomeUnknown), outcome: agents.OutcomeUnknown, want: "uncertain"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			pay := func(workflow.Context, struct{}) (any, error) { return c.value, c.err }
			agent := saying(agentstest.CallTool("client.pay", `{}`), agentstest.Say("Done."))
			agent.Tools = []agents.Tool{perdure.NewWorkflowTool("pay", "Pay.", pay, &perdure.WorkflowToolOptions{WorkflowType: "pay"})}
			f := newFixture(t, agent, &agentstest.Options{Register: func(registry worker.Registry) {
				registry.RegisterWorkflowWithOptions(pay, workflow.RegisterOptions{Name: "pay"})
			}})
			turn := f.start("Pay.")
			f.Skip(time.Second)
			current[*agents.Completed](f, turn)
			result := f.toolResult()
			assert.Equal(t, c.outcome, result.Outcome)
			assert.Equal(t, c.err != nil, result.IsError)
			assert.Contains(t, agents.JoinText(result.Content)+string(result.StructuredContent), c.want)
		})
	}
}

func TestRunTurnRefusesASessionOfAnotherAgent(t *testing.T) {
	t.Parallel()
	ask := func(ctx workflow.Context, agent, sessionID string) error {
		_, err := perdure.RunTurn(ctx, agent, agents.Text("Is it safe to pay?"), &perdure.TurnOptions{SessionID: sessionID})
		return err
	}
	helpdesk := saying(agentstest.Say("Yes."))
	helpdesk.Name = "helpdesk"
	f := newFixture(t, helpdesk, &agentstest.Options{Register: func(registry worker.Registry) {
		registry.RegisterWorkflowWithOptions(ask, workflow.RegisterOptions{Name: "ask"})
	}})
	run := func(agent string) error {
		run, err := f.Temporal().ExecuteWorkflow(f.ctx, client.StartWorkflowOptions{TaskQueue: "payments"}, "ask", agent, f.session.ID())
		require.NoError(t, err)
		return run.Get(f.ctx, nil)
	}
	require.ErrorContains(t, run("reviewer"), `is with the agent "helpdesk"`)
	assert.Empty(t, f.entries())
	require.NoError(t, run("helpdesk"))
}

func TestRunTurnRefusesOptionsThatCannotBeUsed(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		options perdure.TurnOptions
		want    string
	}{
		"an input":                       {perdure.TurnOptions{Inputs: map[string]json.RawMessage{"order": json.RawMessage("A-17")}}, "not JSON"},
		"a schema":                       {perdure.TurnOptions{OutputType: &agents.OutputType{Schema: json.RawMessage("{")}}, "not JSON"},
		"a type that can have no schema": {perdure.TurnOptions{OutputType: agents.OutputTypeOf[chan int]()}, "output type"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ask := func(ctx workflow.Context) error {
				_, err := perdure.RunTurn(ctx, "", agents.Text("Is it safe to pay?"), &c.options)
				return err
			}
			f := newFixture(t, saying(agentstest.Say("Yes.")), &agentstest.Options{Register: func(registry worker.Registry) {
				registry.RegisterWorkflowWithOptions(ask, workflow.RegisterOptions{Name: "ask"})
			}})
			run, err := f.Temporal().ExecuteWorkflow(f.ctx, client.StartWorkflowOptions{TaskQueue: "payments"}, "ask")
			require.NoError(t, err)
			require.ErrorContains(t, run.Get(f.ctx, nil), c.want)
		})
	}
}
