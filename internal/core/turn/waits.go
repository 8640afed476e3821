package turn

import (
	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/core/journal"
)

// triage ends the calls that the worker refused, and parks those that must wait.
func (m *Machine) triage() {
	var asks []journal.Wait
	for _, call := range m.log.View.In(journal.Proposed, journal.Settled) {
		switch {
		case m.awaitsVerdict(call), m.log.View.Call(call.ID) == nil: // another call may have cancelled it
		case !call.Refusal.IsZero():
			m.log.End(&journal.Result{Call: call.ID, Output: call.Refusal, IsError: true, Outcome: agents.OutcomeNotRun})
		case m.hold(call):
		case call.Approval != nil:
			asks = append(asks, m.about(call, call.Approval))
		case call.Order != nil:
			m.carryOut(call)
		case call.Spawn != nil && call.Spawn.Background && !call.Detached:
			m.detach(call)
		case call.Client != nil && len(call.Charges) == 0 && m.isCleared(call):
			asks = append(asks, m.about(call, call.Client))
		}
	}
	m.open(asks...)
}

func (m *Machine) about(call journal.OpenCall, prompt *journal.Prompt) journal.Wait {
	n := 0
	switch {
	case prompt.Kind == journal.SignIn:
		n = call.SignIns + 1
	case prompt.OfTool:
		n = call.Questions + 1
	case prompt.Kind == journal.Approval && call.Approvals > 0:
		n = call.Approvals + 1
	}
	wait := journal.Wait{
		ID: journal.WaitID(m.scope.ID, prompt.Kind, call.ID, n), Prompt: *prompt, Call: call.ID, Arguments: call.Arguments,
		Private: call.Private, ApprovedBy: call.ApprovedBy(),
	}
	if prompt.Kind == journal.Approval {
		wait.Owner = m.scope.Owner
	}
	format.Trim(m.log.Format, &wait)
	return wait
}

// Asked opens the question of a tool that is still at work.
func (m *Machine) Asked(question journal.Wait) {
	if call := m.log.View.Call(question.Key); call != nil && call.Stage == journal.Running && !m.isEnding() && m.log.View.Wait(question.ID) == nil {
		m.open(journal.Wait{ID: question.ID, Key: call.ID, Arguments: call.Arguments, Prompt: question.Prompt})
	}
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
