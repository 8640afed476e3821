package session

import (
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
)

// An Origin is when a turn began, and in whose trace.
type Origin struct {
	Began       time.Time `json:"began"`
	Traceparent string    `json:"traceparent,omitempty"`
}

// An EndedTurn is what telemetry is told of a turn.
type EndedTurn struct {
	Scope        journal.Scope
	Number       int
	Began, Ended time.Time
	Outcome      journal.Outcome
	Usage        agents.Usage
}

// turnScope returns the scope for the active turn's work.
func (m *Machine) turnScope() journal.Scope {
	scope := m.session.Scope
	scope.Traceparent = m.Origin.Traceparent
	scope.Scheduled = m.log.View.Firing != "" || (scope.Subagent != nil && scope.Subagent.Scheduled)
	return scope
}

func (m *Machine) reportEnd(outcome journal.Outcome) {
	m.ready.Ended = append(m.ready.Ended, EndedTurn{
		Scope: m.turnScope(), Number: m.log.View.At.Turn, Began: m.Origin.Began, Ended: m.log.Now, Outcome: outcome, Usage: m.log.View.Usage,
	})
	m.Origin = Origin{}
}
