package turn

import (
	"slices"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/journal"
)

// triage ends the calls that the worker refused, and asks about those that need it.
func (m *Machine) triage() {
	var asks []journal.Pending
	for _, call := range m.log.View.In(journal.Proposed, journal.Settled) {
		switch {
		case !call.Refusal.IsZero():
			m.log.End(&journal.Result{Call: call.ID, Output: call.Refusal, IsError: true, Outcome: agents.OutcomeNotRun})
		case call.Approval != nil:
			asks = append(asks, m.about(call, call.Approval))
		case call.Client != nil:
			asks = append(asks, m.about(call, call.Client))
		}
	}
	m.ask(asks...)
}

func (m *Machine) about(call journal.OpenCall, prompt *journal.Prompt) journal.Pending {
	id := journal.CallbackID(m.scope.ID, prompt.Kind, call.ID, call.SignIns)
	return journal.Pending{ID: id, Prompt: *prompt, Call: call.ID, Arguments: call.Arguments}
}

func (m *Machine) ask(callbacks ...journal.Pending) {
	for i := range callbacks {
		pending := &callbacks[i]
		if pending.OpenedAt = m.log.Now; pending.Terms.Timeout > 0 {
			pending.Deadline = m.log.Now.Add(pending.Terms.Timeout)
		}
	}
	if len(callbacks) > 0 {
		m.log.Write(journal.Fact{Ask: &journal.Ask{Callbacks: callbacks}})
	}
}

// own returns a copy of the open callbacks that are not a subagent's.
func (m *Machine) own() []journal.Pending {
	return slices.DeleteFunc(slices.Clone(m.log.View.Pending), func(p journal.Pending) bool { return !p.IsOwn() })
}

// keepTime expires callbacks, and raises the reminders and escalations that are due.
func (m *Machine) keepTime() {
	now := m.log.Now
	for _, pending := range m.own() {
		if !pending.Deadline.IsZero() && !now.Before(pending.Deadline) {
			m.log.Abandon(pending, agents.ResolutionExpired, expiredText[pending.Kind])
			continue
		}
		for alert, ok := pending.NextAlert(); ok && !now.Before(alert.At); alert, ok = pending.NextAlert() {
			m.log.Write(journal.Fact{Update: &journal.Update{Act: journal.Act{Callback: pending.ID, At: now}, Change: alert.Change, To: alert.To}})
			pending.Alerts++
		}
	}
}

var expiredText = map[agents.CallbackKind]string{
	agents.CallbackApproval:   "its approval expired with no answer.",
	agents.CallbackClientTool: "its time ran out with no answer.",
	agents.CallbackSignIn:     "the user did not sign in in time.",
}

func (m *Machine) watchTime() {
	for _, pending := range m.own() {
		if !pending.Deadline.IsZero() {
			m.wakeAt(pending.Deadline)
		}
		if alert, ok := pending.NextAlert(); ok {
			m.wakeAt(alert.At)
		}
	}
}
