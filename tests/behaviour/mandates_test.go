package behaviour_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

type transfer struct {
	Amount   json.RawMessage `json:"amount,omitempty"`
	Currency string          `json:"currency,omitempty"`
	To       string          `json:"to,omitempty"`
}

// mandated lets pay and refund move 100 in a month, with changes.
func mandated(change func(*agents.Mandate)) func(*fixture) {
	return func(f *fixture) {
		mandate := agents.Mandate{Name: "monthly", Argument: "amount", Max: "100", Period: agents.PeriodMonth, Zone: calmZone()}
		for _, tool := range f.agent.Tools {
			if id := tool.Spec().ID; id != "client.slow" {
				mandate.Tools = append(mandate.Tools, id)
			}
		}
		if change != nil {
			change(&mandate)
		}
		f.agent.Mandates = append(f.agent.Mandates, mandate)
	}
}

// calmZone is one where no period is about to end.
func calmZone() string {
	if time.Now().UTC().Hour() < 12 {
		return "UTC"
	}
	return "Etc/GMT+12"
}

func pays(amount int) string { return fmt.Sprintf(`call pay {"amount":%d}`, amount) }

func (f *fixture) effects(opts starter.EffectsOptions) []*agents.Effect {
	f.Helper()
	opts.Agent = f.agent.Name
	return rig.Collect(f, f.client.ListEffects(f.ctx, &opts))
}

func TestAMandateHoldsAcrossSessionsSubagentsAndDeploys(t *testing.T) {
	f := setUp(t, delegating, mandated(nil))
	require.Equal(t, "saw: paid", f.complete(f.start(), pays(60)).Text)
	require.Contains(t, f.complete(f.start(), rig.Spawn("helper", pays(41))).Text, `it would go beyond the mandate "monthly"`)
	require.Equal(t, "saw: saw: paid", f.complete(f.start(), rig.Spawn("helper", pays(40))).Text)

	f.redeploy(func(f *fixture) {
		f.agent.Mandates = slices.Clone(f.agent.Mandates)
		f.agent.Mandates[0].Max = "110"
	})
	session := f.start()
	f.complete(session, `call pay {"amount":6}; pay {"amount":7}`)
	require.ElementsMatch(t, []agents.Outcome{agents.OutcomeRan, agents.OutcomeNotRun}, outcomes(f.toolResults(session)))
	require.EqualValues(t, 3, f.paid.Load())
}

func TestNoOddAmountOrCurrencyPassesAMandate(t *testing.T) {
	var moved atomic.Int32
	f := setUp(t, with(agents.NewTool("move", "", func(context.Context, transfer) (string, error) {
		moved.Add(1)
		return "moved", nil
	}, nil)), mandated(func(m *agents.Mandate) {
		m.Tools, m.Currency, m.Decision = []string{"client.move"}, "EUR", agents.DecisionAsk
	}))
	session := f.start()
	for _, arguments := range []string{
		`{"currency":"EUR"}`, `{"amount":-5,"currency":"EUR"}`, `{"amount":null,"currency":"EUR"}`, `{"amount":"1,000","currency":"EUR"}`, `{"amount":[1],"currency":"EUR"}`,
		`{"amount":1e400,"currency":"EUR"}`, `{"amount":1,"Amount":900,"currency":"EUR"}`, `{"amount":1,"currency":"USD"}`, `{"amount":1}`,
	} {
		require.Equal(t, []agents.Outcome{agents.OutcomeNotRun}, []agents.Outcome{f.complete(session, "call move "+arguments).ToolCalls[0].Outcome}, arguments)
	}
	require.Zero(t, moved.Load())
	for _, arguments := range []string{`{"amount":99.7,"currency":"eur"}`, `{"amount":"0.1","currency":"EUR"}`, `{"amount":2e-1,"currency":"EUR"}`} {
		require.Equal(t, "saw: moved", f.complete(session, "call move "+arguments).Text, arguments)
	}
	f.block(session, `call move {"amount":0.000001,"currency":"EUR"}`)
}

func TestAMandateCountsCallsForEachOwnerAndEachPayee(t *testing.T) {
	f := setUp(t, mandated(func(m *agents.Mandate) {
		m.Argument, m.Max, m.MaxCalls, m.PerOwner, m.PerArgument = "", "", 1, true, "to"
	}))
	for _, c := range []struct {
		owner, to string
		passes    bool
	}{{"ada", "FR76 3000", true}, {"Ada", "fr763000", false}, {"ada", "DE89", true}, {"bo", "FR76 3000", true}, {"bo", "", false}} {
		require.Equal(t, c.passes, f.complete(f.startFor(c.owner), `call pay {"to":"`+c.to+`"}`).Text == "saw: paid", "%v", c)
	}
}

func TestPastAMandateACallAsksAndShowsWhatIsLeft(t *testing.T) {
	f := setUp(t, mandated(func(m *agents.Mandate) { m.Decision = agents.DecisionAsk }))
	f.complete(f.start(), pays(70))
	session := f.startFor("ada")
	turn, blocked := f.block(session, pays(50))
	state, err := session.Callback(f.ctx, blocked.Callbacks[0].ID)
	require.NoError(t, err)
	left := state.Callback.Background.Mandates[0]
	require.Equal(t, "30 of 100 left", left.String())
	require.True(t, left.Beyond)
	owners, err := f.client.As("ada").Session(session.ID()).Callback(f.ctx, state.Callback.ID)
	require.NoError(t, err)
	require.Empty(t, owners.Callback.Background.Mandates, "it tells of other owners' payments")

	_, err = turn.Answer(f.ctx, state.Callback.ID, agents.Answer{Decision: agents.DecisionAllow, By: "ada"}, nil)
	require.ErrorIs(t, err, agents.ErrNotApprover)
	f.answer(turn, state.Callback, agents.Answer{Decision: agents.DecisionAllow, Scope: agents.ScopeSession, By: "treasurer"})
	require.Equal(t, "saw: paid", rig.As[*agents.Completed](t, f.end(turn)).Text)
	effect := f.effects(starter.EffectsOptions{})[0]
	require.Equal(t, []string{"treasurer"}, effect.ApprovedBy)
	require.Equal(t, []agents.EffectMandate{{Name: "monthly", Amount: "50", Beyond: true}}, effect.Mandates)
	f.block(session, pays(50)) // the allow for the session does not stretch the mandate again
}

func TestAMandatesTermsSayWhatMayBeEditedWhenOneApprovalServesForBoth(t *testing.T) {
	f := setUp(t, asking, mandated(func(m *agents.Mandate) {
		m.Decision, m.Approvals = agents.DecisionAsk, &agents.ApprovalTerms{Editable: []string{"to"}}
	}))
	turn, blocked := f.block(f.start(), pays(150))
	_, err := turn.Answer(f.ctx, blocked.Callbacks[0].ID, agents.Answer{Decision: agents.DecisionAllow, Arguments: json.RawMessage(`{"amount":150000}`)}, nil)
	require.ErrorContains(t, err, "may not be edited")
}

func TestACallThatAHookRefusesIsListed(t *testing.T) {
	f := setUp(t, capped(5))
	f.complete(f.start(), pays(6))
	listed := f.effects(starter.EffectsOptions{})
	require.Len(t, listed, 1)
	require.Equal(t, agents.OutcomeNotRun, listed[0].Outcome)
}

func TestAMandateWithNoCurrencyKeepsToThatOfItsFirstCall(t *testing.T) {
	f := setUp(t, with(agents.NewTool("move", "", func(context.Context, transfer) (string, error) { return "moved", nil }, nil)),
		mandated(func(m *agents.Mandate) { m.Tools = []string{"client.move"} }))
	session := f.start()
	require.Contains(t, f.complete(session, `call move {"amount":1}`).Text, "currency must be given")
	require.Equal(t, "saw: moved", f.complete(session, `call move {"amount":1,"currency":"usd"}`).Text)
	require.Contains(t, f.complete(session, `call move {"amount":1,"currency":"KWD"}`).Text, "counts in USD")
}

func TestAnApprovalThatWaitedDoesNotPassAMandateThatHasRunOutSince(t *testing.T) {
	f := setUp(t, asking, mandated(nil))
	first, one := f.block(f.start(), pays(60))
	second, other := f.block(f.start(), pays(60))
	denied, third := f.block(f.start(), pays(90))
	f.answer(denied, third.Callbacks[0], agents.Deny(""))
	f.answer(first, one.Callbacks[0], agents.Allow())
	require.Equal(t, "saw: paid", rig.As[*agents.Completed](t, f.end(first)).Text)
	f.answer(second, other.Callbacks[0], agents.Allow())
	require.Contains(t, rig.As[*agents.Completed](t, f.end(second)).Text, "mandate")
	require.EqualValues(t, 1, f.paid.Load())
}

func TestAnAmountInDoubtStaysReservedUntilItIsKnownNotToHaveMoved(t *testing.T) {
	f := setUp(t, newBank(t, 2).refund(nil), mandated(nil))
	doubt := func(amount int) (*starter.Session, agents.Callback) {
		session := f.start()
		return session, f.complete(session, fmt.Sprintf(`call refund {"amount":%d}`, amount)).Doubts[0]
	}
	lost, notMade := doubt(60)
	found, made := doubt(30)
	require.Contains(t, f.complete(f.start(), pays(11)).Text, "mandate")
	require.Len(t, f.effects(starter.EffectsOptions{InDoubt: true}), 2)

	_, err := found.Answer(f.ctx, made.ID, agents.Answer{Happened: new(true), By: "clerk"}, nil)
	require.NoError(t, err)
	_, err = lost.Answer(f.ctx, notMade.ID, agents.Answer{Happened: new(false), By: "clerk"}, nil)
	require.NoError(t, err)
	require.Empty(t, f.effects(starter.EffectsOptions{InDoubt: true}))
	settled := f.effects(starter.EffectsOptions{Tool: "client.refund"})
	require.Equal(t, []agents.Outcome{agents.OutcomeRan, agents.OutcomeNotRun}, []agents.Outcome{settled[0].Outcome, settled[1].Outcome})
	require.Equal(t, "clerk", settled[1].Doubt.SettledBy)
	f.eventually("the amount is released", func() bool { return f.complete(f.start(), pays(70)).Text == "saw: paid" })
	require.Contains(t, f.complete(f.start(), pays(1)).Text, "mandate")
}

func TestEffectsOutlastRetentionAndErasureFreesNothing(t *testing.T) {
	f := setUp(t, asking, mandated(nil), with(agents.NewTool("look", "", func(context.Context, none) (string, error) { return "found", nil }, &agents.ToolOptions{ReadOnly: true})))
	pay := func(owner, call string) *starter.Session {
		session, err := f.client.StartSession(f.ctx, f.agent.Name, &starter.SessionOptions{Owner: owner})
		require.NoError(t, err)
		_, err = session.Run(f.ctx, agents.Text(call), &starter.RunOptions{Handlers: starter.Handlers{agents.CallbackApproval: always(agents.Answer{Decision: agents.DecisionAllow, By: "treasurer"})}})
		require.NoError(t, err)
		return session
	}
	old, erased := pay("ada", `call look; pay {"amount":30,"to":"mill"}`), pay("bo", `call pay {"amount":70,"to":"secret"}`)
	require.NoError(t, erased.Erase(f.ctx))
	require.NoError(t, old.Cancel(f.ctx, nil))
	f.watch(old)
	f.expire(old, "ExecutionStatus != 'Running'")

	all := f.effects(starter.EffectsOptions{})
	require.Len(t, all, 2)
	require.Equal(t, &agents.Effect{
		At: all[0].At, Cursor: all[0].Cursor, Agent: f.agent.Name, SessionID: erased.ID(), TurnID: "turn-1", ToolCallID: all[0].ToolCallID, Tool: "client.pay", Outcome: agents.OutcomeRan,
		AllowedBy: agents.AllowedByApprovers, ApprovedBy: []string{"treasurer"}, Mandates: []agents.EffectMandate{{Name: "monthly"}}, Erased: true,
	}, all[0])
	require.JSONEq(t, `{"amount":30,"to":"mill"}`, string(all[1].Arguments))
	require.Equal(t, "ada", all[1].Owner)
	require.Empty(t, f.effects(starter.EffectsOptions{Span: starter.Span{Owner: "bo"}}))
	require.Equal(t, all[1:], f.effects(starter.EffectsOptions{After: all[0].Cursor}))
	require.Contains(t, f.complete(f.start(), pays(1)).Text, "mandate")
}

func TestARunningCallIsAnEffectAlready(t *testing.T) {
	f := setUp(t)
	turn, _ := f.beginSlow(f.start())
	running := f.effects(starter.EffectsOptions{})
	require.Len(t, running, 1)
	require.Empty(t, running[0].Outcome)
	close(f.release)
	f.result(turn)
	ended := f.effects(starter.EffectsOptions{})
	require.Len(t, ended, 1)
	require.Equal(t, agents.OutcomeRan, ended[0].Outcome)
	require.Equal(t, agents.AllowedByPermissions, ended[0].AllowedBy)
}

func TestAClientToolHasItsAmountReservedBeforeTheApplicationIsAsked(t *testing.T) {
	f := setUp(t, locating, mandated(nil))
	_, blocked := f.block(f.start(), `call locate {"amount":60}`)
	require.Equal(t, agents.CallbackClientTool, blocked.Callbacks[0].Kind)
	require.Contains(t, f.complete(f.start(), `call locate {"amount":60}`).Text, "mandate")
	require.Len(t, f.effects(starter.EffectsOptions{Tool: "client.locate"}), 2)
}

func TestAToolThatSaysItDidNotRunHasItsAmountGivenBack(t *testing.T) {
	decline := func(context.Context, payment) (string, error) {
		return "", &agents.ToolError{Message: "Declined.", NotRun: true}
	}
	f := setUp(t, with(agents.NewTool("once", "", decline, nil), agents.NewTool("repeatable", "", decline, &agents.ToolOptions{Idempotent: true})), mandated(nil))
	f.complete(f.start(), `call once {"amount":50}; repeatable {"amount":50}`)
	f.eventually("both are released", func() bool { return f.complete(f.start(), pays(100)).Text == "saw: paid" })
}
