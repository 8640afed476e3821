package behaviour_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

func allowBy(name string, revision int, arguments string) agents.Answer {
	return agents.Answer{Decision: agents.DecisionAllow, By: name, Revision: revision, Arguments: json.RawMessage(arguments)}
}

// transferring has a tool that says what it was given, under a rule with these terms.
func transferring(terms *agents.ApprovalTerms) func(*fixture) {
	return func(f *fixture) {
		with(agents.NewTool("transfer", "", func(_ context.Context, p payment) (string, error) {
			return fmt.Sprint("sent ", p.Amount, " ", len(p.To)), nil
		}, nil))(f)
		f.agent.Approvals.Approvers = []string{"nobody"}
		f.agent.Permissions = &agents.PermissionPolicy{Default: agents.DecisionAsk, Rules: []agents.PermissionRule{{
			Tools: []string{"client.transfer"}, Denylist: []agents.ArgumentPattern{{Argument: "to", Pattern: "casino"}}, Decision: agents.DecisionAsk, Approvals: terms,
		}}}
	}
}

func (f *fixture) refused(turn *starter.Turn, callback agents.Callback, answer agents.Answer, want error, reason string) {
	f.Helper()
	_, err := turn.Answer(f.ctx, callback.ID, answer, nil)
	require.ErrorIs(f, err, want)
	require.ErrorContains(f, err, reason)
}

// Rules: L4, E8.
func TestAnAnswerRecordsWhoWhenAndWhy(t *testing.T) {
	f := setUp(t, asking)
	session := f.start()
	turn, blocked := f.block(session, "call pay")
	f.answer(turn, blocked.Callbacks[0], agents.Answer{Decision: agents.DecisionDeny, By: " auditor ", Reason: "Over the limit."})
	require.Contains(t, f.result(turn).Info().Text, "Over the limit.")
	resolved := rig.Only[*agents.CallbackResolved](f.stored(session))[0]
	require.Equal(t, &agents.Answer{Kind: agents.CallbackApproval, Decision: agents.DecisionDeny, By: "auditor", Reason: "Over the limit.", At: resolved.At}, resolved.Answer)
	require.WithinRange(t, resolved.At, blocked.Callbacks[0].OpenedAt, time.Now())
}

// Rules: L5, A6, A7, D10.
func TestEditedArgumentsAreCheckedAgainAndBothVersionsStay(t *testing.T) {
	f := setUp(t, transferring(&agents.ApprovalTerms{}))
	session := f.start()
	turn, blocked := f.block(session, `call transfer {"amount":900}`)
	callback := blocked.Callbacks[0]
	f.refused(turn, callback, allowBy("a", 0, `{"amount":"much"}`), agents.ErrInvalidArgument, "do not fit its schema")
	f.refused(turn, callback, allowBy("a", 0, `{"to":"shop","to":"casino"}`), agents.ErrInvalidArgument, "permissions deny")
	f.refused(turn, callback, allowBy("a", 0, `[1]`), agents.ErrInvalidArgument, "one JSON object")
	f.refused(turn, callback, allowBy("a", 0, `{`), agents.ErrInvalidArgument, "not JSON")
	require.Equal(t, blocked.Callbacks, rig.As[*agents.Blocked](t, f.result(turn)).Callbacks)

	edited := `{"amount":90,"to":"` + strings.Repeat("x", 100_000) + `"}`
	allow := allowBy("a", 0, edited)
	allow.Scope = agents.ScopeSession
	require.Equal(t, starter.Answered, f.answer(turn, callback, allow).Status)
	told := f.result(turn).Info().Text
	require.True(t, strings.Contains(told, `An approver changed this call's arguments to: {"amount":90,`) && strings.HasSuffix(told, "sent 90 100000"))
	require.JSONEq(t, `{"amount":900}`, string(rig.Only[*agents.ToolCallEntry](f.entries(session))[0].Arguments))
	require.True(t, edited == string(rig.Only[*agents.CallbackResolved](f.stored(session))[0].Answer.Arguments))
	require.True(t, edited == string(f.toolResults(session)[0].EditedArguments))
	f.complete(f.forkOf(session), "What was sent?")
	require.Contains(t, f.lastRequest()[2], `An approver changed this call's arguments to: {"amount":90,`)

	f.complete(session, "call transfer "+edited)
	require.Nil(t, f.toolResults(session)[1].EditedArguments)
	f.block(session, `call transfer {"amount":900}`)
}

// Rules: L5, L6, L7, A5.
func TestTwoOfThreeApproversReleaseACall(t *testing.T) {
	f := setUp(t, rollingOver, transferring(&agents.ApprovalTerms{Approvers: []string{"treasurer", "controller", "auditor"}, Quorum: 2}))
	session := f.start()
	turn, blocked := f.block(session, `call transfer {"amount":900}`)
	callback := blocked.Callbacks[0]
	require.Equal(t, 2, callback.Quorum)
	f.refused(turn, callback, agents.Allow(), agents.ErrNotApprover, "treasurer, controller, auditor")
	f.refused(turn, callback, agents.Answer{Decision: agents.DecisionDeny, By: "intern"}, agents.ErrNotApprover, "intern")
	for range 2 {
		result, err := turn.Answer(f.ctx, callback.ID, allowBy("treasurer", 0, ""), &starter.AnswerOptions{IdempotencyKey: "once"})
		require.NoError(t, err)
		require.Equal(t, starter.Counted, result.Status)
	}
	f.refused(turn, callback, allowBy("Treasurer", 0, ""), agents.ErrInvalidArgument, "already")
	f.refused(turn, callback, allowBy("treasurer", 0, `{ "amount": 900 }`), agents.ErrInvalidArgument, "already")

	require.Equal(t, starter.Counted, f.answer(turn, callback, allowBy("controller", 0, `{"amount":90}`)).Status)
	f.worker.Close()
	f.startWorker()
	f.refused(turn, callback, allowBy("auditor", 0, ""), agents.ErrInvalidArgument, "revision 1")
	now := rig.As[*agents.Blocked](t, f.result(turn)).Callbacks[0]
	require.Equal(t, []string{`{"amount":90}`, "controller"}, []string{string(now.Input), now.Allows[0].By})
	require.Equal(t, []int{1, 1}, []int{now.Revision, len(now.Allows)})
	for approver, want := range map[string]int{"AUDITOR": 1, "intern": 0} {
		f.eventually("the list has it", func() bool {
			listed, _, err := f.client.ListCallbacksPage(f.ctx, "", 100, &starter.ListOptions{Agent: f.agent.Name, Approver: approver})
			require.NoError(t, err)
			return len(listed) == want
		})
	}
	require.Empty(t, f.toolResults(session))
	require.Equal(t, starter.Answered, f.answer(turn, callback, allowBy("treasurer", 1, "")).Status)
	require.Contains(t, f.result(turn).Info().Text, "sent 90 0")

	turn, blocked = f.block(session, `call transfer {"amount":5}`)
	f.answer(turn, blocked.Callbacks[0], allowBy("treasurer", 0, ""))
	f.answer(turn, blocked.Callbacks[0], agents.Answer{Decision: agents.DecisionDeny, By: "auditor"})
	require.Contains(t, f.result(turn).Info().Text, "denied")
}

// Rules: L7.
func TestOpenCallbacksAreListedOldestFirst(t *testing.T) {
	f := setUp(t, asking)
	var want []string
	for _, session := range slices.Backward([]*starter.Session{f.start(), f.start(), f.start()}) {
		f.block(session, "call pay")
		want = append(want, session.ID())
	}
	f.eventually("all are listed", func() bool {
		listed, _, err := f.client.ListCallbacksPage(f.ctx, "", 100, &starter.ListOptions{Agent: f.agent.Name})
		require.NoError(t, err)
		return slices.EqualFunc(listed, want, func(c agents.Callback, id string) bool { return c.SessionID == id })
	})
}

// Rules: U1, U3.
func TestABlockedTurnIsFoundByFilterAndTakesAnAnswerItself(t *testing.T) {
	f := setUp(t, asking)
	session := f.start()
	turn, blocked := f.block(session, "call pay")
	const filter = "WorkflowType = 'PerdureTurn' AND PerdureStatus = 'blocked'"
	f.eventually("it is listed as blocked", func() bool { return len(f.runs(session, filter)) == 1 })
	typed := json.RawMessage(fmt.Sprintf(`{"callback_id": %q, "decision": "Allow"}`, blocked.Callbacks[0].ID))
	require.NoError(t, f.conn.Temporal().SignalWorkflow(f.ctx, signals.TurnWorkflowID(session.ID(), 1, 1), "", signals.AnswerSignal, typed))
	require.Equal(t, "saw: paid", f.end(turn).Info().Text)
	f.eventually("it is no longer", func() bool { return len(f.runs(session, filter)) == 0 })
}

// Rules: A4, L5, X5.
func TestAnAnswersKeyIsForThatAnswerAlone(t *testing.T) {
	f := setUp(t, transferring(&agents.ApprovalTerms{Approvers: []string{"a", "b"}, Quorum: 2}))
	turn, blocked := f.block(f.start(), `call transfer {"amount":900}`)
	for _, c := range []struct {
		answer agents.Answer
		want   starter.AnswerStatus
	}{{allowBy("a", 0, `{"amount":90}`), starter.Counted}, {allowBy("b", 1, ""), starter.Answered}} {
		send := func(answer agents.Answer) (*starter.AnswerResult, error) {
			return turn.Answer(f.ctx, blocked.Callbacks[0].ID, answer, &starter.AnswerOptions{IdempotencyKey: c.answer.By})
		}
		for range 2 {
			result, err := send(c.answer)
			require.NoError(t, err)
			require.Equal(t, c.want, result.Status)
		}
		for _, other := range []agents.Answer{allowBy(c.answer.By, 1, `{"amount":9}`), {Decision: agents.DecisionDeny, By: c.answer.By}} {
			_, err := send(other)
			require.ErrorIs(t, err, agents.ErrIdempotencyConflict)
		}
	}
	require.Contains(t, f.result(turn).Info().Text, "sent 90 ")
}
