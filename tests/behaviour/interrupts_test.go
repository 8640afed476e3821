package behaviour_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/order"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// Rules: T6, T18, R7, R9, D4, E5.
func TestAnInterruptKeepsWhatWasSaidAndHangsUp(t *testing.T) {
	calls := make(chan context.Context, 5)
	f := setUp(t, scripted(func(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
		calls <- ctx
		return rig.Puppet(ctx, req)
	}))
	session := f.start()
	turn := f.begin(session, "hang")
	var events []agents.Event
	record := f.resultWith(turn, &starter.ResultOptions{OnEvent: func(event agents.Event) error {
		events = append(events, event)
		if _, ok := event.(*agents.TextDelta); ok && rig.Shown(events) == "half a" {
			return turn.Interrupt(f.ctx, nil)
		}
		return nil
	}})
	receive(f, (<-calls).Done())
	require.Equal(t, agents.CauseInterrupted, rig.As[*agents.Interrupted](t, record).Cause)
	require.Equal(t, "half a", record.Info().Text)
	require.NoError(t, order.Check(events))

	reply := rig.As[*agents.MessageEntry](t, last(f.entries(f.newClient().Session(session.ID()))))
	require.True(t, reply.Incomplete && reply.Text == "half a")
	f.complete(session, "go on")
	require.Equal(t, []string{"user: hang", "assistant: half a", "user: go on"}, f.lastRequest())
	require.Equal(t, record, f.result(turn))
}

// Rules: T18, R7, D4.
func TestAnInterruptHangsUpOnASilentModel(t *testing.T) {
	calls := make(chan context.Context, 5)
	f := setUp(t, scripted(func(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
		if calls <- ctx; len(req.Messages) == 1 {
			return agentstest.Reply{Wait: make(chan struct{})}
		}
		return rig.Puppet(ctx, req)
	}))
	session := f.start()
	turn := f.begin(session, "one")
	call := receive(f, calls)
	require.NoError(t, turn.Interrupt(f.ctx, nil))
	receive(f, call.Done())
	require.Empty(t, rig.As[*agents.Interrupted](t, f.result(turn)).Text)
	f.complete(session, "two")
	require.Equal(t, []string{"user: one", "user: two"}, f.lastRequest())
}

// Rules: T18, D3, D4, A13, H2.
func TestEveryCallOfAnInterruptedBatchGetsATrueResult(t *testing.T) {
	deaf := make(chan struct{})
	defer close(deaf)
	entered := make(chan struct{})
	f := setUp(t, with(
		agents.NewTool("deaf", "", func(context.Context, none) (string, error) {
			close(entered)
			<-deaf
			return "too late", nil
		}, nil),
		agents.NewTool("gated", "", func(context.Context, none) (string, error) { return "ran", nil }, nil),
	), func(f *fixture) {
		f.agent.Permissions = &agents.PermissionPolicy{Default: "allow", Rules: []agents.PermissionRule{{Tools: []string{"*.gated"}, Decision: "ask"}}}
	})
	session := f.start()
	turn := f.begin(session, "call slow; pay; deaf; gated")
	tool := receive(f, f.inSlow)
	receive(f, entered)
	f.eventually("pay has its result while the turn runs", func() bool { return len(f.toolResults(session)) == 1 })
	require.NoError(t, turn.Interrupt(f.ctx, nil))
	receive(f, tool.Done())

	byTool := map[string]agents.Outcome{}
	for _, result := range f.toolResults(session) {
		byTool[result.Name] = result.Outcome
	}
	require.Equal(t, map[string]agents.Outcome{"client.slow": "unknown", "client.pay": "ran", "client.deaf": "unknown", "client.gated": "not_run"}, byTool)

	f.complete(session, "go on")
	request := f.lastRequest()
	require.Len(t, request, 7)
	for i, want := range []string{"uncertain", "paid", "uncertain", "not run"} {
		require.Contains(t, request[2+i], want)
	}
}
