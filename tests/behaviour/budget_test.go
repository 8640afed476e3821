package behaviour_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// spending pays for ever, at 100 tokens a reply, unless it is told to hand that to a subagent.
var spending = scripted(func(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
	reply := agentstest.CallTool("client.pay", "{}")
	if agents.JoinText(last(req.Messages).Content) == rig.Spawn("helper", "spend") {
		reply = rig.Puppet(ctx, req)
	}
	reply.Usage = agents.Usage{Input: 90, Output: 10}
	return reply
})

// Rules: D11, R9.
func TestBudgetsEndATurnAndHoldAcrossRollovers(t *testing.T) {
	f := setUp(t, spending, rollingOver, func(f *fixture) { f.agent.TurnBudget, f.agent.SessionBudget = 250, 700 })
	session := f.start()
	for _, want := range []int{300, 300, 100, 0} {
		record := f.complete(session, "spend")
		require.Equal(t, agents.StopBudgetLimit, record.StopReason)
		require.Equal(t, want, record.Usage.Total())
	}
	require.Len(t, f.server.Requests(), 7)
}

// Rules: D11.
func TestASubagentSpendsItsParentsBudget(t *testing.T) {
	f := setUp(t, spending, delegating, func(f *fixture) { f.agent.TurnBudget = 400 })
	session := f.start()
	record := f.complete(session, rig.Spawn("helper", "spend"))
	require.Equal(t, agents.StopBudgetLimit, record.StopReason)
	require.Equal(t, agents.Usage{Input: 360, Output: 40}, record.Usage)
	require.Contains(t, text(f.toolResults(session)[0]), "budget_limit")
}
