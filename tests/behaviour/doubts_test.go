package behaviour_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// A bank pays every request that reaches it, and loses the answers to the first few.
type bank struct {
	*httptest.Server
	paid, toLose atomic.Int32
}

func newBank(t *testing.T, toLose int32) *bank {
	b := &bank{}
	b.toLose.Store(toLose)
	b.Server = httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		if b.paid.Add(1); b.toLose.Add(-1) >= 0 {
			panic(http.ErrAbortHandler)
		}
	}))
	t.Cleanup(b.Close)
	return b
}

// refund returns whatever its HTTP client did, as most tools do.
func (b *bank) refund(opts *agents.ToolOptions) func(*fixture) {
	return func(f *fixture) {
		f.whyHere = "its tool's errors must keep their types"
		with(agents.NewTool("refund", "", func(ctx context.Context, _ payment) (string, error) {
			request, _ := http.NewRequestWithContext(ctx, http.MethodPost, b.URL, strings.NewReader("{}"))
			response, err := b.Client().Do(request)
			if err != nil {
				return "", fmt.Errorf("the bank: %w", err)
			}
			return "refunded", response.Body.Close()
		}, opts))(f)
	}
}

// stubborn is Puppet, but repeats with another amount a refund whose outcome it is told is unknown.
func stubborn(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
	if told := last(req.Messages); told.ToolID == "client.refund" && strings.Contains(agents.JoinText(told.Content), "The outcome is unknown") {
		return agentstest.CallTool("client.refund", `{"amount":99}`)
	}
	return rig.Puppet(ctx, req)
}

func (f *fixture) inbox(n int) (open []agents.Callback) {
	f.Helper()
	f.eventually("the inbox has its callbacks", func() bool {
		var err error
		open, _, err = f.client.ListCallbacksPage(f.ctx, "", 100, &starter.ListOptions{Agent: f.agent.Name})
		require.NoError(f, err)
		return len(open) == n
	})
	for i := range open {
		open[i] = bare(open[i])
	}
	return open
}

// bare returns a callback as a record has it.
func bare(callback agents.Callback) agents.Callback {
	callback.Background, callback.Cursor = nil, ""
	return callback
}

// Rules: O9, D2, L3, L4, L7.
func TestALostAnswerHoldsTheRepeatUntilAPersonSettlesIt(t *testing.T) {
	for name, answer := range map[string]agents.Answer{"it happened": agents.Happened("Refund R-77."), "it did not": agents.DidNotHappen()} {
		t.Run(name, func(t *testing.T) {
			b, told := newBank(t, 1), make(chan agents.Notification, 4)
			f := setUp(t, b.refund(nil), scripted(stubborn), func(f *fixture) { f.agent.Notifiers = []agents.Notifier{mailbox(told)} })
			session := f.start()
			turn, blocked := f.block(session, `call refund {"amount":5}`)
			doubt := blocked.Callbacks[0]
			require.True(t, doubt.Kind == agents.CallbackDoubt && doubt.Tool.ID == "client.refund" && string(doubt.Input) == `{"amount":5}`, "%+v", doubt)
			require.Equal(t, []string{string(agents.WaitHold), doubt.ID}, []string{string(blocked.Waits[0].Kind), blocked.Waits[0].Key})
			require.Equal(t, doubt, f.inbox(1)[0])
			require.Equal(t, doubt, bare(receive(f, told).Callback))
			_, err := session.Answer(f.ctx, doubt.ID, agents.Allow(), nil)
			require.ErrorIs(t, err, agents.ErrInvalidArgument)
			require.EqualValues(t, 1, b.paid.Load())

			answer.By = "clerk"
			require.Equal(t, starter.Answered, f.answer(turn, doubt, answer).Status)
			record, audited := rig.As[*agents.Completed](t, f.result(turn)), rig.Collect(t, session.Audit(f.ctx))[0]
			require.Empty(t, record.Doubts)
			require.Equal(t, "clerk", last(audited.Steps).Answer.By)
			require.Equal(t, agents.NotifyResolved, receive(f, told).Kind)
			if *answer.Happened {
				require.Equal(t, []agents.Outcome{"unknown", "not_run"}, outcomes(f.toolResults(session)))
				require.Contains(t, text(last(f.toolResults(session))), "turned out to have happened")
				require.Contains(t, record.Text, "Refund R-77.")
				require.True(t, b.paid.Load() == 1 && audited.Outcome == agents.OutcomeRan)
			} else {
				require.Equal(t, []agents.Outcome{"unknown", "ran"}, outcomes(f.toolResults(session)))
				require.True(t, b.paid.Load() == 2 && audited.Outcome == agents.OutcomeNotRun)
			}
			require.Equal(t, starter.AlreadySettled, f.answer(turn, doubt, agents.DidNotHappen()).Status)
		})
	}
}

type mailbox chan agents.Notification

func (m mailbox) Notify(_ context.Context, n agents.Notification) error {
	m <- n
	return nil
}

// Rules: O9, U3, D5.
func TestADoubtOutlivesItsTurnAndItsRun(t *testing.T) {
	b := newBank(t, 1)
	f := setUp(t, b.refund(nil), func(f *fixture) { f.tuning.RollOverEvents = 30 })
	session := f.start()
	first := f.complete(session, "call refund")
	run := f.runID(session)
	for f.runID(session) == run {
		require.Equal(t, first.Doubts, f.complete(session, "call pay").Doubts, "another tool is not held")
	}
	require.Equal(t, first.Doubts, f.inbox(1))
	require.Equal(t, agents.SessionWaiting, rig.Collect(t, f.client.ListSessions(f.ctx, &starter.ListOptions{Agent: f.agent.Name, Status: agents.SessionWaiting}))[0].Status)
	turn, _ := f.block(session, `call refund {"to":"someone else"}`)
	require.NoError(t, turn.Interrupt(f.ctx, nil))

	f.signal(session, signals.AnswerSignal, `{"callback_id": "doubt-1-1-1", "happened": true, "result": {"content": [{"type": "text", "text": "R-77"}]}}`)
	f.inbox(0)
	require.Contains(t, f.complete(session, `call refund; refund {"amount":7}`).Text, "could repeat it. Call it again only for something else. | refunded")
	require.Equal(t, "saw: refunded", f.complete(session, "call refund").Text, "the user has asked for it, knowing so")
	require.Contains(t, strings.Join(f.lastRequest(), "\n"), "it did happen")
	require.Equal(t, first, f.result(session.Turn(first.TurnID)), "a record never changes")
	state, err := session.Callback(f.ctx, "doubt-1-1-1")
	require.NoError(t, err)
	require.Equal(t, "R-77", agents.JoinText(state.Answer.Result.Content))
}

// Rules: O9.
func TestARepeatThatWasDecidedBeforeTheDoubtWasSettledDoesNotRun(t *testing.T) {
	b, thinking, settled := newBank(t, 1), make(chan struct{}, 1), make(chan struct{})
	f := setUp(t, b.refund(nil), scripted(func(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
		reply := stubborn(ctx, req)
		if len(reply.ToolCalls) > 0 && len(req.Messages) > 1 {
			thinking <- struct{}{}
			reply.Wait = settled
		}
		return reply
	}))
	session := f.start()
	turn := f.begin(session, "call refund")
	receive(f, thinking)
	f.answer(turn, f.inbox(1)[0], agents.Happened("R-77"))
	close(settled)
	rig.As[*agents.Completed](t, f.result(turn))
	require.Equal(t, []agents.Outcome{"unknown", "not_run"}, outcomes(f.toolResults(session)))
	require.EqualValues(t, 1, b.paid.Load())
}

// Rules: O9.
func TestABusinessKeyNarrowsTheHold(t *testing.T) {
	b := newBank(t, 1)
	f := setUp(t, b.refund(&agents.ToolOptions{BusinessKey: []string{"to"}}))
	session := f.start()
	f.complete(session, `call refund {"to":"FR76 3000","amount":5}`)
	require.Equal(t, "saw: refunded", f.complete(session, `call refund {"to":"DE89 3704","amount":5}`).Text)
	for _, arguments := range []string{`{"to":"FR76 3000","amount":6}`, `{"to":"fr76-3000"}`, `{"amount":5}`} {
		turn, _ := f.block(session, "call refund "+arguments)
		require.NoError(t, turn.Interrupt(f.ctx, nil))
	}
	require.EqualValues(t, 2, b.paid.Load())
}

// Rules: O9, G8.
func TestADoubtHoldsCallsAnywhereInTheTree(t *testing.T) {
	refund, deep := "call refund", rig.Spawn("helper", rig.Spawn("helper", "call refund"))
	for name, c := range map[string][2]string{"from a grandchild to the root": {deep, refund}, "from the root to a grandchild": {refund, deep}} {
		t.Run(name, func(t *testing.T) {
			b := newBank(t, 1)
			f := setUp(t, b.refund(nil), delegating)
			session := f.start()
			doubt := f.complete(session, c[0]).Doubts[0]
			require.Equal(t, doubt, f.inbox(1)[0])
			turn, blocked := f.block(session, c[1])
			require.Equal(t, []agents.Callback{doubt}, blocked.Callbacks)
			f.answer(turn, doubt, agents.Happened("R-77"))
			require.Empty(t, rig.As[*agents.Completed](t, f.result(turn)).Doubts)
			require.EqualValues(t, 1, b.paid.Load())
			f.complete(session, c[1])
			require.EqualValues(t, 2, b.paid.Load())
		})
	}
	t.Run("within a subagent", func(t *testing.T) {
		b := newBank(t, 1)
		f := setUp(t, b.refund(nil), delegating, scripted(stubborn))
		turn, blocked := f.block(f.start(), rig.Spawn("helper", refund))
		f.answer(turn, blocked.Callbacks[0], agents.DidNotHappen())
		require.Empty(t, rig.As[*agents.Completed](t, f.result(turn)).Doubts)
		require.EqualValues(t, 2, b.paid.Load())
	})
}

// Rules: O9, D11, T18.
func TestASubagentThatIsCutOffLeavesItsTokensAndItsDoubt(t *testing.T) {
	for name, stop := range map[string]func(*fixture, *starter.Turn) error{
		"by an interrupt": func(f *fixture, turn *starter.Turn) error { return turn.Interrupt(f.ctx, nil) },
		"by the end of the root's workflow": func(f *fixture, turn *starter.Turn) error {
			return f.conn.Temporal().TerminateWorkflow(f.ctx, signals.TurnWorkflowID(turn.Session().ID(), 1, 1), "", "test")
		},
		"by the end of its own": func(f *fixture, turn *starter.Turn) error {
			return f.conn.Temporal().TerminateWorkflow(f.ctx, signals.SessionWorkflowID(f.subagents(turn.Session(), 1)[0].ID()), "", "test")
		},
	} {
		t.Run(name, func(t *testing.T) {
			entered := make(chan struct{})
			f := setUp(t, delegating, with(agents.NewTool("deaf", "", func(context.Context, none) (string, error) {
				close(entered)
				select {}
			}, nil)), scripted(func(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
				reply := rig.Puppet(ctx, req)
				if reply.Usage = (agents.Usage{Input: 1}); req.Instructions == "Help." {
					reply.Usage.Input = 1000
				}
				return reply
			}))
			turn := f.begin(f.start(), rig.Spawn("helper", "call deaf"))
			receive(f, entered)
			require.NoError(t, stop(f, turn))
			record := f.end(turn).Info()
			require.Equal(t, 1, record.Usage.Input/1000)
			require.Equal(t, record.Usage, record.Models[0].Usage)
			require.Equal(t, "client.deaf", record.Doubts[0].Tool.ID)
		})
	}
}

// Rules: O9, O10.
func TestAToolThatReturnsLateSettlesItsOwnDoubt(t *testing.T) {
	release := make(chan struct{})
	f := setUp(t, hostedHere("its tool must outlast its context"), scripted(stubborn), with(agents.NewTool("refund", "", func(context.Context, payment) (string, error) {
		<-release
		return "card 4111", nil
	}, &agents.ToolOptions{Timeout: 200 * time.Millisecond})), func(f *fixture) {
		askingToPay(f)
		f.agent.Approvals.Approvers = []string{"director"}
		f.agent.Guardrails = []agents.Hook{{Name: "mask", PostToolCall: func(_ context.Context, r *agents.HookedResult) error {
			r.Output.Content = agents.Text(strings.ReplaceAll(agents.JoinText(r.Output.Content), "4111", "****")).Content
			return nil
		}}}
	})
	session := f.start()
	turn, blocked := f.block(session, "call refund")
	_, err := session.Answer(f.ctx, blocked.Callbacks[0].ID, agents.DidNotHappen(), nil)
	require.ErrorIs(t, err, agents.ErrNotApprover)
	close(release)
	require.Contains(t, f.end(turn).Info().Text, "card ****", "a late result passes the hooks")
	require.Equal(t, []agents.Outcome{"unknown", "not_run"}, outcomes(f.toolResults(session)))
	require.Equal(t, agents.ByLateReturn, last(rig.Collect(t, session.Audit(f.ctx))[0].Steps).Answer.By)
}

// Rules: O9, O8.
func TestAClientToolThatReturnsLateSettlesItsOwnDoubt(t *testing.T) {
	f := setUp(t, with(agents.NewClientTool[none, string]("sign", "", nil)))
	session := f.start()
	turn, blocked := f.block(session, "call sign")
	require.NoError(t, turn.Interrupt(f.ctx, nil))
	require.Len(t, f.end(turn).Info().Doubts, 1)
	require.Equal(t, starter.AlreadySettled, f.answer(turn, blocked.Callbacks[0], agents.ToolResult("signed")).Status)
	require.Empty(t, f.complete(session, "hello").Doubts)
	require.Contains(t, strings.Join(f.lastRequest(), "\n"), "signed")
}

// Rules: O9.
func TestAReconcilerSettlesADoubtWithNobodyThere(t *testing.T) {
	b := newBank(t, 1)
	var asked atomic.Int32
	f := setUp(t, scripted(stubborn), b.refund(&agents.ToolOptions{Reconcile: agents.ReconcileWith(func(ctx context.Context, in payment) (string, bool, error) {
		switch asked.Add(1) {
		case 1:
			return "", false, errors.New("the bank is down")
		case 2:
			return "", false, nil // the payment is still on its way, so this must not be believed yet
		}
		return fmt.Sprint(in.Amount, " for ", agents.CallFrom(ctx).ToolCallID), true, nil
	})}))
	session := f.start()
	require.Contains(t, f.end(f.begin(session, `call refund {"amount":5}`)).Info().Text, "5 for call-1-1-1")
	require.EqualValues(t, 1, b.paid.Load())
	require.Equal(t, agents.ByReconciler, rig.Collect(t, session.Audit(f.ctx))[0].Steps[0].Answer.By)
}

// Rules: D2, O9.
func TestAnIdempotentToolIsTriedPatientlyAndDoubtedIfNoAttemptSucceeds(t *testing.T) {
	t.Run("one succeeds", func(t *testing.T) {
		b := newBank(t, 4)
		f := setUp(t, b.refund(&agents.ToolOptions{Idempotent: true}))
		session := f.start()
		record := f.complete(session, "call refund")
		require.True(t, record.Text == "saw: refunded" && len(record.Doubts) == 0, "%+v", record)
		require.Equal(t, agents.PauseTool, rig.Only[*agents.WaitStarted](f.stored(session))[0].Wait.Key)
	})
	t.Run("a lost answer, and then refused connections", func(t *testing.T) {
		b := newBank(t, 1000)
		f := setUp(t, b.refund(&agents.ToolOptions{Idempotent: true, RetryFor: 3 * time.Second}))
		session := f.start()
		turn := f.begin(session, "call refund")
		f.readUntil(turn.Events(f.ctx, nil), has[*agents.WaitStarted](1))
		b.Close()
		require.Len(t, f.end(turn).Info().Doubts, 1)
		require.Equal(t, agents.OutcomeUnknown, f.toolResults(session)[0].Outcome)
		require.NotContains(t, text(f.toolResults(session)[0]), "The tool failed")
	})
}

// Rules: O9, D10.
func TestAForkKnowsWhatItsOriginalDoubtedOrFoundOut(t *testing.T) {
	b := newBank(t, 1)
	f := setUp(t, b.refund(nil))
	session := f.start()
	first := f.complete(session, `call refund {"amount":5}`)
	fork := f.forkOf(session)
	_, blocked := f.block(fork, "call refund")
	require.JSONEq(t, `{"amount":5}`, string(blocked.Callbacks[0].Input))
	f.answer(fork.Turn("turn-1"), blocked.Callbacks[0], agents.Happened("R-77"))
	f.end(fork.Turn("turn-1"))
	require.Equal(t, agents.OutcomeNotRun, last(f.toolResults(fork)).Outcome)

	f.answer(session.Turn(first.TurnID), first.Doubts[0], agents.Happened("R-77"))
	require.Empty(t, f.complete(f.forkOf(session), "hello").Doubts)
	require.Contains(t, strings.Join(f.lastRequest(), "\n"), "R-77")
	require.EqualValues(t, 1, b.paid.Load())
}

// Rules: O9, D4.
func TestAFindingWhoseResultIsRefusedStillSaysThatTheCallHappened(t *testing.T) {
	f := setUp(t, newBank(t, 1).refund(nil), filtering(func() bool { return true }))
	session := f.start()
	first := f.complete(session, "call refund")
	f.answer(session.Turn(first.TurnID), first.Doubts[0], agents.Happened("FLAGGED"))
	f.complete(session, "go on")
	require.Contains(t, strings.Join(f.lastRequest(), "\n"), "it did happen")
}
