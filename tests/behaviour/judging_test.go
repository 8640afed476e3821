package behaviour_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/mcptools"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
	"github.com/perdure-run/agents/worker"
)

// redeploy replaces the worker by one with a changed agent.
func (f *fixture) redeploy(changes ...func(*fixture)) {
	f.worker.Close()
	f.agent = new(*f.agent)
	for _, change := range changes {
		change(f)
	}
	f.startWorker()
}

// capped is a guardrail that lets a session and its subagents move that much in all.
func capped(most int) func(*fixture) {
	return guarded(agents.Hook{Name: "cap", PreToolCall: func(_ context.Context, call *agents.HookedCall) (*agents.Verdict, error) {
		var p payment
		if err := json.Unmarshal(call.Arguments, &p); err != nil || p.Amount == 0 {
			return nil, err
		}
		moved, _ := strconv.Atoi(string(call.State)) // none at first
		if moved+p.Amount > most {
			return agents.Skip(fmt.Sprintf("%d is moved already, and the cap is %d.", moved, most)), nil
		}
		call.State = strconv.AppendInt(nil, int64(moved+p.Amount), 10)
		return nil, nil
	}})
}

// tiered wants a lead for a transfer above 100, and two directors above 100,000.
func tiered(f *fixture) {
	transferring(nil)(f)
	upTo := func(most string) []agents.ArgumentPattern {
		return []agents.ArgumentPattern{{Argument: "amount", Max: most}}
	}
	f.agent.Approvals = agents.ApprovalTerms{Approvers: []string{"director-1", "director-2"}, Quorum: 2}
	f.agent.Permissions = &agents.PermissionPolicy{Default: agents.DecisionAsk, Rules: []agents.PermissionRule{
		{Tools: []string{"client.transfer"}, When: upTo("100"), Decision: agents.DecisionAllow},
		{Tools: []string{"client.transfer"}, When: upTo("100000"), Decision: agents.DecisionAsk, Approvals: &agents.ApprovalTerms{Approvers: []string{"lead"}, Editable: []string{"amount"}}},
	}}
}

// nextApproval waits for the one that follows another.
func (f *fixture) nextApproval(turn *starter.Turn, after agents.Callback) agents.Callback {
	f.Helper()
	next := rig.As[*agents.Blocked](f, f.result(turn)).Callbacks[0]
	require.NotEqual(f, after.ID, next.ID)
	return next
}

func TestAnEditPassesTheTiersAndTheTerms(t *testing.T) {
	f := setUp(t, tiered)
	session := f.start()
	require.Equal(t, "saw: sent 100 0", f.complete(session, `call transfer {"amount":100}`).Text)
	turn, blocked := f.block(session, `call transfer {"amount":900,"to":"shop"}`)
	first := blocked.Callbacks[0]
	require.Equal(t, []string{"lead"}, first.Approvers)
	f.refused(turn, first, allowBy("lead", 0, `{"amount":900,"to":"other"}`), agents.ErrInvalidArgument, `"to" may not be edited`)
	f.refused(turn, first, allowBy("lead", 0, `{"amount":900}`), agents.ErrInvalidArgument, `"to" may not be edited`)
	f.answer(turn, first, allowBy("lead", 0, `{"amount":99000000,"to":"shop"}`))

	second := f.nextApproval(turn, first)
	require.True(t, second.Quorum == 2 && slices.Equal(second.ApprovedBy, []string{"lead"}), "%+v", second)
	require.JSONEq(t, `{"amount":99000000,"to":"shop"}`, string(second.Input))
	f.answer(turn, second, allowBy("director-1", 0, ""))
	require.Len(t, f.toolResults(session), 1)
	f.answer(turn, second, allowBy("director-2", 0, ""))
	done := rig.As[*agents.Completed](t, f.result(turn))
	require.Contains(t, done.Text, "sent 99000000 4")
	require.Equal(t, []agents.ToolCall{{
		ID: "call-2-1-1", Name: "client.transfer", Arguments: second.Input, Unedited: first.Input, Outcome: agents.OutcomeRan, ApprovedBy: []string{"lead", "director-1", "director-2"},
	}}, done.ToolCalls)
}

func TestAnEditPassesTheGuardrailsAndIsCountedOnce(t *testing.T) {
	f := setUp(t, transferring(&agents.ApprovalTerms{}), capped(1000))
	session := f.start()
	turn, blocked := f.block(session, `call transfer {"amount":900}`)
	f.refused(turn, blocked.Callbacks[0], allowBy("a", 0, `{"amount":99000000}`), agents.ErrInvalidArgument, "the cap is 1000")
	f.answer(turn, blocked.Callbacks[0], allowBy("a", 0, `{"amount":600}`))
	require.Contains(t, f.result(turn).Info().Text, "sent 600")

	turn, blocked = f.block(session, `call transfer {"amount":400}`)
	f.answer(turn, blocked.Callbacks[0], agents.Allow())
	require.Contains(t, f.result(turn).Info().Text, "sent 400")
	require.Contains(t, f.complete(session, `call transfer {"amount":1}`).Text, "1000 is moved already")
}

func TestAHookDoesNotWorkOnItsOwnOutput(t *testing.T) {
	f := setUp(t, transferring(&agents.ApprovalTerms{}), guarded(agents.Hook{Name: "cents", PreToolCall: func(_ context.Context, call *agents.HookedCall) (_ *agents.Verdict, err error) {
		var p payment
		if err = json.Unmarshal(call.Arguments, &p); err == nil {
			p.Amount *= 100
			call.Arguments, err = json.Marshal(p)
		}
		return nil, err
	}}))
	turn, blocked := f.block(f.start(), `call transfer {"amount":9}`)
	f.answer(turn, blocked.Callbacks[0], allowBy("a", 0, `{"amount":900,"to":"shop"}`))
	require.Contains(t, f.result(turn).Info().Text, "sent 900 4")
}

// Rules: D3, D7.
func TestACallThatHasWaitedIsJudgedByTheAgentAsItIsNow(t *testing.T) {
	for want, deploy := range map[string]func(*fixture){
		"permissions deny": func(f *fixture) { f.agent.PermissionMode = agents.PermissionDeny },
		"Refunds are frozen": guarded(agents.Hook{Name: "freeze", PreToolCall: func(context.Context, *agents.HookedCall) (*agents.Verdict, error) {
			return agents.Skip("Refunds are frozen."), nil
		}}),
		`needs the session input "tenant"`: func(f *fixture) {
			f.agent.Tools = []agents.Tool{agents.NewTool("pay", "", func(context.Context, payment) (int32, error) { return f.paid.Add(1), nil }, &agents.ToolOptions{Inputs: []string{"tenant"}})}
		},
	} {
		t.Run(want, func(t *testing.T) {
			f := setUp(t, asking)
			turn, blocked := f.block(f.start(), "call pay")
			f.redeploy(deploy)
			f.answer(turn, blocked.Callbacks[0], agents.Allow())
			done := rig.As[*agents.Completed](t, f.result(turn))
			require.Contains(t, done.Text, want)
			require.Equal(t, agents.OutcomeNotRun, done.ToolCalls[0].Outcome)
			require.Zero(t, f.paid.Load())
		})
	}
}

func TestADeployThatWantsMoreApproversGetsThem(t *testing.T) {
	f := setUp(t, asking)
	turn, blocked := f.block(f.start(), "call pay")
	f.redeploy(func(f *fixture) { f.agent.Approvals.Approvers = []string{"director"} })
	f.answer(turn, blocked.Callbacks[0], allowBy("clerk", 0, ""))
	second := f.nextApproval(turn, blocked.Callbacks[0])
	require.Zero(t, f.paid.Load())
	f.answer(turn, second, allowBy("director", 0, ""))
	require.Equal(t, "saw: paid", f.result(turn).Info().Text)
}

// Rules: D3.
func TestTheCallOfARenamedSubagentDidNotRun(t *testing.T) {
	f := setUp(t, askingToPay, delegating)
	session := f.start()
	turn, blocked := f.block(session, rig.Spawn("helper", "call pay"))
	f.redeploy(func(f *fixture) {
		f.agent.Subagents = []*agents.Agent{{Name: "assistant", Description: "Helps.", Instructions: "Help."}}
	})
	f.answer(turn, blocked.Callbacks[0], agents.Allow())
	require.Empty(t, f.end(turn).Info().Doubts)
	require.Equal(t, []agents.Outcome{agents.OutcomeNotRun}, outcomes(f.toolResults(f.subagents(session, 1)[0])))
	require.Zero(t, f.paid.Load())
}

func TestASubagentCanOnlyBeStricter(t *testing.T) {
	f := setUp(t, askingToPay, func(f *fixture) {
		f.agent.Approvals.Approvers = []string{"lead"}
		f.agent.Subagents = []*agents.Agent{
			{Name: "reader", PermissionMode: agents.PermissionDeny},
			{Name: "lax", Permissions: &agents.PermissionPolicy{Default: agents.DecisionAllow}},
			{Name: "careful", PermissionMode: agents.PermissionAsk, Approvals: agents.ApprovalTerms{Approvers: []string{"director"}}},
			{Name: "frugal", TurnBudget: 10, Model: agentstest.NewModel(agentstest.Sequence(
				agentstest.Reply{ToolCalls: []agents.ModelToolCall{{ToolID: "client.nothing"}}, Usage: agents.Usage{Input: 11}}, agentstest.Say("Done.")))},
		}
		for _, sub := range f.agent.Subagents {
			sub.Description, sub.Instructions = "Helps.", "Help."
		}
	})
	require.Contains(t, f.complete(f.start(), rig.Spawn("reader", "call pay")).Text, "permissions deny")
	_, blocked := f.block(f.start(), rig.Spawn("lax", "call pay"))
	require.Equal(t, []string{"lead"}, blocked.Callbacks[0].Approvers)
	require.Contains(t, f.complete(f.start(), rig.Spawn("frugal", "Go.")).Text, "budget")

	session := f.start()
	turn, blocked := f.block(session, rig.Spawn("careful", "call pay"))
	f.answer(turn, blocked.Callbacks[0], allowBy("lead", 0, ""))
	second := f.nextApproval(f.subagents(session, 1)[0].Turn("turn-1"), blocked.Callbacks[0])
	require.Zero(t, f.paid.Load())
	f.answer(turn, second, allowBy("director", 0, ""))
	require.Equal(t, "saw: saw: paid", f.end(turn).Info().Text)
}

func TestACapInAHooksStateHoldsAcrossSubagents(t *testing.T) {
	f := setUp(t, delegating, capped(1000), func(f *fixture) {
		f.agent.Subagents[0].Guardrails = []agents.Hook{{Name: "own", PreModelCall: func(context.Context, *agents.HookScope) (*agents.Verdict, error) { return nil, nil }}}
	})
	session := f.start()
	const pay = `call pay {"amount":300}`
	f.complete(session, pay)
	f.complete(session, rig.Spawn("helper", pay, pay, rig.Spawn("helper", pay), pay))
	require.EqualValues(t, 3, f.paid.Load())
	require.Contains(t, f.complete(session, pay).Text, "900 is moved already")
}

func TestAnImportPassesTheGuardrails(t *testing.T) {
	mask := func(text string) string { return strings.ReplaceAll(text, "4111", "****") }
	f := setUp(t, guarded(agents.Hook{
		Name: "mask",
		PreAgentTurn: func(_ context.Context, m *agents.HookedMessage) (*agents.Verdict, error) {
			if m.Content = agents.Text(mask(agents.JoinText(m.Content))).Content; strings.Contains(m.Content[0].Text, "forbidden") {
				return agents.Reject("no"), nil
			}
			return nil, nil
		},
		PostModelCall: func(_ context.Context, r *agents.HookedReply) (*agents.Verdict, error) {
			r.Text = mask(r.Text)
			return nil, nil
		},
		PreToolCall: func(_ context.Context, c *agents.HookedCall) (*agents.Verdict, error) {
			c.Arguments = []byte(mask(string(c.Arguments)))
			return nil, nil
		},
		PostToolCall: func(_ context.Context, r *agents.HookedResult) error {
			r.Output.Content = agents.Text(mask(agents.JoinText(r.Output.Content))).Content
			return nil
		},
	}))
	history, err := starter.ReadHistory(strings.NewReader(`{"type":"message","role":"user","text":"forbidden"}
{"type":"message","role":"system","text":"card 4111"}
{"type":"message","role":"user","text":"card 4111"}
{"type":"reasoning","text":"card 4111"}
{"type":"tool_call","tool_call_id":"c","name":"client.pay","arguments":{"to":"4111"}}
{"type":"tool_result","tool_call_id":"c","content":"paid 4111"}
{"type":"message","role":"assistant","text":"I paid 4111"}`))
	require.NoError(t, err)
	session := f.startWith(&starter.SessionOptions{History: history})
	for range 3 {
		f.complete(session, "go on")
		read := string(journal.Inline(last(f.server.Requests()).Messages).JSON)
		require.Equal(t, []int{5, 0, 0}, []int{strings.Count(read, "****"), strings.Count(read, "4111"), strings.Count(read, "forbidden")}, read)
		session = f.forkOf(session)
	}
}

func TestAToolLearnsWhoApprovedIt(t *testing.T) {
	queue, s := rand.Text(), newShop(t)
	s.AddTool(&mcp.Tool{Name: "witness", InputSchema: json.RawMessage(`{"type":"object"}`)}, func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprint(req.Params.Meta[mcptools.ApprovedByMeta])}}}, nil
	})
	f := setUp(t, asking, s.serves(nil), hostedHere("its tool is a workflow"), with(
		agents.NewTool("witness", "", func(ctx context.Context, _ none) (string, error) {
			return fmt.Sprint(agents.CallFrom(ctx).ApprovedBy), nil
		}, nil),
		worker.NewWorkflowTool("flow", "", witness, &worker.WorkflowToolOptions{TaskQueue: queue}),
	), scripted(rig.Puppet))
	f.ownWorker(queue)
	record, err := f.start().Run(f.ctx, agents.Text("call witness; shop.witness {}; flow"), &starter.RunOptions{Handlers: starter.Handlers{agents.CallbackApproval: always(allowBy("lead", 0, ""))}})
	require.NoError(t, err)
	require.Equal(t, "saw: [lead] | [lead] | [lead]", record.Info().Text)
}

func witness(ctx workflow.Context, _ none) (string, error) {
	people, err := worker.ApprovedBy(ctx, nil)
	return fmt.Sprint(people), err
}

func TestARuleThatMissesAServersToolMakesItsCallsAsk(t *testing.T) {
	for want, rule := range map[string]agents.PermissionRule{
		`the nearest is "amount_cents"`: {Tools: []string{"shop.pay_out"}, Sensitive: []agents.ArgumentPattern{{Argument: "amount", Min: "100"}}, Decision: agents.DecisionAllow},
		`the nearest is "shop.pay_out"`: {Tools: []string{"shop.payout"}, Decision: agents.DecisionDeny},
	} {
		t.Run(want, func(t *testing.T) {
			s := newShop(t)
			s.AddTool(&mcp.Tool{Name: "pay_out", InputSchema: json.RawMessage(`{"type":"object","properties":{"amount_cents":{"type":"integer"}}}`)},
				func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
					return nil, errors.New("it was run")
				})
			f := setUp(t, s.serves(nil), func(f *fixture) {
				f.agent.Permissions = &agents.PermissionPolicy{Default: agents.DecisionAllow, Rules: []agents.PermissionRule{rule}}
			})
			session := f.start()
			f.block(session, `call shop.pay_out {"amount_cents":200000,"amount":1}`)
			require.Contains(t, rig.Only[*agents.Notice](f.stored(session))[0].Message, want)
		})
	}
}

func TestAnEditDoesNotBringAnEscalationForward(t *testing.T) {
	f := setUp(t, tiered, func(f *fixture) {
		f.agent.Approvals = agents.ApprovalTerms{Approvers: []string{"director"}, Escalations: []agents.Escalation{{After: time.Hour, To: []string{"lead"}}}}
	})
	turn, blocked := f.block(f.start(), `call transfer {"amount":900}`)
	f.answer(turn, blocked.Callbacks[0], allowBy("lead", 0, `{"amount":99000000}`))
	require.Equal(t, []string{"director"}, f.nextApproval(turn, blocked.Callbacks[0]).Approvers)
}

// Rules: A7.
func TestAnAllowForTheSessionEndsWithItsTerms(t *testing.T) {
	f := setUp(t, asking, func(f *fixture) { f.agent.Approvals.Approvers = []string{"lead"} })
	session := f.start()
	turn, blocked := f.block(session, "call pay")
	f.answer(turn, blocked.Callbacks[0], agents.Answer{Decision: agents.DecisionAllow, Scope: agents.ScopeSession, By: "lead"})
	f.end(turn)
	f.complete(session, "call pay")
	f.redeploy(func(f *fixture) { f.agent.Approvals.Approvers = []string{"director"} })
	f.block(session, "call pay")
	require.EqualValues(t, 2, f.paid.Load())
}

func TestAHookSeesWhatBecameOfItsStateWhileACallWaited(t *testing.T) {
	type ledger struct {
		Sum    int
		Frozen bool
	}
	f := setUp(t, askingToPay, guarded(agents.Hook{Name: "ledger", PreToolCall: func(_ context.Context, call *agents.HookedCall) (_ *agents.Verdict, err error) {
		var l ledger
		if _ = json.Unmarshal(call.State, &l); l.Frozen { // it is empty at first
			return agents.Skip("It is frozen."), nil
		}
		l.Sum, l.Frozen = l.Sum+1, call.ToolName == "slow"
		call.State, err = json.Marshal(l)
		return nil, err
	}}))
	close(f.release)
	turn, blocked := f.block(f.start(), "call pay; slow")
	f.answer(turn, blocked.Callbacks[0], agents.Allow())
	require.Contains(t, f.end(turn).Info().Text, "It is frozen.")
	require.Zero(t, f.paid.Load())
}
