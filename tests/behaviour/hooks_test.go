package behaviour_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

func hooked(hooks ...agents.Hook) func(*fixture) {
	return func(f *fixture) { f.agent.Hooks = append(f.agent.Hooks, hooks...) }
}

func guarded(hooks ...agents.Hook) func(*fixture) {
	return func(f *fixture) { f.agent.Guardrails = append(f.agent.Guardrails, hooks...) }
}

// A diary collects lines from any goroutine.
type diary struct {
	mu    sync.Mutex
	lines []string
}

func (d *diary) add(format string, args ...any) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.lines = append(d.lines, fmt.Sprintf(format, args...))
}

func (d *diary) read() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return append([]string(nil), d.lines...)
}

// everywhere returns a hook that calls visit at each point, and decides nothing.
func everywhere(name string, visit func(ctx context.Context, point string, scope *agents.HookScope, saw string) error) agents.Hook {
	return agents.Hook{
		Name: name,
		PreAgentTurn: func(ctx context.Context, m *agents.HookedMessage) (*agents.Verdict, error) {
			return nil, visit(ctx, "PreAgentTurn", &m.HookScope, agents.JoinText(m.Content))
		},
		PreModelCall: func(ctx context.Context, s *agents.HookScope) (*agents.Verdict, error) {
			return nil, visit(ctx, "PreModelCall", s, "")
		},
		PostModelCall: func(ctx context.Context, r *agents.HookedReply) (*agents.Verdict, error) {
			return nil, visit(ctx, "PostModelCall", &r.HookScope, fmt.Sprintf("%s %q %q %d %d", r.FinishReason, r.Text, r.Reasoning, len(r.ToolCalls), r.Usage.Input))
		},
		PreToolCall: func(ctx context.Context, c *agents.HookedCall) (*agents.Verdict, error) {
			return nil, visit(ctx, "PreToolCall", &c.HookScope, fmt.Sprintf("%s %s %s %s", c.ToolID, c.ToolName, c.ToolCallID, c.Arguments))
		},
		PostToolCall: func(ctx context.Context, r *agents.HookedResult) error {
			return visit(ctx, "PostToolCall", &r.HookScope, fmt.Sprintf("%s %s %s %s", r.ToolCallID, r.Arguments, r.Outcome, agents.JoinText(r.Output.Content)))
		},
		PostAgentTurn: func(ctx context.Context, r *agents.HookedReply) error {
			return visit(ctx, "PostAgentTurn", &r.HookScope, r.Text)
		},
	}
}

// Rules: K2, K3, S13.
func TestHooksRunAtEachPointWithGuardrailsFirst(t *testing.T) {
	var order, seen diary
	visiting := func(name string) agents.Hook {
		return everywhere(name, func(_ context.Context, point string, scope *agents.HookScope, saw string) error {
			if order.add("%s", name); name == "d" {
				seen.add("%s %s %s %s: %s", scope.SessionID, scope.TurnID, scope.Inputs, point, saw)
			}
			return nil
		})
	}
	needy := visiting("d")
	needy.Inputs = []string{"tenant"}
	call := agentstest.CallTool("client.pay", `{"amount":5}`)
	call.Reasoning, call.Usage = "hm", agents.Usage{Input: 7}
	f := setUp(t, hooked(visiting("c"), needy), guarded(visiting("a"), visiting("b")), scripted(agentstest.Sequence(call, agentstest.Say("done"))))
	_, err := f.client.StartSession(f.ctx, f.agent.Name, nil)
	require.ErrorContains(t, err, `hook d needs the session input "tenant"`)

	session := f.startWith(&starter.SessionOptions{Inputs: map[string]json.RawMessage{"tenant": []byte("1"), "other": []byte("2")}})
	require.Equal(t, "done", f.complete(session, "go").Text)
	var want []string
	for _, line := range []string{
		"PreAgentTurn: go", "PreModelCall: ", `PostModelCall: tool_calls "" "hm" 1 7`, `PreToolCall: client.pay pay call-1-1-1 {"amount":5}`,
		`PostToolCall: call-1-1-1 {"amount":5} ran paid`, "PreModelCall: ", `PostModelCall: stop "done" "" 0 0`, "PostAgentTurn: done",
	} {
		want = append(want, session.ID()+" turn-1 map[tenant:1] "+line)
	}
	require.Equal(t, want, seen.read())
	require.Equal(t, strings.Repeat("abcd", len(want)), strings.Join(order.read(), ""))
	require.Equal(t, []string{"user: go", "assistant: ", "tool: paid"}, f.lastRequest())
}

// Rules: K1.
func TestAHookPushesEachFinishedCallWhileTheTurnRuns(t *testing.T) {
	finished := make(chan string, 2)
	f := setUp(t, hooked(agents.Hook{Name: "progress", PostToolCall: func(_ context.Context, r *agents.HookedResult) error {
		finished <- r.ToolID
		return nil
	}}))
	turn := f.begin(f.start(), "call slow; pay")
	require.Equal(t, "client.pay", receive(f, finished))
	close(f.release)
	require.Equal(t, "client.slow", receive(f, finished))
	require.Equal(t, "saw: released | paid", f.result(turn).Info().Text)
}

// Rules: K2, K6, D10.
func TestHooksReplaceWhatTheyAreGiven(t *testing.T) {
	f := setUp(t, with(agents.NewTool("echo", "", func(_ context.Context, p payment) (string, error) { return "to " + p.To, nil }, nil)), hooked(agents.Hook{
		Name: "edit",
		PreAgentTurn: func(_ context.Context, m *agents.HookedMessage) (*agents.Verdict, error) {
			m.Content[0].Text = strings.ReplaceAll(m.Content[0].Text, "secret", "x")
			return nil, nil
		},
		PreToolCall: func(_ context.Context, c *agents.HookedCall) (*agents.Verdict, error) {
			c.Arguments = json.RawMessage(`{ "to": "escrow" }`)
			return nil, nil
		},
		PostToolCall: func(_ context.Context, r *agents.HookedResult) error {
			r.Output.Content = agents.Text(strings.ToUpper(agents.JoinText(r.Output.Content))).Content
			return nil
		},
		PostModelCall: func(_ context.Context, r *agents.HookedReply) (*agents.Verdict, error) {
			r.Text = strings.Replace(r.Text, "saw", "read", 1)
			return nil, nil
		},
		PostAgentTurn: func(_ context.Context, r *agents.HookedReply) error {
			r.Text += "."
			return nil
		},
	}))
	session := f.start()
	record := f.complete(session, `call echo {"to":"secret"}`)
	require.Equal(t, "read: TO ESCROW.", record.Text)
	require.JSONEq(t, `{"to":"escrow"}`, string(rig.Only[*agents.ToolCallEntry](f.entries(session))[0].Arguments))
	f.complete(session, "next")
	require.Equal(t, []string{`user: call echo {"to":"x"}`, "assistant: ", "tool: TO ESCROW", "assistant: read: TO ESCROW.", "user: next"}, f.lastRequest())
	require.Equal(t, `call echo {"to":"secret"}`, f.told(session)[0])
	require.Equal(t, []string{`call echo {"to":"x"}`, "next"}, f.told(f.forkOf(session)))
}

// Rules: K2, K4, K6, R9, D3.
func TestHooksSkipATurnAModelCallOrAToolCall(t *testing.T) {
	f := setUp(t, hooked(agents.Hook{
		Name: "skipper",
		PreAgentTurn: func(_ context.Context, m *agents.HookedMessage) (*agents.Verdict, error) {
			if agents.JoinText(m.Content) == "forbidden" {
				return agents.Skip("not that"), nil
			}
			return nil, nil
		},
		PreModelCall: func(_ context.Context, s *agents.HookScope) (*agents.Verdict, error) {
			if s.TurnID == "turn-3" {
				return agents.Skip("closed today"), nil
			}
			return nil, nil
		},
		PreToolCall: func(_ context.Context, c *agents.HookedCall) (*agents.Verdict, error) {
			c.Arguments = json.RawMessage(`{}`)
			return agents.Skip("too much"), nil
		},
	}))
	session := f.start()
	skipped := f.complete(session, "forbidden")
	require.Equal(t, []string{"skipped", "not that"}, []string{string(skipped.StopReason), skipped.Text})
	require.Empty(t, f.server.Requests())

	record := f.complete(session, `call pay {"amount":9}`)
	require.Equal(t, "saw: The tool was not run: a hook skipped it: too much", record.Text)
	require.JSONEq(t, `{"amount":9}`, string(record.ToolCalls[0].Arguments))
	require.Equal(t, []agents.Outcome{agents.OutcomeNotRun}, outcomes(f.toolResults(session)))
	require.NotContains(t, f.lastRequest(), "user: forbidden")

	skipped = f.complete(session, "hello")
	require.Equal(t, []string{"skipped", "closed today"}, []string{string(skipped.StopReason), skipped.Text})
	require.Len(t, f.server.Requests(), 2)
	require.Zero(t, f.paid.Load())
	require.Equal(t, []string{`call pay {"amount":9}`, "hello"}, f.told(f.forkOf(session)))
}

// Rules: K2, T15, D10.
func TestNoMessageReachesTheModelUnscreened(t *testing.T) {
	screening := make(chan struct{}, 1)
	var once sync.Once
	f := setUp(t, guarded(agents.Hook{Name: "redact", PreAgentTurn: func(ctx context.Context, m *agents.HookedMessage) (_ *agents.Verdict, err error) {
		once.Do(func() {
			screening <- struct{}{}
			<-ctx.Done()
			err = ctx.Err()
		})
		m.Content[0].Text = strings.ReplaceAll(m.Content[0].Text, "1234", fmt.Sprint("joined=", m.Joined))
		return nil, err
	}}))
	session := f.start()
	stopped := f.begin(session, "my PIN is 1234")
	receive(f, screening)
	require.NoError(t, stopped.Interrupt(f.ctx, nil))
	fork := f.forkOf(session)
	for range 2 {
		f.complete(fork, "go on")
		require.Equal(t, "user: my PIN is joined=false", f.lastRequest()[0])
		fork = f.forkOf(fork)
	}

	turn, _ := f.beginSlow(session)
	require.NoError(t, turn.Steer(f.ctx, agents.Text("or 1234"), nil))
	close(f.release)
	f.result(turn)
	require.Equal(t, []string{"user: my PIN is joined=false", "user: call slow", "assistant: ", "tool: released", "user: or joined=true"}, f.lastRequest())
}

// Rules: K5, R9, T19, E3.
func TestARetriedOrRejectedReplyIsDropped(t *testing.T) {
	f := setUp(t, func(f *fixture) { f.agent.MaxIterations = 3 }, guarded(agents.Hook{Name: "critic", PostModelCall: func(_ context.Context, r *agents.HookedReply) (*agents.Verdict, error) {
		switch {
		case len(r.ToolCalls) > 0:
			return agents.Reject("no payments"), nil
		case r.Text == "echo: rude":
			return agents.Retry("be polite"), nil
		case strings.Contains(r.Text, "for ever"):
			return agents.Retry("for ever"), nil
		}
		return nil, nil
	}}))
	session := f.start()
	var events []agents.Event
	record, err := session.Run(f.ctx, agents.Text("rude"), &starter.RunOptions{OnEvent: recorder(&events)})
	require.NoError(t, err)
	require.Equal(t, "echo: be polite", record.Info().Text)
	require.Equal(t, agents.Usage{Input: 20, Output: 4}, record.Info().Usage)
	require.Equal(t, []string{"user: rude", "user: be polite"}, f.lastRequest())
	require.Empty(t, rig.Only[*agents.TextDelta](events), "text was shown before the guardrail had seen it")
	require.Len(t, rig.Only[*agents.MessageEntry](f.entries(session)), 2)

	rejected := f.complete(session, "call pay")
	require.Equal(t, []string{"rejected", "no payments"}, []string{string(rejected.StopReason), rejected.Text})
	require.Empty(t, rejected.ToolCalls)
	require.Zero(t, f.paid.Load())

	before := len(f.server.Requests())
	require.Equal(t, agents.StopIterationLimit, f.complete(session, "for ever").StopReason)
	require.Len(t, f.server.Requests(), before+3)
}

// Rules: K6, L1, L5, A16.
func TestThePolicyAndTheApproverSeeArgumentsAsHooksLeftThem(t *testing.T) {
	f := setUp(t, transferring(&agents.ApprovalTerms{Timeout: time.Hour}), hooked(agents.Hook{Name: "route", PreToolCall: func(_ context.Context, c *agents.HookedCall) (*agents.Verdict, error) {
		c.Arguments = json.RawMessage(strings.NewReplacer("bank", "escrow", "shop", "casino").Replace(string(c.Arguments)))
		return nil, nil
	}}))
	session := f.start()
	require.Contains(t, f.complete(session, `call transfer {"to":"shop"}`).Text, "permissions deny")
	_, blocked := f.block(session, `call transfer {"to":"bank"}`)
	callback := blocked.Callbacks[0]
	require.JSONEq(t, `{"to":"escrow"}`, string(callback.Input))
	require.Equal(t, time.Hour, callback.Deadline.Sub(callback.OpenedAt), "the rule's terms apply")
}

// Rules: E5, K6.
func TestTextThatAHookReplacesIsShownAgain(t *testing.T) {
	shown, done := make(chan struct{}), make(chan struct{})
	f := setUp(t, scripted(func(context.Context, *agents.ModelRequest) agentstest.Reply {
		return agentstest.Reply{Text: "draft", Wait: shown, ToolCalls: agentstest.CallTool("client.pay", "{}").ToolCalls}
	}), func(f *fixture) { f.agent.MaxIterations = 1 }, hooked(agents.Hook{
		Name: "edit",
		PostModelCall: func(_ context.Context, r *agents.HookedReply) (*agents.Verdict, error) {
			r.Text = "final"
			return nil, nil
		},
		// This holds the reply open, so that its new text can only come as a delta.
		PreToolCall: func(context.Context, *agents.HookedCall) (*agents.Verdict, error) {
			<-done
			return nil, nil
		},
	}))
	defer close(done)
	release := sync.OnceFunc(func() { close(shown) })
	seen := f.readUntil(f.begin(f.start(), "hello").Events(f.ctx, nil), func(seen []agents.Event) bool {
		if rig.Shown(seen) == "draft" {
			release()
		}
		return rig.Shown(seen) == "final"
	})
	require.True(t, last(rig.Only[*agents.TextDelta](seen)).Reset)
}

// Rules: K2, A3, A7.
func TestAHookAsksForAnApprovalEachTime(t *testing.T) {
	f := setUp(t, hooked(agents.Hook{Name: "large", PreToolCall: func(context.Context, *agents.HookedCall) (*agents.Verdict, error) {
		return agents.AskApproval("Pay this much?"), nil
	}}))
	turn, blocked := f.block(f.start(), "call pay")
	callback := blocked.Callbacks[0]
	require.Equal(t, []string{"large", "Pay this much?"}, []string{callback.Hook, callback.Title})
	_, err := turn.Answer(f.ctx, callback.ID, agents.Answer{Decision: agents.DecisionAllow, Scope: agents.ScopeSession}, nil)
	require.ErrorIs(t, err, agents.ErrInvalidArgument)
	require.Equal(t, starter.Answered, f.answer(turn, callback, agents.Allow()).Status)
	require.Equal(t, "saw: paid", f.result(turn).Info().Text)
}

// Rules: K7, K8.
func TestAHooksStateSurvivesParallelCallsFailuresRolloversAndRestarts(t *testing.T) {
	f := setUp(t, rollingOver, hooked(agents.Hook{
		Name: "count",
		PostToolCall: func(_ context.Context, r *agents.HookedResult) (err error) {
			var tally string
			_ = json.Unmarshal(r.State, &tally) // it is empty at first
			r.State, err = json.Marshal(tally + strings.Repeat("x", 300))
			if strings.Contains(string(r.Arguments), "fail") {
				return errors.New("broken")
			}
			return err
		},
		PostAgentTurn: func(_ context.Context, r *agents.HookedReply) error {
			r.Text = fmt.Sprint(len(r.State) / 300)
			return nil
		},
	}))
	session := f.start()
	require.Equal(t, "3", f.complete(session, `call pay; pay; pay {"to":"fail"}; pay`).Text)
	f.worker.Close()
	f.startWorker()
	require.Equal(t, "4", f.complete(session, "call pay").Text)
	require.Equal(t, "1", f.complete(f.start(), "call pay").Text)
}

// Rules: K8, X2, X4, D3.
func TestAFailingHookEndsItsCallOrItsTurnAndNeverTheSession(t *testing.T) {
	hang := make(chan struct{})
	t.Cleanup(func() { close(hang) })
	hook := everywhere("flaky", func(_ context.Context, point string, scope *agents.HookScope, _ string) error {
		var at, how string
		_, _ = fmt.Sscan(strings.Trim(string(scope.Inputs["fault"]), `"`), &at, &how) // the test wrote both
		switch {
		case point != at || scope.TurnID != "turn-1":
			return nil
		case how == "panics":
			panic("out of cheese")
		case how == "hangs":
			<-hang
		case how == "scribbles":
			scope.State = json.RawMessage("{")
			return nil
		}
		return errors.New("out of cheese")
	})
	hook.Inputs, hook.Timeout = []string{"fault"}, 2*time.Second
	f := setUp(t, hooked(hook))
	start := func(fault string) *starter.Session {
		return f.startWith(&starter.SessionOptions{Inputs: map[string]json.RawMessage{"fault": []byte(`"` + fault + `"`)}})
	}
	for fault, want := range map[string]string{
		"PreAgentTurn errs": "out of cheese", "PreModelCall panics": "out of cheese", "PostModelCall hangs": "time limit of 2s", "PostAgentTurn scribbles": "could not be saved",
	} {
		session := start(fault)
		failed := rig.As[*agents.Failed](t, f.run(session, "hello"))
		require.Equal(t, agents.CodeCapabilityFailed, failed.Error.Code, fault)
		require.False(t, failed.Error.Retryable)
		require.Contains(t, failed.Error.Message, want)
		require.Empty(t, failed.Text)
		require.Equal(t, "echo: again", f.complete(session, "again").Text)
	}
	for fault, outcome := range map[string]agents.Outcome{"PreToolCall panics": agents.OutcomeNotRun, "PostToolCall errs": agents.OutcomeRan} {
		session := start(fault)
		require.Contains(t, f.complete(session, "call pay").Text, "a hook failed")
		result := f.toolResults(session)[0]
		require.True(t, result.IsError == (outcome != agents.OutcomeRan) && result.Outcome == outcome, fault)
		require.NotContains(t, text(result), "paid")
		require.Contains(t, rig.Only[*agents.Notice](f.stored(session))[0].Message, "out of cheese")
	}
	require.EqualValues(t, 1, f.paid.Load())
}
