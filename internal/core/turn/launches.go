package turn

import (
	"slices"

	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/signals"
)

func (m *Machine) launch(call journal.OpenCall, workflow *Workflow) {
	m.log.EndPauses(call.ID)
	m.log.Write(journal.Fact{Launch: &journal.Launch{Call: call.ID, WorkflowID: workflow.ID}})
	m.launching++
	m.ready.Launches = append(m.ready.Launches, Launch{ToolCall: m.toolCall(call), Workflow: workflow})
}

// Launched says that a Launch has been carried out, and whether its workflow now exists.
func (m *Machine) Launched(workflowID string, exists bool) {
	m.launching--
	if sessionID, ok := journal.SessionOfWorkflow(workflowID); ok && exists {
		m.log.Write(journal.Fact{Spawned: sessionID})
	}
}

// recall cancels the launched workflows, once.
func (m *Machine) recall() {
	if !m.recalled {
		m.recalled, m.ready.Recall = true, Launched(&m.log.View)
	}
}

// Subagents returns the calls that are running as subagents.
func Subagents(v *journal.View) []journal.OpenCall {
	return slices.DeleteFunc(v.In(journal.Launched), func(c journal.OpenCall) bool { return c.Spawn == nil })
}

// awaitsSubagents reports whether a turn that is ending must still hear from any: of the tokens that they
// spent, and of their doubts. One that is slow to stop has its account taken as it stands.
func (m *Machine) awaitsSubagents() bool {
	subagents := Subagents(&m.log.View)
	if m.log.Format == format.One || len(subagents) == 0 {
		return false
	}
	if m.accountsDue.IsZero() {
		m.accountsDue = m.log.Now.Add(subagentGrace)
		// An earlier segment's are looked for only now and then.
		m.collect(slices.DeleteFunc(subagents, func(c journal.OpenCall) bool { return !slices.Contains(m.inherited, c.ID) }), false)
	} else if !m.log.Now.Before(m.accountsDue) && !m.accountsTaken {
		m.accountsDue, m.accountsTaken = m.log.Now.Add(subagentGrace), true
		m.collect(subagents, true)
	}
	if !m.log.Now.Before(m.accountsDue) {
		return false
	}
	m.wakeAt(m.accountsDue)
	return true
}

func (m *Machine) collect(calls []journal.OpenCall, now bool) {
	for _, call := range calls {
		m.ready.Collections = append(m.ready.Collections, Collection{ToolCall: m.toolCall(call), WorkflowID: call.WorkflowID, Now: now})
	}
}

// Launched returns the ids of the workflows that a turn's calls are running as.
func Launched(v *journal.View) (workflowIDs []string) {
	for _, call := range v.In(journal.Launched) {
		workflowIDs = append(workflowIDs, call.WorkflowID)
	}
	return workflowIDs
}

// relay tells a subagent's parent what became of its waits. Its doubts go to the root instead.
func (m *Machine) relay(items []journal.Item) *Relay {
	if m.scope.Subagent == nil {
		return nil
	}
	relay := &Relay{Relayed: journal.Relayed{Call: m.scope.Subagent.Call, Idle: m.log.View.Idle(), Dormant: m.log.View.Dormant()}, Session: m.scope.ID}
	for _, item := range items {
		switch kind, ok := item.WaitKind(); {
		case !ok, kind.Rules().Outlives:
		case item.Aside():
			relay.Asides = append(relay.Asides, item.Fact)
		default:
			relay.Facts = append(relay.Facts, item.Fact)
		}
	}
	if len(relay.Facts)+len(relay.Asides) == 0 && relay.Idle == m.relayed.Idle && relay.Dormant == m.relayed.Dormant {
		return nil
	}
	m.relayed = relay.Relayed
	return relay
}

// mirror journals a subagent's waits as this turn's, so that its readers see them.
func (m *Machine) mirror(delivery int, relay *Relay) {
	view := &m.log.View
	isRelayed := func(id string) bool { return view.Wait(id) != nil && view.Wait(id).Via == relay.Call }
	facts := slices.Concat(relay.Facts, relay.Asides)
	if call := view.Call(relay.Call); call == nil || call.Stage != journal.Launched || call.WorkflowID != signals.SessionWorkflowID(relay.Session) {
		facts = nil
	}
	for _, fact := range facts {
		switch {
		case fact.Wait != nil:
			opened := slices.DeleteFunc(slices.Clone(fact.Wait.Waits), func(p journal.Wait) bool {
				return view.Wait(p.ID) != nil || journal.CallbackSession(m.scope.ID, p.ID) == m.scope.ID
			})
			for i := range opened {
				opened[i].Via = relay.Call
			}
			if len(opened) > 0 {
				m.log.Write(journal.Fact{Wait: &journal.Opening{Waits: opened}})
			}
		case fact.Update != nil && isRelayed(fact.Update.Callback):
			update := *fact.Update
			update.Call = ""
			m.log.Write(journal.Fact{Update: &update})
		case fact.Resolve != nil && isRelayed(fact.Resolve.Callback):
			resolve := *fact.Resolve
			resolve.Call, resolve.Grant, resolve.Finding = "", "", nil
			m.log.Write(journal.Fact{Resolve: &resolve})
		}
	}
	m.log.Deliver(delivery, journal.Fact{Relayed: &relay.Relayed})
}
