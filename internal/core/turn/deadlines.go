package turn

import (
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/core/journal"
)

// mostLooks bounds the wait for a request that was sent in time and has not arrived. Looks are counted, and not
// seconds, so that an outage of the workers uses none up.
const mostLooks = 60

// An overdue wait is past its deadline. A workflow cannot tell when a signal was accepted, so a worker looks that up.
type overdue struct {
	deadline time.Time
	looks    int
	looking  bool
	nextLook time.Time
	// punctual holds what is still to come.
	punctual Punctual
}

// timed returns a copy of the turn's own waits that expire by themselves.
func (m *Machine) timed() []journal.Wait {
	if m.leaving {
		return nil // the next segment keeps their time
	}
	return m.log.View.Where(func(w *journal.Wait) bool { return w.IsOwn() && w.Kind.Rules().Expired != "" })
}

// keepTime finds the waits that are overdue, and raises the reminders and escalations that are due.
func (m *Machine) keepTime() {
	now := m.log.Now
	for _, wait := range m.timed() {
		switch late, due := m.overdue[wait.ID], wait.Due(); {
		case due.IsZero() || now.Before(due):
			m.alert(wait, now)
		case m.log.Format == format.One:
			m.log.Abandon(wait, agents.ResolutionExpired, wait.Kind.Rules().Expired)
		case late == nil:
			m.overdue[wait.ID] = &overdue{deadline: due}
			m.look(wait.ID)
		case len(late.punctual) > 0:
			// Someone whom an escalation has called on may be among those who answered.
			m.alert(wait, due)
		}
	}
	m.expire()
}

func (m *Machine) alert(wait journal.Wait, by time.Time) {
	for alert, ok := wait.NextAlert(); ok && !by.Before(alert.At); alert, ok = wait.NextAlert() {
		m.log.Write(journal.Fact{Update: &journal.Update{Act: journal.Act{Callback: wait.ID, At: m.log.Now}, Change: alert.Change, To: alert.To}})
		wait.Alerts++
	}
}

func (m *Machine) look(waitID string) {
	late := m.overdue[waitID]
	late.looking = true
	late.looks++
	m.ready.Overdue = append(m.ready.Overdue, Overdue{Scope: m.scope, Callback: waitID, Deadline: late.deadline})
}

// Looked takes the answer to an Overdue.
func (m *Machine) Looked(waitID string, punctual Punctual) {
	if late := m.overdue[waitID]; late != nil {
		late.looking, late.punctual, late.nextLook = false, punctual, m.log.Now.Add(time.Second)
	}
}

// isBusy reports whether something else must end before a request that was sent in time can be taken, or given up on.
func (m *Machine) isBusy(late *overdue) bool {
	return late.looking || m.checking || m.log.Tail.Backlogged()
}

// expire ends the overdue waits for which nothing more is on its way.
func (m *Machine) expire() {
	for _, wait := range m.timed() {
		switch late := m.overdue[wait.ID]; {
		case late == nil || m.isBusy(late):
		case len(late.punctual) == 0 || late.looks == mostLooks:
			delete(m.overdue, wait.ID)
			m.log.Abandon(wait, agents.ResolutionExpired, wait.WhyExpired())
		case !m.log.Now.Before(late.nextLook):
			m.look(wait.ID)
		}
	}
}

// applyOverdue applies a request about an overdue wait if it was sent in time, and reports false if that is not yet known.
func (m *Machine) applyOverdue(d Delivery, wait journal.Wait) (taken bool) {
	late := m.overdue[wait.ID]
	accepted, punctual := late.punctual[d.Digest()]
	switch {
	case late.looking:
		return false
	case !punctual:
		m.log.Deliver(d.Number, journal.Fact{Refusal: d.Act().NotOpen()})
	case !m.applyToOwn(d, wait, accepted):
		return false
	}
	delete(late.punctual, d.Digest())
	if now := m.log.View.Wait(wait.ID); now == nil || !now.Due().Equal(late.deadline) {
		delete(m.overdue, wait.ID)
	}
	m.keepTime()
	return true
}

func (m *Machine) watchTime() {
	for _, wait := range m.timed() {
		if late := m.overdue[wait.ID]; late != nil {
			if !m.isBusy(late) {
				m.retryAt(late.nextLook)
			}
			continue
		}
		if due := wait.Due(); !due.IsZero() {
			m.wakeAt(due)
		}
		if alert, ok := wait.NextAlert(); ok {
			m.wakeAt(alert.At)
		}
	}
}
