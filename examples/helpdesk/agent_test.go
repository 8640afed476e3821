package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
)

// approveAfter asks for a refund, lets time pass, approves, and returns the last reply.
func approveAfter(t *testing.T, delay time.Duration) string {
	kit := agentstest.New(t, helpdesk(agentstest.NewModel(script)), nil)
	record, err := kit.Client().Run(t.Context(), "helpdesk", agents.Text("Order A7 arrived broken."), nil)
	require.NoError(t, err)
	approval := record.(*agents.Blocked).Callbacks[0]

	kit.Skip(delay)

	turn := kit.Client().Session(approval.SessionID).Turn(approval.TurnID)
	_, err = turn.Answer(t.Context(), approval.ID, agents.Allow(), nil)
	require.NoError(t, err)
	record, err = turn.Result(t.Context(), nil)
	require.NoError(t, err)
	return record.Info().Text
}

func TestARefundWaitsForAWeek(t *testing.T) {
	require.Contains(t, approveAfter(t, 6*24*time.Hour), "A7 is refunded")
	require.Contains(t, approveAfter(t, 8*24*time.Hour), "expired")
}
