package turn

import (
	"time"

	"github.com/perdure-run/agents/internal/core/journal"
)

// Forward queues requests from the session.
func (m *Machine) Forward(forward Forward) {
	m.inbox = append(m.inbox, forward.Deliveries...)
	m.handBack = m.handBack || forward.HandBack
}

// take applies deliveries in order, so one that is being checked holds up the rest.
func (m *Machine) take() {
	for len(m.inbox) > 0 && !m.checking && !m.log.Tail.Backlogged() && m.apply(m.inbox[0]) {
		m.inbox, m.checked = m.inbox[1:], nil
	}
}

func (m *Machine) apply(d Delivery) (taken bool) {
	switch {
	case d.Number <= m.log.View.Taken:
	case d.Input != nil:
		m.log.Deliver(d.Number, journal.Fact{Input: d.Input})
	case d.Notice != nil:
		m.log.Deliver(d.Number, journal.Fact{Notice: d.Notice})
	case d.Relay != nil && d.Relay.Swap != nil:
		return m.swap(d.Number, d.Relay.Swap)
	case d.Relay != nil:
		m.hear(d.Relay)
		m.hearOfWait(d.Relay)
		m.hearOfTask(d.Relay)
		m.mirror(d.Number, d.Relay)
	case d.Arrival != nil:
		m.receive(d.Number, d.Arrival)
	case d.Wake != nil:
		m.wake(d)
	case d.Act() != nil:
		return m.applyToCallback(d)
	}
	return true
}

func (m *Machine) applyToCallback(d Delivery) (taken bool) {
	notOpen := d.Act().NotOpen()
	switch wait := m.log.View.Wait(notOpen.Callback); {
	case wait == nil || !wait.Kind.Rules().Inbox || (wait.Kind.Rules().Outlives && m.scope.Subagent != nil):
		m.log.Deliver(d.Number, journal.Fact{Refusal: notOpen})
	case !wait.IsOwn():
		if d.Answer != nil {
			// The subagent may still be of a format that refuses the field, and its other fields say the same.
			d.Answer = new(*d.Answer)
			d.Answer.Kind = ""
		}
		m.ready.Passes = append(m.ready.Passes, Pass{SessionID: journal.CallbackSession(m.scope.ID, wait.ID), Delivery: d})
		via := m.log.View.Call(wait.Via)
		m.log.Deliver(d.Number, journal.Fact{Relayed: &journal.Relayed{Call: via.ID, Idle: via.Idle, Dormant: via.Dormant}})
	case m.leaving:
		return false // the next segment has the rules of this release
	case m.overdue[wait.ID] != nil:
		return m.applyOverdue(d, *wait)
	default:
		return m.applyToOwn(d, *wait, m.log.Now)
	}
	return true
}

func (m *Machine) applyToOwn(d Delivery, wait journal.Wait, at time.Time) (taken bool) {
	if amend := d.Act().Amend; amend != nil {
		amend(&m.log, d, wait, at)
		return true
	}
	return m.answer(d.Number, d.Answer, wait, at)
}
