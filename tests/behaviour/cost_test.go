package behaviour_test

import (
	"context"
	"encoding/json"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/models/chat"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// A reply of these tokens costs a quarter at this price: 0.1 for the input, 0.03 for the cached and 0.12 for the output.
var (
	quarterUsage = agents.Usage{Input: 400, Cached: 300, Output: 60}
	listPrice    = agents.Price{Input: "1000", Cached: "100", Output: "2000"}
)

func counting(f *fixture) {
	script := f.script
	f.script = func(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
		reply := script(ctx, req)
		reply.Usage = quarterUsage
		return reply
	}
}

func priced(f *fixture) {
	counting(f)
	f.agent.Model = agents.WithPrice(f.agent.Model, listPrice)
}

func dollars(amount agents.Decimal) agents.Cost { return agents.Cost{Amount: amount, Currency: "USD"} }

func (f *fixture) usageBy(by ...starter.Grouping) *starter.UsageReport {
	f.Helper()
	report, err := f.client.Usage(f.ctx, &starter.UsageOptions{Span: starter.Span{Agent: f.agent.Name}, By: by})
	require.NoError(f, err)
	return report
}

func TestCostIsExactAndCountsTheCacheAndSubagents(t *testing.T) {
	f := setUp(t, delegating, priced)
	ada, err := f.client.StartSession(f.ctx, f.agent.Name, &starter.SessionOptions{Owner: "ada"})
	require.NoError(t, err)
	bo := f.startFor("bo")
	require.Equal(t, dollars("0.25"), f.complete(ada, "hello").Cost)
	delegated := f.complete(ada, rig.Spawn("helper", "hello"))
	require.Equal(t, dollars("0.75"), delegated.Cost)
	require.Equal(t, dollars("1"), f.info(ada).Cost)
	f.complete(bo, "hello")

	costs := func() map[string]agents.Cost {
		byOwner := map[string]agents.Cost{}
		for _, row := range f.usageBy(starter.ByOwner).Rows {
			byOwner[row.Owner] = row.Cost
		}
		return byOwner
	}
	require.Equal(t, map[string]agents.Cost{"ada": dollars("1"), "bo": dollars("0.25")}, costs())
	require.Equal(t, dollars("1.25"), f.usageBy().Total.Cost)
	require.Equal(t, 5, f.usageBy().Total.Requests)

	f.forkOf(bo)
	f.complete(f.startFor("Ada"), "hello")
	require.NoError(t, ada.Erase(f.ctx))
	require.Equal(t, map[string]agents.Cost{agents.ErasedOwner: dollars("1"), "Ada": dollars("0.25"), "bo": dollars("0.25")}, costs())
	hers, err := f.client.Usage(f.ctx, &starter.UsageOptions{Span: starter.Span{Agent: f.agent.Name, Owner: "ada"}})
	require.NoError(t, err)
	require.Equal(t, dollars("0.25"), hers.Total.Cost)

	later, err := f.client.Usage(f.ctx, &starter.UsageOptions{Span: starter.Span{Agent: f.agent.Name, From: time.Now().Add(time.Minute)}})
	require.NoError(t, err)
	require.Empty(t, later.Rows)
	_, err = f.client.Usage(f.ctx, &starter.UsageOptions{By: []starter.Grouping{"week"}})
	require.ErrorIs(t, err, agents.ErrInvalidArgument)
}

func TestACostThatIsNotKnownIsNeverZero(t *testing.T) {
	f := setUp(t, counting)
	session := f.start()
	record := f.complete(session, "hello")
	require.Equal(t, "unknown", record.Cost.String())
	encoded, err := json.Marshal(record)
	require.NoError(t, err)
	require.Contains(t, string(encoded), `"cost":{"amount":null`)

	f.redeploy(func(f *fixture) { f.agent.Model = agents.WithPrice(f.agent.Model, listPrice) })
	require.Equal(t, "$0.25", f.complete(session, "hello").Cost.String())
	require.Equal(t, "over $0.25", f.info(session).Cost.String())
	require.Equal(t, "over $0.25", f.usageBy().Total.Cost.String())
}

func TestAReplyThatBrokeOffUncountedHasAnUnknownCostAndStopsNoTurn(t *testing.T) {
	var attempts atomic.Int32
	f := setUp(t, scripted(func(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
		if attempts.Add(1) == 1 {
			return agentstest.Reply{Chunks: []string{"half", " a"}, Cut: true}
		}
		return rig.Puppet(ctx, req)
	}), priced, func(f *fixture) { f.agent.TurnCostBudget = "10" })
	record := f.complete(f.start(), "call pay")
	require.Equal(t, "saw: paid", record.Text)
	require.Equal(t, "over $0.5", record.Cost.String())
}

func TestABudgetThatCannotBeKeptStopsTheTurn(t *testing.T) {
	f := setUp(t, func(f *fixture) {
		f.agent.Model, f.agent.TurnCostBudget = agents.WithPrice(f.agent.Model, listPrice), "10"
	})
	require.Equal(t, agents.StopBudgetLimit, f.complete(f.start(), "call pay").StopReason, "Puppet gives no count with a call")
}

func TestASpentBudgetIsRaisedAndResumedWithNoToolRunAgain(t *testing.T) {
	f := setUp(t, priced, func(f *fixture) { f.agent.SessionCostBudget = "0.25" })
	session := f.start()
	require.Equal(t, agents.StopBudgetLimit, f.complete(session, "call pay").StopReason)

	resume := func(raise agents.Decimal) *agents.Completed {
		turn, err := session.Resume(f.ctx, &starter.ResumeOptions{Raise: raise})
		require.NoError(t, err)
		return rig.As[*agents.Completed](t, f.result(turn))
	}
	require.Equal(t, agents.StopBudgetLimit, resume("").StopReason)
	_, err := session.Resume(f.ctx, &starter.ResumeOptions{Raise: "-1"})
	require.ErrorIs(t, err, agents.ErrInvalidArgument)
	require.Equal(t, "saw: paid", resume("0.5").Text)
	require.EqualValues(t, 1, f.paid.Load())

	require.Empty(t, f.complete(session, "hello").StopReason)
	require.Equal(t, agents.StopBudgetLimit, f.complete(session, "hello").StopReason)
	require.Equal(t, dollars("0.75"), f.info(session).Cost)
}

func TestATurnsBudgetInMoneyBindsItsSubagents(t *testing.T) {
	f := setUp(t, delegating, priced, func(f *fixture) { f.agent.TurnCostBudget = "0.5" })
	record := f.complete(f.start(), rig.Spawn("helper", "call pay"))
	require.Equal(t, agents.StopBudgetLimit, record.StopReason)
	require.Equal(t, dollars("0.5"), record.Cost)
}

// limited gives the model a name of its own, since a limit goes by that.
func limited(limit agents.ModelLimit) func(*fixture) {
	return func(f *fixture) {
		f.whyHere = "two workers host it"
		f.agent.Model = agents.WithLimit(chat.New(f.agent.Name, &chat.Options{BaseURL: f.server.URL()}), limit)
	}
}

func TestALimitOnCallsAtOnceHoldsAcrossWorkers(t *testing.T) {
	var running, most atomic.Int32
	f := setUp(t, limited(agents.ModelLimit{Concurrent: 2}), scripted(func(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
		for now := running.Add(1); now > most.Load(); {
			most.CompareAndSwap(most.Load(), now)
		}
		defer running.Add(-1)
		time.Sleep(300 * time.Millisecond)
		return rig.Puppet(ctx, req)
	}))
	f.connect(starter.Timeouts{}, f.agent)
	var turns []*starter.Turn
	for range 8 {
		turns = append(turns, f.begin(f.start(), "call pay"))
	}
	for _, turn := range turns {
		require.Equal(t, "saw: paid", rig.As[*agents.Completed](t, f.result(turn)).Text)
	}
	require.LessOrEqual(t, most.Load(), int32(2))
}

func TestOneOwnersFloodDoesNotStarveAnother(t *testing.T) {
	open := make(chan struct{})
	f := setUp(t, limited(agents.ModelLimit{Concurrent: 1}), scripted(func(context.Context, *agents.ModelRequest) agentstest.Reply {
		return agentstest.Reply{Text: "done", Wait: open}
	}))
	turns := []*starter.Turn{f.begin(f.startFor("flood"), "flood")}
	f.eventually("the first has the place", func() bool { return len(f.server.Requests()) == 1 })
	for _, owner := range []string{"flood", "flood", "flood", "flood", "flood", "quiet"} {
		turns = append(turns, f.begin(f.startFor(owner), owner))
	}
	for _, turn := range turns[1:] {
		waits := rig.Only[*agents.WaitStarted](f.readUntil(turn.Events(f.ctx, nil), has[*agents.WaitStarted](1)))
		require.Equal(t, agents.PauseLimit, waits[0].Wait.Key)
	}
	close(open)
	for _, turn := range turns {
		rig.As[*agents.Completed](t, f.result(turn))
	}
	served := f.server.Requests()
	require.Len(t, served, len(turns))
	require.LessOrEqual(t, slices.IndexFunc(served, func(r *agents.ModelRequest) bool { return agents.JoinText(last(r.Messages).Content) == "quiet" }), 2)
}
