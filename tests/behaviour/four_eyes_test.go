package behaviour_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

var buyers = &starter.SessionOptions{Owner: "buyer", Title: "Order 7"}

func TestAnOwnerCanOnlyWithdrawARequest(t *testing.T) {
	f := setUp(t, delegating, askingToPay, func(f *fixture) { f.agent.Approvals.Approvers = []string{"buyer", "lead"} })
	session := f.startWith(buyers)
	for _, message := range []string{"call pay", rig.Spawn("helper", "call pay")} {
		turn, blocked := f.block(session, message)
		for _, answer := range []agents.Answer{allowBy("Buyer", 0, ""), allowBy("buyer", 0, `{"amount":1}`)} {
			f.refused(turn, blocked.Callbacks[0], answer, agents.ErrNotApprover, "owner_may_answer")
		}
		f.answer(turn, blocked.Callbacks[0], agents.Answer{Decision: agents.DecisionDeny, By: "buyer"})
		require.Contains(t, f.end(turn).Info().Text, "the user withdrew the request")
	}
	require.Zero(t, f.paid.Load())

	f.redeploy(func(f *fixture) { f.agent.Approvals.OwnerMayAnswer = true })
	turn, blocked := f.block(session, "call pay")
	f.answer(turn, blocked.Callbacks[0], allowBy("buyer", 0, ""))
	require.Equal(t, "saw: paid", f.result(turn).Info().Text)
}

// Rules: O9.
func TestSomeoneOtherThanTheOwnerSettlesADoubt(t *testing.T) {
	f := setUp(t, newBank(t, 1).refund(nil))
	session := f.startWith(buyers)
	done := f.complete(session, "call refund")
	turn, doubt := session.Turn(done.TurnID), done.Doubts[0]
	f.refused(turn, doubt, agents.Answer{Happened: new(false), By: "buyer"}, agents.ErrNotApprover, "owner_may_answer")
	_, err := session.Reassign(f.ctx, doubt.ID, agents.Reassignment{Approvers: []string{"friend"}, By: "buyer"}, nil)
	require.ErrorIs(t, err, agents.ErrNotApprover)
	_, err = session.Reassign(f.ctx, doubt.ID, agents.Reassignment{Approvers: []string{"auditor"}}, nil)
	require.NoError(t, err)
	f.refused(turn, doubt, agents.Answer{Happened: new(false), By: "lead"}, agents.ErrNotApprover, "auditor")
	require.Equal(t, starter.Answered, f.answer(turn, doubt, agents.Answer{Happened: new(true), By: "auditor"}).Status)
}

func TestAnApprovalIsReassignedOnTheRecord(t *testing.T) {
	f := setUp(t, delegating, askingToPay, func(f *fixture) { f.agent.Approvals = agents.ApprovalTerms{Approvers: []string{"a", "b"}, Quorum: 2} })
	session := f.start()
	turn, blocked := f.block(session, rig.Spawn("helper", "call pay"))
	callback := blocked.Callbacks[0]
	f.answer(turn, callback, allowBy("a", 0, ""))
	_, err := session.Reassign(f.ctx, callback.ID, agents.Reassignment{Approvers: []string{"c"}}, nil)
	require.ErrorContains(t, err, "needs 2 approvers")
	result, err := session.Reassign(f.ctx, callback.ID, agents.Reassignment{Approvers: []string{"c", "d"}, By: "operator", Reason: "Both have left."}, nil)
	require.NoError(t, err)
	require.Equal(t, starter.Reassigned, result.Status)

	f.refused(turn, callback, allowBy("b", 0, ""), agents.ErrNotApprover, "c, d")
	require.Equal(t, starter.Counted, f.answer(turn, callback, allowBy("c", 0, "")).Status)
	f.answer(turn, callback, allowBy("d", 0, ""))
	require.Equal(t, "saw: saw: paid", f.end(turn).Info().Text)
	audit := rig.Collect(t, session.Audit(f.ctx))
	i := slices.IndexFunc(audit[0].Steps, func(step starter.AuditStep) bool { return step.Change == agents.ChangeReassigned })
	require.Equal(t, &agents.Reassignment{Approvers: []string{"c", "d"}, By: "operator", Reason: "Both have left.", At: audit[0].Steps[i].At}, audit[0].Steps[i].Reassignment)
}

func (f *fixture) state(session *starter.Session, callback agents.Callback) *starter.CallbackState {
	f.Helper()
	state, err := session.Callback(f.ctx, callback.ID)
	require.NoError(f, err)
	return state
}

// Rules: L3, L7.
func TestAnApproverLearnsWhatLedToACallAndWhatCameAfter(t *testing.T) {
	told := make(chan agents.Notification, 8)
	f := setUp(t, transferring(&agents.ApprovalTerms{Approvers: []string{"a", "b"}, Quorum: 2}), func(f *fixture) { f.agent.Notifiers = []agents.Notifier{mailbox(told)} },
		scripted(agentstest.Sequence(
			agentstest.Reply{Text: "I will refund it.", ToolCalls: []agents.ModelToolCall{{ToolID: "client.transfer", Arguments: []byte(`{"amount":900}`)}}}, agentstest.Say("Done."))))
	session := f.client.As("buyer").Session(f.startWith(buyers).ID())
	turn, blocked := f.block(session, "Refund order 7.")
	opened := receive(f, told).Callback.Background
	sent := rig.Only[*agents.MessageEntry](f.entries(session))[0]
	require.Equal(t, &agents.Background{
		Requester: "buyer", Title: "Order 7", Request: []agents.Remark{{By: "buyer", At: sent.At, Text: "Refund order 7."}}, LastWords: "I will refund it.",
	}, opened)

	require.NoError(t, turn.Steer(f.ctx, agents.Text("Stop, wrong payment"), nil))
	staff, edit := f.client.Session(session.ID()), allowBy("a", 0, `{"amount":90}`)
	edit.Reason = "A typo."
	at := f.answer(staff.Turn(turn.ID()), blocked.Callbacks[0], edit).Answer.At
	now := f.state(staff, blocked.Callbacks[0]).Callback.Background
	require.Equal(t, "Stop, wrong payment", now.Since[0].Text)
	require.Equal(t, []agents.Edit{{By: "a", At: at, Reason: "A typo.", Before: []byte(`{"amount":900}`), After: []byte(`{"amount":90}`)}}, now.Edits)
	require.Equal(t, now, receive(f, told).Callback.Background)

	f.answer(turn, blocked.Callbacks[0], allowBy("b", 1, ""))
	f.end(turn)
	ended := receive(f, told)
	if ended.Kind != agents.NotifyEnded {
		ended = receive(f, told)
	}
	require.Equal(t, []string{"ran", "a", "b"}, []string{string(ended.Outcome), ended.Callback.Allows[0].By, ended.Callback.Allows[1].By})
	require.Equal(t, agents.OutcomeRan, f.state(staff, blocked.Callbacks[0]).Outcome)
}

func TestAnOwnerReadsNeitherReasoningNorSummariesBesideAPrivateTool(t *testing.T) {
	const secret = "risk score 97"
	f := setUp(t, with(agents.NewTool("score", "", func(context.Context, none) (string, error) { return secret, nil }, &agents.ToolOptions{Private: true})),
		func(f *fixture) { f.agent.AutoCompactThreshold = 3000 },
		scripted(func(_ context.Context, req *agents.ModelRequest) agentstest.Reply {
			if rig.WantsSummary(req) {
				return agentstest.Say("<summary>" + secret + "</summary>")
			} else if len(req.Messages) == 1 {
				return agentstest.CallTool("client.score", "{}")
			}
			return agentstest.Reply{Reasoning: secret, Text: "Noted."}
		}))
	session := f.startWith(buyers)
	for len(rig.Only[*agents.CheckpointEntry](f.entries(session))) == 0 {
		f.complete(session, strings.Repeat("word ", 700))
	}
	require.Equal(t, secret, rig.Only[*agents.CheckpointEntry](f.entries(session))[0].Summary)
	for _, read := range []*starter.Session{session, f.forkOf(session)} {
		require.NotContains(t, string(journal.Inline(f.stored(f.client.As("buyer").Session(read.ID()))).JSON), secret)
	}
}
