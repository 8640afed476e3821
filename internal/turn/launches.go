package turn

import (
	"slices"

	"github.com/perdure-run/agents/internal/ids"
	"github.com/perdure-run/agents/internal/journal"
	"github.com/perdure-run/agents/signals"
)

func (m *Machine) launch(call journal.OpenCall, workflow *Workflow) {
	m.log.Write(journal.Fact{Launch: &journal.Launch{Call: call.ID, WorkflowID: workflow.ID}})
	m.launching++
	m.ready.Launches = append(m.ready.Launches, Launch{ToolCall: m.toolCall(call), Workflow: workflow})
}

// Launched says that a Launch has been carried out, and whether its workflow now exists.
func (m *Machine) Launched(workflowID string, exists bool) {
	m.launching--
	if sessionID, ok := ids.SessionOf(workflowID); ok && exists {
		m.log.Write(journal.Fact{Spawned: sessionID})
	}
}

// recall cancels the launched workflows, once.
func (m *Machine) recall() {
	if !m.recalled {
		m.recalled, m.ready.Recall = true, Launched(&m.log.View)
	}
}

// Launched returns the ids of the workflows that a turn's calls are running as.
func Launched(v *journal.View) (workflowIDs []string) {
	for _, call := range v.In(journal.Launched) {
		workflowIDs = append(workflowIDs, call.WorkflowID)
	}
	return workflowIDs
}

// relay tells a subagent's parent what became of its callbacks.
func (m *Machine) relay(items []journal.Item) *Relay {
	if m.scope.Subagent == nil {
		return nil
	}
	relay := &Relay{Relayed: journal.Relayed{Call: m.scope.Subagent.Call, Idle: m.log.View.Idle()}, Session: m.scope.ID}
	for _, item := range items {
		if item.Ask != nil || item.Update != nil || item.Resolve != nil {
			relay.Facts = append(relay.Facts, item.Fact)
		}
	}
	if len(relay.Facts) == 0 && relay.Idle == m.relayedIdle {
		return nil
	}
	m.relayedIdle = relay.Idle
	return relay
}

// mirror journals a subagent's callbacks as this turn's, so that its readers and waits see them.
func (m *Machine) mirror(delivery int, relay *Relay) {
	view := &m.log.View
	isRelayed := func(id string) bool { return view.Callback(id) != nil && view.Callback(id).Via == relay.Call }
	facts := relay.Facts
	if call := view.Call(relay.Call); call == nil || call.Stage != journal.Launched || call.WorkflowID != signals.SessionWorkflowID(relay.Session) {
		facts = nil
	}
	for _, fact := range facts {
		switch {
		case fact.Ask != nil:
			opened := slices.DeleteFunc(slices.Clone(fact.Ask.Callbacks), func(p journal.Pending) bool {
				return view.Callback(p.ID) != nil || journal.CallbackSession(m.scope.ID, p.ID) == m.scope.ID
			})
			for i := range opened {
				opened[i].Via = relay.Call
			}
			if len(opened) > 0 {
				m.log.Write(journal.Fact{Ask: &journal.Ask{Callbacks: opened}})
			}
		case fact.Update != nil && isRelayed(fact.Update.Callback):
			update := *fact.Update
			update.Call = ""
			m.log.Write(journal.Fact{Update: &update})
		case fact.Resolve != nil && isRelayed(fact.Resolve.Callback):
			resolve := *fact.Resolve
			resolve.Call, resolve.Grant = "", ""
			m.log.Write(journal.Fact{Resolve: &resolve})
		}
	}
	m.log.Deliver(delivery, journal.Fact{Relayed: &relay.Relayed})
}
