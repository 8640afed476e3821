package gateway_test

import (
	"context"
	"encoding/csv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// spending makes each reply cost a quarter, and lets pay move 100 in a month before it asks.
func spending(f *fixture) {
	f.script = func(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
		reply := rig.Puppet(ctx, req)
		reply.Usage = agents.Usage{Input: 200, Output: 50}
		return reply
	}
	f.agent.Model = agents.WithPrice(f.agent.Model, agents.Price{Input: "1000", Output: "1000"})
	f.agent.Mandates = []agents.Mandate{{Name: "suppliers", Tools: []string{"client.pay"}, Argument: "amount", Max: "100", Currency: "EUR", Period: agents.PeriodMonth, Decision: agents.DecisionAsk}}
}

func (f *fixture) pay(session *starter.Session, call string) {
	f.Helper()
	callback := f.block(session, call)
	f.treasurer.post(pathTo(callback)+"/answer", `{"decision":"allow"}`).is(200)
	rig.Collect(f, session.Turn(callback.TurnID).Events(f.ctx, nil))
}

func TestUsageAndEffectsOverHTTP(t *testing.T) {
	f := setUp(t, spending, func(f *fixture) { f.agent.SessionCostBudget = "1" })
	session := f.session("")
	f.pay(session, payFive)
	f.pay(session, `call pay {"amount":6,"to":"a;=1+1"}`)
	ours := "?agent=" + f.agent.Name

	require.Equal(t, agents.Decimal("1"), decode[starter.UsageReport](f.owner.get("/v1/usage"+ours).is(200)).Total.Cost.Amount)
	require.Empty(t, decode[starter.UsageReport](f.stranger.get("/v1/usage"+ours).is(200)).Rows)
	f.stranger.get("/v1/usage?owner="+f.owner.name).refused(403, "forbidden")
	f.owner.get("/v1/usage?from=yesterday").refused(400, "invalid_argument", "from")
	f.owner.get("/v1/usage.csv?by=week").refused(400, "invalid_argument", "week")

	effects, pages := all[agents.Effect](f.operator, "/v1/effects"+ours+"&limit=1")
	require.Len(t, effects, 2)
	require.Equal(t, 2, pages)
	rows, err := csv.NewReader(strings.NewReader(f.operator.get("/v1/effects.csv" + ours).is(200).body)).ReadAll()
	require.NoError(t, err)
	require.Len(t, rows, 3)
	require.Subset(t, rows[1], []string{"client.pay", "ran", f.treasurer.name, "suppliers", "6", "EUR", `{"amount":6,"to":"a;'=1+1"}`})

	require.Equal(t, agents.StopBudgetLimit, rig.As[*agents.Completed](t, f.run(session, "hello")).StopReason)
	resume := pathOf(session) + "/turns/latest/resume?wait=60s"
	f.owner.post(resume, `{"raise":5}`).refused(403, "forbidden", "operator")
	require.Equal(t, "echo: hello", record[*agents.Completed](f.operator.post(resume, `{"raise":0.25}`).is(200)).Text)
}

func TestTheConsoleShowsCostMandatesAndEffects(t *testing.T) {
	f := setUp(t, spending, onOwnRuntime, func(f *fixture) { f.agent.SessionCostBudget = "0.75" })
	session := f.session("Suppliers")
	f.pay(session, `call pay {"amount":70,"to":"<b>mill</b>"}`)
	callback := f.block(session, `call pay {"amount":50,"to":"printer"}`)
	b := f.browse()
	b.visit("#/approvals/" + session.ID() + "/" + callback.ID)
	b.signIn(f.operator)
	b.sees(".mandate", "has 30 of 100 EUR left")
	b.look("mandate")
	b.click(".approval .primary")
	b.sees(".approval", "Allowed")
	// That was the permissions' approval, which the owner could have given. The mandate's is another.
	var beyond agents.Callback
	f.eventually("the mandate asks", func() bool {
		opened := rig.Only[*agents.CallbackOpened](f.stored(session))
		beyond = opened[len(opened)-1].Callback
		return beyond.ID != callback.ID
	})
	b.goTo("#/approvals/" + session.ID() + "/" + beyond.ID)
	b.sees(".mandate", "To allow this goes beyond a mandate.")
	b.look("beyond")
	f.treasurer.post(pathTo(beyond)+"/answer", `{"decision":"allow"}`).is(200)

	b.goTo("#/sessions/" + session.ID())
	b.sees(".pane", "budget limit")
	b.click(".resume")
	b.write("dialog [name=raise]", "1.50")
	b.look("raise")
	b.click("dialog .primary")
	b.sees(".pane", "saw: paid printer")
	b.sees(".heading", "$1.00")
	b.look("cost")

	b.goTo("#/manage/usage")
	b.sees(".total", "$1.00")
	b.sees(".figures", f.agent.Name)
	b.look("usage")
	b.goTo("#/manage/effects")
	b.sees(".effect", "50 EUR beyond the mandate")
	b.sees(".pane", "Allowed by "+f.treasurer.name)
	b.click(".effect summary")
	b.look("effects")
	b.click("[name=in_doubt]")
	b.sees(".pane", "No call matches")
}
