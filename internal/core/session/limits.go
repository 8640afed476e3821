package session

import (
	"time"

	"github.com/perdure-run/agents"
)

func (m *Machine) enforceLimits(now time.Time, drained bool) {
	m.trackIdleness(now)
	reached := func(deadline time.Time) bool { return !deadline.IsZero() && !now.Before(deadline) }
	// A request that waited out a worker's outage shows that the session was not idle.
	quiet := drained && len(m.Messages)+len(m.Outbox)+len(m.Interrupts)+len(m.Resumes) == 0
	switch {
	case reached(m.lifetimeEnd()):
		m.end(agents.CauseLifetimeLimit)
	case reached(m.idleEnd()) && quiet:
		m.end(agents.CauseIdleLimit)
	}
}

func (m *Machine) watchLimits(now time.Time) {
	m.trackIdleness(now)
	for _, deadline := range []time.Time{m.lifetimeEnd(), m.idleEnd()} {
		if m.ending == nil && now.Before(deadline) {
			m.wakeAt(deadline)
		}
	}
}

func (m *Machine) wakeAt(t time.Time) {
	if m.ready.Wake.IsZero() || t.Before(m.ready.Wake) {
		m.ready.Wake = t
	}
}

func (m *Machine) trackIdleness(now time.Time) {
	switch {
	case (m.log.View.Active() || m.standing().Asks) && !m.standing().Idle:
		m.IdleSince = time.Time{}
	case m.IdleSince.IsZero():
		m.IdleSince = now
	}
}

func (m *Machine) lifetimeEnd() time.Time { return after(m.session.CreatedAt, m.session.LifetimeLimit) }

func (m *Machine) idleEnd() time.Time { return after(m.IdleSince, m.session.IdleLimit) }

func after(start time.Time, limit time.Duration) time.Time {
	if start.IsZero() || limit == 0 {
		return time.Time{}
	}
	return start.Add(limit)
}
