package behaviour_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// Rules: A1, A2, A3, A4, A7, O4, S15, T8.
func TestAnApprovalWaitsAcrossARestart(t *testing.T) {
	f := setUp(t, asking)
	session := f.start()
	earlier := session.Turn(f.complete(session, "hello").TurnID)
	turn, blocked := f.block(session, `call pay {"to":"mallory","amount":1,"to":"alice"}`)
	callback := blocked.Callbacks[0]
	require.Equal(t, []string{session.ID(), turn.ID(), "approval", "Allow client.pay?"}, []string{callback.SessionID, callback.TurnID, string(callback.Kind), callback.Title})
	require.Equal(t, `{"amount":1,"to":"alice"}`, string(callback.Input))
	require.Equal(t, []string{"client.pay", "function", "Pay someone."}, []string{callback.Tool.ID, string(callback.Tool.Kind), callback.Tool.Description})
	require.Equal(t, agents.Annotations{Destructive: true, OpenWorld: true}, callback.Tool.Annotations)
	require.Contains(t, string(callback.Tool.InputSchema), "amount")
	got, err := turn.Get(f.ctx)
	require.NoError(t, err)
	require.Equal(t, blocked, got)
	_, err = session.StartTurn(f.ctx, agents.Text("hello?"), nil)
	require.ErrorAs(t, err, new(*starter.BusyError))

	f.worker.Close()
	f.startWorker()
	require.Zero(t, f.paid.Load())
	other := f.newClient().Session(session.ID()).Turn(earlier.ID())
	answered := f.answer(other, callback, agents.Allow())
	require.WithinRange(t, answered.Answer.At, callback.OpenedAt, time.Now())
	require.Equal(t, &starter.AnswerResult{Status: starter.Answered, Resolution: "answered", Answer: &agents.Answer{Kind: "approval", Decision: "allow", At: answered.Answer.At}}, answered)
	require.Equal(t, "saw: paid", f.result(turn).Info().Text)
	require.Len(t, f.server.Requests(), 3)

	before := f.stored(session)
	require.Equal(t, &starter.AnswerResult{Status: starter.AlreadySettled, Resolution: "answered", Answer: answered.Answer}, f.answer(other, callback, agents.Deny("")))
	for _, id := range []string{"nonsense", "approval-2-1-2", "approval-9-1-1"} {
		require.Equal(t, starter.NotFound, f.answer(other, agents.Callback{ID: id}, agents.Allow()).Status)
	}
	require.Equal(t, before, f.stored(session))
	require.EqualValues(t, 1, f.paid.Load())
}

// Rules: T5, T16, H5.
func TestAMessageDuringAnApprovalIsAcceptedAndReadAfterItsResult(t *testing.T) {
	f := setUp(t, asking)
	session := f.start()
	turn, blocked := f.block(session, "call pay")
	lookup := agents.Text("call pay")
	lookup.Context = []agents.Context{{Text: "background"}}
	_, err := session.SendMessage(f.ctx, lookup, nil)
	require.NoError(t, err)
	require.Len(t, f.told(session), 2)
	require.Equal(t, blocked.Callbacks, rig.As[*agents.Blocked](t, f.result(turn)).Callbacks)

	rig.As[*agents.Completed](t, f.resultWith(turn, &starter.ResultOptions{Handlers: starter.Handlers{agents.CallbackApproval: always(agents.Allow())}}))
	require.Equal(t, []string{"user: call pay", "assistant: ", "tool: paid", "user: background", "user: call pay", "assistant: ", "tool: paid"}, f.lastRequest())
	for _, request := range f.server.Requests() {
		require.Len(t, request.Tools, 2)
	}
}

// Rules: A5.
func TestOfRacingAnswersTheFirstCounts(t *testing.T) {
	f := setUp(t, asking)
	session := f.start()
	handles := []*starter.Session{session, f.newClient().Session(session.ID())}
	allowed := 0
	for range 4 {
		turn, blocked := f.block(session, "call pay")
		answers := []agents.Answer{agents.Allow(), agents.Deny("no"), agents.Allow(), agents.Deny("no")}
		results := together(f, len(answers), func(i int) (*starter.AnswerResult, error) {
			return handles[i%2].Answer(f.ctx, blocked.Callbacks[0].ID, answers[i], nil)
		})
		var winners []agents.Answer
		for i, result := range results {
			require.Equal(t, results[0].Answer, result.Answer)
			if result.Status == starter.Answered {
				answers[i].At = result.Answer.At
				winners = append(winners, answers[i])
			}
		}
		require.Equal(t, []agents.Answer{*results[0].Answer}, winners)
		if winners[0].Decision == agents.DecisionAllow {
			allowed++
		}
		rig.As[*agents.Completed](t, f.result(turn))
		require.EqualValues(t, allowed, f.paid.Load())
	}
}

// Rules: A6, A9, A10, A11.
func TestWhatIsNoAnswerLeavesTheApprovalOpen(t *testing.T) {
	f := setUp(t, asking)
	turn, blocked := f.block(f.start(), "call pay; pay")
	for _, answer := range []agents.Answer{{}, {Decision: agents.DecisionAsk}, {Decision: "deny", Scope: "session"}, {Decision: "allow", Scope: "forever"}} {
		_, err := turn.Answer(f.ctx, blocked.Callbacks[0].ID, answer, nil)
		require.ErrorIs(t, err, agents.ErrInvalidArgument)
	}
	broken := errors.New("broken")
	for want, handler := range map[string]starter.CallbackHandler{
		"broken":           func(context.Context, agents.Callback) (agents.Answer, error) { return agents.Allow(), broken },
		"panic":            func(context.Context, agents.Callback) (agents.Answer, error) { panic("oops") },
		"invalid argument": always(agents.Answer{}),
	} {
		_, err := turn.Result(f.ctx, &starter.ResultOptions{Handlers: starter.Handlers{agents.CallbackApproval: handler}})
		require.ErrorContains(t, err, want)
	}
	require.Equal(t, blocked, f.resultWith(turn, &starter.ResultOptions{Handlers: starter.Handlers{agents.CallbackApproval: keepOpen}}))

	onlySecond := func(_ context.Context, callback agents.Callback) (agents.Answer, error) {
		if callback.ID == blocked.Callbacks[1].ID {
			return agents.Deny(""), nil
		}
		return agents.Answer{}, starter.ErrKeepOpen
	}
	require.Equal(t, blocked.Callbacks[:1], rig.As[*agents.Blocked](t, f.resultWith(turn, &starter.ResultOptions{Handlers: starter.Handlers{agents.CallbackApproval: onlySecond}})).Callbacks)
	rig.As[*agents.Completed](t, f.resultWith(turn, &starter.ResultOptions{Handlers: starter.Handlers{agents.CallbackApproval: always(agents.Allow())}}))
	require.EqualValues(t, 1, f.paid.Load())
}

// Rules: A7.
func TestASessionScopeCoversTheSameCallInThatSession(t *testing.T) {
	f := setUp(t, asking)
	session := f.start()
	turn, blocked := f.block(session, `call pay {"amount":1,"to":"a"}`)
	f.answer(turn, blocked.Callbacks[0], agents.Answer{Decision: agents.DecisionAllow, Scope: agents.ScopeSession})
	f.end(turn)
	f.complete(session, `call pay {"to": "a", "amount": 1}`)
	f.complete(session, "let the grant reach the archive")
	f.complete(session, `call pay {"amount":1,"to":"a"}`)
	require.EqualValues(t, 3, f.paid.Load())

	turn, blocked = f.block(session, `call pay {"amount":2,"to":"a"}`)
	f.answer(turn, blocked.Callbacks[0], agents.Allow())
	f.end(turn)
	f.block(session, `call pay {"amount":2,"to":"a"}`)
	f.block(f.start(), `call pay {"amount":1,"to":"a"}`)
}

// Rules: A8, A14, A15, A16, D3, S12.
func TestADeniedCallNeverRunsAndTheModelLearnsWhy(t *testing.T) {
	f := setUp(t, func(f *fixture) {
		f.agent.Permissions = &agents.PermissionPolicy{Default: "deny", Rules: []agents.PermissionRule{
			{Tools: []string{"client.p*"}, Allowlist: []agents.ArgumentPattern{{Argument: "amount", Pattern: `\d`}}},
		}}
	})
	session := f.start()
	turn, blocked := f.block(session, `call slow; pay {"amount":10}; pay {"amount":9}`)
	require.Len(t, blocked.Callbacks, 1)
	f.answer(turn, blocked.Callbacks[0], agents.Deny("too much"))
	require.Equal(t, "saw: The tool was not run: the agent's permissions deny it. | The tool was not run: an approver denied the call. Reason: too much | paid",
		rig.As[*agents.Completed](t, f.result(turn)).Text)
	require.ElementsMatch(t, []agents.Outcome{"not_run", "not_run", "ran"}, outcomes(f.toolResults(session)))
	require.Contains(t, f.complete(f.startWith(&starter.SessionOptions{PermissionMode: agents.PermissionAsk}), "call slow").Text, "permissions deny")
	require.True(t, f.paid.Load() == 1 && len(f.inSlow) == 0)
}

// Rules: A13, D3.
func TestAnApprovalExpiresAtItsDeadline(t *testing.T) {
	f := setUp(t, asking, func(f *fixture) { f.agent.Approvals.Timeout = time.Second })
	session := f.start()
	turn := f.begin(session, "call pay")
	require.Contains(t, rig.As[*agents.Completed](t, f.end(turn)).Text, "expired")
	callback := rig.Only[*agents.CallbackOpened](f.stored(session))[0].Callback
	require.Equal(t, time.Second, callback.Deadline.Sub(callback.OpenedAt))
	require.Equal(t, &starter.AnswerResult{Status: starter.AlreadySettled, Resolution: agents.ResolutionExpired}, f.answer(turn, callback, agents.Allow()))
	require.Equal(t, []agents.Outcome{"not_run"}, outcomes(f.toolResults(session)))
	require.Zero(t, f.paid.Load())
}

func TestAWaitingSessionAddsNothingToItsHistory(t *testing.T) {
	f := setUp(t, asking)
	session := f.start()
	turn, blocked := f.block(session, "call pay")
	length := func() int {
		return len(f.history(signals.SessionWorkflowID(session.ID()))) + len(f.history(signals.TurnWorkflowID(session.ID(), 1, 1)))
	}
	f.eventually("reading and waiting leave both histories as they are", func() bool {
		before := length()
		_, err := turn.Get(f.ctx)
		require.NoError(t, err)
		f.resultWith(turn, &starter.ResultOptions{After: blocked, Timeout: new(2 * time.Second)})
		return length() == before
	})
}

// Rules: D7.
func TestAnApprovedCallToAToolThatIsGoneGetsAnError(t *testing.T) {
	f := setUp(t, asking)
	session := f.start()
	turn, blocked := f.block(session, "call pay")
	f.worker.Close()
	f.agent.Tools = f.agent.Tools[1:]
	f.startWorker()
	f.answer(turn, blocked.Callbacks[0], agents.Allow())
	require.Contains(t, rig.As[*agents.Completed](t, f.result(turn)).Text, `no tool named "client.pay"`)
}
