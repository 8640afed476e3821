package replay_test

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
	"github.com/perdure-run/agents/worker"
)

// A scenario has an agent and a session of its own, both under its name.
type scenario struct {
	// agent, if set, changes the agent of newCast.
	agent  func(*agents.Agent)
	tuning worker.Tuning
	play   func(*stage)
}

// leftBlocked is the scenario whose turn a later release must be able to approve.
const leftBlocked = "blocked"

var scenarios = map[string]scenario{
	leftBlocked: {play: func(s *stage) {
		run[*agents.Completed](s, "hello")
		run[*agents.Blocked](s, `call pay {"amount":5}`)
	}},
	"tools": {play: func(s *stage) {
		run[*agents.Completed](s, "call look; look; absent")
		run[*agents.Completed](s, strings.Repeat("archived ", 3000))
		s.cancel()
	}},
	"approval": {play: func(s *stage) {
		s.answer(run[*agents.Blocked](s, "call look; pay; pay"), agents.Allow(), agents.Deny("once is enough"))
		s.answer(run[*agents.Blocked](s, "call pay"), agents.Answer{Decision: agents.DecisionAllow, Scope: agents.ScopeSession})
		run[*agents.Completed](s, "call pay")
	}},
	"expiry": {agent: func(a *agents.Agent) { a.Approvals.Timeout = 200 * time.Millisecond }, play: func(s *stage) {
		require.Contains(s, ends[*agents.Completed](s, s.begin("call pay")).Text, "expired")
	}},
	"steer": {play: func(s *stage) {
		blocked := run[*agents.Blocked](s, "call pay")
		s.refused("too soon")
		require.NoError(s, s.session.Turn(blocked.TurnID).Steer(s.ctx, agents.Text("and then stop"), nil))
		s.answer(blocked, agents.Allow())
	}},
	"interrupt": {play: func(s *stage) {
		require.NoError(s, s.speaking().Interrupt(s.ctx, nil))
		require.NoError(s, s.working().Interrupt(s.ctx, nil))
		require.NoError(s, s.session.Turn(run[*agents.Blocked](s, "call pay").TurnID).Interrupt(s.ctx, nil))
		s.speaking()
		s.cancel()
	}},
	"retry": {play: func(s *stage) {
		run[*agents.Completed](s, failOnce)
		run[*agents.Failed](s, failForGood)
	}},
	"resume": {play: func(s *stage) {
		run[*agents.Failed](s, refuseOnce)
		turn, err := s.session.Resume(s.ctx, nil)
		require.NoError(s, err)
		ends[*agents.Completed](s, turn)
	}},
	"doubt": {agent: func(a *agents.Agent) {
		a.Subagents, a.Notifiers = []*agents.Agent{{Name: "clerk", Description: "Pays.", Instructions: "Pay."}}, []agents.Notifier{deaf{}}
	}, play: func(s *stage) {
		run[*agents.Completed](s, "call refund")
		s.answer(run[*agents.Blocked](s, rig.Spawn("clerk", "call refund")), agents.DidNotHappen())
		s.answer(run[*agents.Blocked](s, "call refund"), agents.Happened("refunded"))
		_, err := s.session.Answer(s.ctx, run[*agents.Completed](s, "call refund").Doubts[0].ID, agents.Happened("refunded"), nil)
		require.NoError(s, err)
	}},
	"reconcile": {agent: func(a *agents.Agent) {
		lose := func(context.Context, struct{}) (string, error) { return "", io.ErrUnexpectedEOF }
		a.Tools = append(a.Tools, agents.NewTool("put", "", lose, &agents.ToolOptions{
			Idempotent: true, RetryFor: time.Second,
			Reconcile: agents.ReconcileWith(func(context.Context, struct{}) (string, bool, error) { return "put", true, nil }),
		}))
	}, play: func(s *stage) {
		s.begin("call put")
		for event, err := range s.session.Events(s.ctx, nil) {
			require.NoError(s, err)
			if _, settled := event.(*agents.CallbackResolved); settled {
				break
			}
		}
		ends[*agents.Completed](s, s.session.Turn("turn-1"))
	}},
	"operator": {play: func(s *stage) {
		workflowID := signals.SessionWorkflowID(s.session.ID())
		require.NoError(s, s.temporal.SignalWorkflow(s.ctx, workflowID, "", signals.MessageSignal, "malformed"))
		turn := s.working()
		require.NoError(s, s.temporal.TerminateWorkflow(s.ctx, signals.TurnWorkflowID(s.session.ID(), 1, 1), "", "stuck"))
		ends[*agents.Interrupted](s, turn)
		s.speaking()
		require.NoError(s, s.temporal.TerminateWorkflow(s.ctx, workflowID, "", "stuck"))
		rig.Collect(s, s.session.Events(s.ctx, nil))
	}},
	"tiers": {agent: func(a *agents.Agent) {
		a.Subagents = []*agents.Agent{{Name: "clerk", Description: "Pays.", Instructions: "Pay."}}
		a.Permissions.Rules = slices.Insert(a.Permissions.Rules, 0, agents.PermissionRule{
			Tools: []string{"client.pay"}, When: []agents.ArgumentPattern{{Argument: "amount", Min: "100"}},
			Decision: "ask", Approvals: &agents.ApprovalTerms{Approvers: []string{"director"}},
		})
		a.Guardrails = []agents.Hook{{Name: "count", PreToolCall: func(_ context.Context, call *agents.HookedCall) (*agents.Verdict, error) {
			call.State = append(call.State, '1')
			return nil, nil
		}}}
	}, play: func(s *stage) {
		blocked := run[*agents.Blocked](s, rig.Spawn("clerk", `call pay {"amount":5}`))
		_, err := s.session.Answer(s.ctx, blocked.Callbacks[0].ID, agents.Answer{Decision: agents.DecisionAllow, Arguments: []byte(`{"amount":500}`)}, nil)
		require.NoError(s, err)
		next, err := s.session.Turn(blocked.TurnID).Result(s.ctx, &starter.ResultOptions{After: blocked})
		require.NoError(s, err)
		blocked = rig.As[*agents.Blocked](s, next)
		_, err = s.session.Reassign(s.ctx, blocked.Callbacks[0].ID, agents.Reassignment{Approvers: []string{"auditor"}}, nil)
		require.NoError(s, err)
		s.answer(blocked, agents.Answer{Decision: agents.DecisionAllow, By: "auditor"})
	}},
	"quorum": {agent: func(a *agents.Agent) {
		a.Approvals = agents.ApprovalTerms{Timeout: time.Hour, Reminders: []time.Duration{time.Millisecond}, Approvers: []string{"treasurer", "auditor"}, Quorum: 2}
		a.Notifiers = []agents.Notifier{deaf{}}
	}, play: func(s *stage) {
		blocked := run[*agents.Blocked](s, "call pay")
		id := blocked.Callbacks[0].ID
		_, err := s.session.Answer(s.ctx, id, agents.Allow(), nil)
		require.ErrorIs(s, err, agents.ErrNotApprover)
		_, err = s.session.Extend(s.ctx, id, agents.Extension{Deadline: time.Now().Add(2 * time.Hour), By: "auditor"}, nil)
		require.NoError(s, err)
		_, err = s.session.Answer(s.ctx, id, agents.Answer{Decision: agents.DecisionAllow, By: "auditor", Arguments: []byte(`{"amount":1}`)}, nil)
		require.NoError(s, err)
		s.answer(blocked, agents.Answer{Decision: agents.DecisionAllow, By: "treasurer", Revision: 1})
	}},
	"subagent": {tuning: worker.Tuning{RollOverEvents: 40}, agent: func(a *agents.Agent) {
		a.Subagents = []*agents.Agent{{Name: "clerk", Description: "Pays.", Instructions: "Pay."}}
	}, play: func(s *stage) {
		blocked := run[*agents.Blocked](s, rig.Spawn("clerk", "call pay"))
		for range 5 {
			s.refused("too soon")
		}
		s.answer(blocked, agents.Allow())
		require.NoError(s, s.session.Turn(run[*agents.Blocked](s, rig.Spawn("clerk", "call pay")).TurnID).Interrupt(s.ctx, nil))
	}},
	"hooks": {agent: func(a *agents.Agent) {
		a.AutoCompactThreshold = 1000
		a.Tools = append(a.Tools, agents.NewClientTool[struct{}, string]("ask", "", nil))
		a.Hooks = []agents.Hook{{
			Name:         "tally",
			PreAgentTurn: func(context.Context, *agents.HookedMessage) (*agents.Verdict, error) { return nil, nil },
			PostToolCall: func(_ context.Context, result *agents.HookedResult) error {
				result.State = append(result.State, '1')
				return nil
			},
		}}
	}, play: func(s *stage) {
		s.answer(run[*agents.Blocked](s, "call look; ask"), agents.ToolResult(strings.Repeat("long ", 1000)))
		require.NotEmpty(s, rig.Only[*agents.CheckpointEntry](rig.Collect(s, s.session.Entries(s.ctx, nil))))
	}},
	"waits": {tuning: worker.Tuning{RollOverEvents: 60}, agent: func(a *agents.Agent) {
		a.Subagents = []*agents.Agent{{Name: "clerk", Description: "Waits.", Instructions: "Wait."}}
		a.BuiltinTools = []agents.BuiltinTool{agents.BuiltinSleep, agents.BuiltinWaitForEvent, agents.BuiltinAskUser, agents.BuiltinBackgroundTasks}
	}, play: func(s *stage) {
		const wait = `agents.wait_for_event {"names":["paid"],"timeout_seconds":%v}`
		send := func() { require.NoError(s, s.session.SendEvent(s.ctx, agents.OutsideEvent{Name: "paid"}, nil)) }
		send()
		run[*agents.Completed](s, fmt.Sprintf(`call agents.sleep {"seconds":0.1}; `+wait+"; "+wait, 0.2, 0.2))
		s.answer(run[*agents.Blocked](s, `call agents.ask_user {"question":"Which?"}`), agents.Reply("That one."))
		turn := s.begin(rig.InBackground("clerk", fmt.Sprintf("call "+wait, 3600), `call agents.sleep {"seconds":3600}`))
		_, err := turn.Result(s.ctx, &starter.ResultOptions{UntilDormant: true})
		require.NoError(s, err)
		send()
		_, err = s.session.Wake(s.ctx, nil)
		require.NoError(s, err)
		ends[*agents.Completed](s, turn)
	}},
	"money": {agent: func(a *agents.Agent) {
		a.Model = agents.WithLimit(agents.WithPrice(a.Model, agents.Price{Input: "1000", Output: "1000"}), agents.ModelLimit{Concurrent: 4, RequestsPerMinute: 6000})
		a.Mandates = []agents.Mandate{{Tools: []string{"client.pay"}, Argument: "amount", Max: "10", Period: agents.PeriodMonth}}
	}, play: func(s *stage) {
		run[*agents.Completed](s, "hello")
		s.answer(run[*agents.Blocked](s, `call pay {"amount":6}`), agents.Allow())
		run[*agents.Completed](s, `call pay {"amount":11}`)
	}},
	"firing": {agent: func(a *agents.Agent) {
		a.Schedules = []agents.Schedule{{Name: "leap", Cron: "0 0 29 2 *", Session: "firing", Message: "hello"}}
	}, play: func(s *stage) {
		schedule := s.client.Schedule("firing:leap")
		require.NoError(s, schedule.Fire(s.ctx))
		for event, err := range s.session.Events(s.ctx, nil) {
			require.NoError(s, err)
			if message, ok := event.(*agents.EntryCompleted); ok {
				if sent, ok := message.Entry.(*agents.MessageEntry); ok {
					require.NoError(s, s.temporal.GetWorkflow(s.ctx, sent.By, "").Get(s.ctx, nil))
					s.firings = append(s.firings, s.history(&commonpb.WorkflowExecution{WorkflowId: sent.By}))
					break
				}
			}
		}
		require.NoError(s, schedule.Delete(s.ctx))
	}},
	"rollover": {tuning: worker.Tuning{RollOverEvents: 30}, play: func(s *stage) {
		run[*agents.Completed](s, "hello")
		blocked := run[*agents.Blocked](s, "call pay")
		for range 5 {
			s.refused("too soon")
		}
		s.answer(blocked, agents.Allow())
		require.NoError(s, s.temporal.GetWorkflow(s.ctx, signals.TurnWorkflowID(s.session.ID(), 2, 2), "").Get(s.ctx, nil), "the turn has a second segment")
	}},
}
