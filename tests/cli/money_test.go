package cli_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/tests/internal/rig"
)

func TestCostBudgetsMandatesAndEffectsFromTheCommandLine(t *testing.T) {
	t.Parallel()
	id, clerk := newID(), hostClerk(t, func(a *agents.Agent) {
		a.Model = agents.WithPrice(agentstest.NewModel(func(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
			reply := rig.Puppet(ctx, req)
			reply.Usage = agents.Usage{Input: 200, Output: 50}
			return reply
		}), agents.Price{Input: "1000", Output: "1000"})
		a.SessionCostBudget = "0.25"
		a.Mandates = []agents.Mandate{{Name: "suppliers", Tools: []string{"client.pay"}, Argument: "amount", Max: "1000", Period: agents.PeriodMonth}}
	})
	perdure(t, "run", clerk.name, `call pay {"to":"mill","amount":900}`, "--session", id).exits(3)
	eventually(t, "suppliers: 1000 of 1000 left", "approvals", "--agent", clerk.name)
	perdure(t, "approve", id, "approval-1-1-1", "--by", "=treasurer").exits(0)
	perdure(t, "result", id).exits(0).says("the budget ran out", "--raise")
	perdure(t, "resume", id, "--raise", "1,5").exits(2).says("1,5")
	require.Contains(t, perdure(t, "resume", id, "--raise", "1", "--json").exits(0).out, `"cost":{"amount":0.25,"currency":"USD"}`)

	require.Regexp(t, `(?s)^AGENT +REQUESTS.*\n`+clerk.name+` +2 +400 +0 +100 +\$0.5\ntotal `, perdure(t, "usage", "--agent", clerk.name, "--by", "Agent").exits(0).out)
	require.Contains(t, perdure(t, "usage", "--agent", clerk.name, "--csv").exits(0).out, ",2,400,0,0,100,0.5,0.5\r\n")
	require.Len(t, objects[agents.UsageRow](perdure(t, "usage", "--agent", clerk.name, "--by", "model", "--json").exits(0)), 1)
	require.Contains(t, perdure(t, "usage", id).exits(0).out, "$0.25")
	eventually(t, "$0.5", "sessions", "--agent", clerk.name)
	perdure(t, "usage", "--from", "31/01/2030").exits(2).says("--from")
	perdure(t, "usage", id, "--csv").exits(2)

	require.Regexp(t, `client.pay +ran +=treasurer +900 under suppliers`, perdure(t, "effects", "--agent", clerk.name).exits(0).out)
	require.Contains(t, perdure(t, "effects", "--agent", clerk.name, "--csv").exits(0).out, ",'=treasurer,")
	perdure(t, "effects", "--agent", clerk.name, "--in-doubt").exits(0).says("No call matches")
}
