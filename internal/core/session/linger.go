package session

import (
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/limits"
)

// A session lingers after a turn: it puts off sealing, and stays listed as running. Turns that follow
// each other closely then share that work. Nothing depends on it, since the history has all that is unsealed.
const (
	// lingerBytes is small, because every step of the next turn carries what is unsealed.
	lingerBytes = 4 * limits.KiB
	// stalestListing bounds how old the time and the cost are that lists show of a session which never rests.
	stalestListing = 30 * time.Second
)

// Flush ends the present lingering.
func (m *Machine) Flush() { m.flushing = true }

// Owes reports whether a session with no active turn has yet to seal or to list its last one.
func (m *Machine) Owes() bool {
	return !m.log.View.Active() && (m.sealing || m.status == string(agents.SessionRunning))
}

func (m *Machine) lingers(now time.Time) bool {
	if m.linger == 0 || m.flushing || m.ending != nil || m.ready.RollOver != nil || m.status != string(agents.SessionRunning) {
		return false
	}
	status := m.currentStatus()
	justEnded := status == string(agents.SessionWaiting) && now.Before(m.IdleSince.Add(m.linger)) && now.Sub(m.listedAt) < stalestListing
	return m.standing().Sleeps == m.sleeps && (status == m.status || justEnded)
}

// publish asks for what is due of sealing and listing.
func (m *Machine) publish(now time.Time) {
	lingers, resting := m.lingers(now), !m.log.View.Active()
	m.flushing = false
	if pages := m.log.Tail.Whole(); len(pages) > 0 && !m.sealing && m.ready.RollOver == nil && (!lingers || (resting && m.log.Tail.Bytes() >= lingerBytes)) {
		m.sealing, m.ready.Seal = true, pages
	}
	if m.ready.Lingers = lingers && resting; m.ready.Lingers {
		m.wakeAt(m.IdleSince.Add(m.linger))
	}
	status, sleeps := m.currentStatus(), m.standing().Sleeps
	if lingers || (status == m.status && sleeps == m.sleeps && m.Cost() == m.cost) {
		return
	}
	m.ready.Status, m.ready.Relist, m.ready.ActiveAt = status, sleeps != m.sleeps || m.Cost() != m.cost, now
	if m.linger > 0 && m.status == string(agents.SessionRunning) && status == string(agents.SessionWaiting) {
		m.ready.ActiveAt = m.IdleSince
	}
	m.status, m.sleeps, m.cost, m.listedAt = status, sleeps, m.Cost(), now
}
