package replay_test

import (
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/signals"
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
		require.NoError(s, s.speaking().Interrupt(s.ctx))
		require.NoError(s, s.working().Interrupt(s.ctx))
		require.NoError(s, s.session.Turn(run[*agents.Blocked](s, "call pay").TurnID).Interrupt(s.ctx))
		s.speaking()
		s.cancel()
	}},
	"retry": {play: func(s *stage) {
		run[*agents.Completed](s, failOnce)
		run[*agents.Failed](s, failForGood)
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
