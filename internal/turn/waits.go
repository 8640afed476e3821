package turn

import (
	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/journal"
)

// triage ends the calls that the worker refused, and parks those that must wait.
func (m *Machine) triage() {
	var asks []journal.Wait
	for _, call := range m.log.View.In(journal.Proposed, journal.Settled) {
		switch {
		case !call.Refusal.IsZero():
			m.log.End(&journal.Result{Call: call.ID, Output: call.Refusal, IsError: true, Outcome: agents.OutcomeNotRun})
		case m.hold(call):
		case call.Approval != nil:
			asks = append(asks, m.about(call, call.Approval))
		case call.Client != nil && m.isCleared(call):
			asks = append(asks, m.about(call, call.Client))
		}
	}
	m.open(asks...)
}

func (m *Machine) about(call journal.OpenCall, prompt *journal.Prompt) journal.Wait {
	n := 0
	if prompt.Kind == journal.SignIn {
		n = call.SignIns + 1
	}
	return journal.Wait{ID: journal.WaitID(m.scope.ID, prompt.Kind, call.ID, n), Prompt: *prompt, Call: call.ID, Arguments: call.Arguments}
}

// waitID returns the id of a wait that is about to open, of a kind that a call can have any number of.
func (m *Machine) waitID(kind journal.Kind, callID string) string {
	return journal.WaitID(m.scope.ID, kind, callID, m.log.Tail.Next().Index)
}

func (m *Machine) open(waits ...journal.Wait) {
	for i := range waits {
		wait := &waits[i]
		if wait.OpenedAt = m.log.Now; wait.Terms.Timeout > 0 {
			wait.Until = m.log.Now.Add(wait.Terms.Timeout)
		}
	}
	if len(waits) > 0 {
		m.log.Write(journal.Fact{Wait: &journal.Opening{Waits: waits}})
	}
}

// timed returns a copy of the turn's own waits that expire by themselves.
func (m *Machine) timed() []journal.Wait {
	return m.log.View.Where(func(w *journal.Wait) bool { return w.IsOwn() && w.Kind.Rules().Expired != "" })
}

// keepTime expires waits, and raises the reminders and escalations that are due.
func (m *Machine) keepTime() {
	now := m.log.Now
	for _, wait := range m.timed() {
		if !wait.Until.IsZero() && !now.Before(wait.Until) {
			m.log.Abandon(wait, agents.ResolutionExpired, wait.Kind.Rules().Expired)
			continue
		}
		for alert, ok := wait.NextAlert(); ok && !now.Before(alert.At); alert, ok = wait.NextAlert() {
			m.log.Write(journal.Fact{Update: &journal.Update{Act: journal.Act{Callback: wait.ID, At: now}, Change: alert.Change, To: alert.To}})
			wait.Alerts++
		}
	}
}

func (m *Machine) watchTime() {
	for _, wait := range m.timed() {
		if !wait.Until.IsZero() {
			m.wakeAt(wait.Until)
		}
		if alert, ok := wait.NextAlert(); ok {
			m.wakeAt(alert.At)
		}
	}
}
