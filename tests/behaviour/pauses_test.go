package behaviour_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// failing has the provider give a reply in place of Puppet's while there is one, to requests that are at least so long.
func failing(reply *atomic.Pointer[agentstest.Reply], messages int) func(*fixture) {
	return scripted(func(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
		if r := reply.Load(); r != nil && len(req.Messages) >= messages {
			return *r
		}
		return rig.Puppet(ctx, req)
	})
}

func down(reply agentstest.Reply) *atomic.Pointer[agentstest.Reply] {
	var p atomic.Pointer[agentstest.Reply]
	p.Store(&reply)
	return &p
}

// Rules: X3, T15, S15, U1, D5.
func TestAnOutageIsWaitedOutThroughRestartsAndCanBeSteered(t *testing.T) {
	outage := down(agentstest.Reply{Status: 503})
	f := setUp(t, failing(outage, 1), func(f *fixture) { f.tuning.RollOverEvents = 25 })
	session := f.start()
	turn := f.begin(session, "hello")
	pause := rig.Only[*agents.WaitStarted](f.readUntil(turn.Events(f.ctx, nil), has[*agents.WaitStarted](1)))[0].Wait
	require.True(t, pause.Kind == agents.WaitPause && pause.Key == agents.PauseModel && pause.Error.Details.Status == 503, "%+v", pause)
	require.Equal(t, pause.Since.AddDate(0, 0, 1), pause.Until)
	f.eventually("it is listed as paused", func() bool {
		return len(f.runs(session, "WorkflowType = 'PerdureSession' AND PerdureStatus = 'paused'")) > 0
	})
	require.Empty(t, f.inbox(0))

	f.worker.Close()
	f.startWorker()
	f.eventually("it has outlasted five attempts", func() bool { return len(f.server.Requests()) > 5 })
	record, err := turn.Get(f.ctx)
	require.NoError(t, err)
	require.Equal(t, []agents.Wait{pause}, rig.As[*agents.Running](t, record).Waits, "the attempts add nothing to the journal, in any segment")
	require.NotEmpty(t, f.history(signals.TurnWorkflowID(session.ID(), 1, 2)))

	require.NoError(t, turn.Steer(f.ctx, agents.Text("and this"), nil))
	outage.Store(nil)
	require.Equal(t, "echo: and this", f.result(turn).Info().Text)
	require.Equal(t, []string{"user: hello", "user: and this"}, f.lastRequest())
}

// Rules: X3, T6, G8.
func TestASubagentsPauseShowsAtTheRootAndCanBeInterrupted(t *testing.T) {
	f := setUp(t, delegating, scripted(func(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
		if req.Instructions == "Help." {
			return agentstest.Reply{Status: 429}
		}
		return rig.Puppet(ctx, req)
	}))
	session := f.start()
	turn := f.begin(session, rig.Spawn("helper", "hello"))
	pause := rig.Only[*agents.WaitStarted](f.readUntil(turn.Events(f.ctx, nil), has[*agents.WaitStarted](1)))[0].Wait
	require.Equal(t, f.subagents(session, 1)[0].ID(), pause.SessionID)
	require.NoError(t, turn.Interrupt(f.ctx, nil))
	require.Empty(t, rig.As[*agents.Interrupted](t, f.result(turn)).Doubts)
}

// Rules: D11.
func TestEachAttemptsUsageIsKeptWithItsModel(t *testing.T) {
	f := setUp(t, delegating, func(f *fixture) { f.agent.Model = &flaky{} })
	session := f.start()
	record := f.complete(session, rig.Spawn("helper", "hello"))
	var attempts []string
	var sum agents.Usage
	for _, a := range rig.Collect(t, session.Attempts(f.ctx)) {
		attempts, sum = append(attempts, strings.TrimSpace(a.Model+" "+string(a.Error))), sum.Add(a.Usage)
		require.False(t, a.At.IsZero())
	}
	require.Equal(t, []string{"asked completion_failed", "answered", "answered", "answered"}, attempts)
	require.Equal(t, agents.Usage{Input: 37, Cached: 12, CacheWritten: 10}, sum)
	require.Equal(t, sum, record.Usage)
	require.Equal(t, []agents.ModelUsage{
		{Provider: "p", Model: "asked", Usage: agents.Usage{Input: 7, CacheWritten: 7}},
		{Provider: "p", Model: "answered", Usage: agents.Usage{Input: 30, Cached: 12, CacheWritten: 3}},
	}, record.Models)
}

// flaky is Puppet, but breaks off its first reply.
type flaky struct{ asked atomic.Int32 }

func (*flaky) Describe(string) agents.ModelInfo {
	return agents.ModelInfo{Provider: "p", Name: "asked"}
}

func (m *flaky) Complete(ctx context.Context, req *agents.ModelRequest, _ func(string)) (*agents.ModelReply, error) {
	if m.asked.Add(1) == 1 {
		return nil, &agents.ModelError{Failure: agents.Failure{Code: agents.CodeCompletionFailed, Retryable: true}, Begun: true, Usage: agents.Usage{Input: 7, CacheWritten: 7}}
	}
	reply := rig.Puppet(ctx, req)
	return &agents.ModelReply{Text: reply.Text, ToolCalls: reply.ToolCalls, Model: "answered", Usage: agents.Usage{Input: 10, Cached: 4, CacheWritten: 1}}, nil
}

// Rules: X2, D2, U3, U5.
func TestAFailedTurnIsResumedWithNoMessageAndNoToolRunAgain(t *testing.T) {
	fault := down(agentstest.Reply{Chunks: []string{"half a"}, ErrorCode: "insufficient_quota"})
	f := setUp(t, failing(fault, 2), func(f *fixture) { f.agent.ContextTurns = 1 })
	session := f.start()
	_, err := session.Resume(f.ctx, nil)
	require.ErrorIs(t, err, agents.ErrTurnNotFound)
	failed := rig.As[*agents.Failed](t, f.run(session, "call pay"))

	f.signal(session, signals.ResumeSignal, "")
	f.readUntil(session.Events(f.ctx, nil), has[*agents.TurnEnded](2))
	rig.As[*agents.Failed](t, f.result(session.Turn("turn-2")))
	fault.Store(nil)
	for _, turn := range together(f, 3, func(int) (*starter.Turn, error) { return session.Turn("turn-2").Resume(f.ctx, nil) }) {
		require.Equal(t, "turn-3", turn.ID())
		require.Equal(t, "saw: paid", rig.As[*agents.Completed](t, f.result(turn)).Text)
	}
	require.Equal(t, []string{"user: call pay", "assistant: ", "tool: paid"}, f.lastRequest())
	require.Equal(t, []string{"call pay"}, f.told(session))
	require.Equal(t, failed, f.result(session.Turn("turn-1")))
	require.EqualValues(t, 1, f.paid.Load())
	_, err = session.Resume(f.ctx, nil)
	require.ErrorIs(t, err, agents.ErrNotResumable)
}

// Rules: K8, X2.
func TestAResumedTurnShowsAHookThatFailedItsMessageAgain(t *testing.T) {
	var mended atomic.Bool
	f := setUp(t, func(f *fixture) {
		f.agent.Guardrails = []agents.Hook{{Name: "mask", PreAgentTurn: func(_ context.Context, m *agents.HookedMessage) (*agents.Verdict, error) {
			if m.Content = agents.Text("masked").Content; !mended.Load() {
				return nil, errors.New("the classifier is down")
			}
			return nil, nil
		}}}
	})
	session := f.start()
	rig.As[*agents.Failed](t, f.run(session, "card 4111"))
	for _, want := range []string{"", "echo: masked"} {
		turn, err := session.Resume(f.ctx, nil)
		require.NoError(t, err)
		require.Equal(t, want, f.result(turn).Info().Text)
		mended.Store(true)
	}
	f.complete(f.forkOf(session), "hello")
	require.Equal(t, "user: masked", f.lastRequest()[0], "a fork has the message as the hook left it at last")
}

// Rules: U5, S8.
func TestFailedTurnsAreListedByAgentAndCode(t *testing.T) {
	f := setUp(t, scripted(func(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
		if status, ok := map[string]int{"unpaid": 402, "unknown": 401}[agents.JoinText(last(req.Messages).Content)]; ok {
			return agentstest.Reply{Status: status}
		}
		return rig.Puppet(ctx, req)
	}))
	unpaid, unknown, mended := f.start(), f.start(), f.start()
	f.run(unpaid, "unpaid")
	f.run(unknown, "unknown")
	f.run(mended, "unpaid")
	f.complete(mended, "hello")
	list := func(code agents.Code) []*agents.Failed {
		return rig.Collect(t, f.client.ListFailed(f.ctx, &starter.FailedOptions{Agent: f.agent.Name, Code: code}))
	}
	f.eventually("both are listed", func() bool { return len(list("")) == 2 })
	billing := list(agents.CodeCompletionBillingDenied)
	require.True(t, len(billing) == 1 && billing[0].SessionID == unpaid.ID(), "%+v", billing)
	for _, info := range rig.Collect(t, f.client.ListSessions(f.ctx, &starter.ListOptions{Agent: f.agent.Name})) {
		require.Contains(t, []agents.SessionStatus{agents.SessionWaiting, agents.SessionRunning}, info.Status)
	}
}
