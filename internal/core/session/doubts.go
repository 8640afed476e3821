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
	act := first.Act()
	switch wait := m.log.Ahead.Wait(act.Callback); {
	case wait == nil:
		m.log.Write(journal.Fact{Refusal: act.NotOpen()})
	case act.Amend != nil:
		first.Number = 0 // no turn is there to take it
		act.Amend(&m.log, first.Delivery, *wait, m.log.Now)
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
