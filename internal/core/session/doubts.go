package session

import (
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/turn"
)

// settle applies the first answer to a doubt that came between turns, and reports whether it could.
// If a turn begins first, the answers that are left are forwarded to it.
func (m *Machine) settle() bool {
	if m.log.View.Active() || m.closed || len(m.Outbox) == 0 || m.checking == m.Outbox[0].Number {
		return false
	}
	first := m.Outbox[0]
	switch {
	case m.log.Ahead.Wait(first.NotOpen().Callback) == nil:
		m.log.Write(journal.Fact{Refusal: first.NotOpen()})
	case first.Reassignment != nil:
		turn.Reassign(&m.log, 0, first.Reassignment)
	default:
		if m.ready.Check = turn.Settle(&m.log, 0, first.Answer, m.checked); m.ready.Check != nil {
			m.checking = first.Number
			return false
		}
	}
	m.Outbox, m.checked = m.Outbox[1:], nil
	return true
}

// Checking returns the number of the delivery that the latest Check is of.
func (m *Machine) Checking() int { return m.checking }

// Checked takes the verdict on a delivery. One that has gone to a turn since is checked there.
func (m *Machine) Checked(delivery int, checked turn.Checked) {
	if delivery == m.checking {
		m.checking, m.checked = 0, &checked
	}
}
