package worker

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/activities"
	"github.com/perdure-run/agents/signals"
)

// RefusedTurn is the type of the application error that [RunTurn] gives for a request that can never succeed.
const RefusedTurn = activities.RefusedTurn

// TurnOptions are the optional parts of [RunTurn].
type TurnOptions struct {
	// SessionID names the session, which is started if it is new. Empty starts one for this turn alone.
	SessionID string
	// IdempotencyKey makes a repeat, even from another workflow, give the same turn.
	IdempotencyKey string
	// These apply to a session that is new, as in starter.SessionOptions.
	Title, Owner, Instructions string
	Inputs                     map[string]json.RawMessage
	OutputType                 *agents.OutputType
	// TaskQueue is needed for an agent that was added to a worker by [Register].
	TaskQueue string
}

// RunTurn runs a turn from a workflow of your own, and returns its final record.
// It waits for a turn that is active in the session, and then through any
// approvals, with nothing added to the caller's history. Cancelling ctx interrupts the turn.
// The message and the record must each fit in a Temporal payload.
func RunTurn(ctx workflow.Context, agent string, message agents.Message, opts *TurnOptions) (agents.Record, error) {
	o, agent := *cmp.Or(opts, &TurnOptions{}), cmp.Or(agent, agents.DefaultName)
	if o.IdempotencyKey == "" {
		key := workflow.SideEffectWithOptions(ctx, workflow.SideEffectOptions{Summary: "A turn's idempotency key"}, func(workflow.Context) any { return rand.Text() })
		if err := key.Get(&o.IdempotencyKey); err != nil {
			return nil, err
		}
	}
	execute := func(ctx workflow.Context, summary, activity string, input, output any) error {
		return workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
			Summary: summary, TaskQueue: cmp.Or(o.TaskQueue, signals.TaskQueue(agent)),
			StartToCloseTimeout: 5 * time.Minute, HeartbeatTimeout: 15 * time.Second, WaitForCancellation: true,
			RetryPolicy: &temporal.RetryPolicy{InitialInterval: 250 * time.Millisecond, MaximumInterval: 15 * time.Second},
		}), activity, input).Get(ctx, output)
	}

	request := activities.TurnRequest{
		Agent: agent, Message: message, SessionID: o.SessionID, Key: o.IdempotencyKey,
		Title: o.Title, Owner: o.Owner, Instructions: o.Instructions, Inputs: o.Inputs, OutputType: o.OutputType,
	}
	// The SDK would panic at it, and so stall the workflow.
	if _, err := json.Marshal(request); err != nil {
		return nil, temporal.NewNonRetryableApplicationError("an input or a schema is not JSON: "+err.Error(), RefusedTurn, nil)
	}
	var started activities.StartedTurn
	if err := execute(ctx, "Start a turn", activities.StartTurn, request, &started); err != nil {
		return nil, err
	}
	var record json.RawMessage
	if err := execute(ctx, "Wait for the turn", activities.AwaitTurn, started, &record); err != nil {
		if ctx.Err() != nil {
			cleanup, _ := workflow.NewDisconnectedContext(ctx)
			err = cmp.Or(execute(cleanup, "Interrupt the turn", activities.InterruptTurn, started, nil), err)
		}
		return nil, err
	}
	return agents.UnmarshalRecord(record)
}
