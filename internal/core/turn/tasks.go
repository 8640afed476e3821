package turn

import (
	"fmt"
	"slices"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/money"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
)

// detach gives a call to a subagent its receipt. It is then a task, which starts as any subagent does.
func (m *Machine) detach(call journal.OpenCall) {
	if len(m.log.View.Tasks()) >= limits.Tasks {
		m.log.End(journal.NotRun(call.ID, fmt.Sprintf("%d background tasks have yet to end, which is the limit.", limits.Tasks)))
		return
	}
	receipt := journal.TextOutput("The subagent works in the background, as the task " + call.ID + ". Its result will come in a message, and this turn does not end before it.")
	m.log.Write(journal.Fact{Detached: &journal.Result{Call: call.ID, Outcome: agents.OutcomeRan, Output: journal.Inline(receipt)}})
}

func (m *Machine) taskIDs() (ids []string) {
	for _, task := range m.log.View.Tasks() {
		ids = append(ids, task.ID)
	}
	return ids
}

// working returns those of some tasks that have not ended.
func (m *Machine) working(ids []string) []string {
	return slices.DeleteFunc(m.taskIDs(), func(id string) bool { return !slices.Contains(ids, id) })
}

// unknownTask returns the first id that a wait for tasks names and that no call can have had, or "".
func (m *Machine) unknownTask(wait journal.Wait) string {
	for _, id := range wait.Names {
		if wait.Kind == journal.Tasks && !journal.IsCallID(id) {
			return id
		}
	}
	return ""
}

func (m *Machine) refuseTask(call journal.OpenCall, id string) {
	m.log.End(journal.NotRun(call.ID, fmt.Sprintf("no task %q is at work. Those that are: %v.", id, m.taskIDs())))
}

// direct steers or cancels a task. It leaves the call for later if the task is just being started.
func (m *Machine) direct(call journal.OpenCall) {
	id := call.Order.Names[0]
	switch task := m.log.View.Call(id); {
	case task == nil || !task.Detached || task.Stage == journal.Hooking:
		m.refuseTask(call, id)
	case task.Stage == journal.Running:
	case task.Stage != journal.Launched && call.Order.Cancel:
		m.log.Drop(id, "the task was cancelled before it began.")
		m.succeed(call.ID, "The task is cancelled.")
	case task.Stage != journal.Launched:
		m.log.End(journal.NotRun(call.ID, "the task waits for its turn, and has not begun. Cancel it, and start another."))
	case call.Order.Cancel:
		m.ready.Recall = append(m.ready.Recall, task.WorkflowID)
		m.succeed(call.ID, "The task is being stopped. A message will say how it ended.")
	default:
		m.pass(journal.SubagentID(m.scope.ID, id), &Relay{Steer: call.Order.Steer})
		m.succeed(call.ID, "The message is sent. The task reads it at its next step, unless it has just ended.")
	}
}

// stopTasks cancels those of a turn that a hook or its budget has stopped, which would otherwise wait for them.
func (m *Machine) stopTasks() {
	view := &m.log.View
	if view.Stop == "" || view.Thinking || view.Unread > 0 {
		return
	}
	for _, task := range view.Tasks() {
		switch {
		case task.Stage == journal.Launched && !m.recalledTasks[task.ID]:
			m.recalledTasks[task.ID] = true
			m.ready.Recall = append(m.ready.Recall, task.WorkflowID)
		case !slices.Contains([]journal.Stage{journal.Running, journal.Launched, journal.Hooking}, task.Stage):
			m.log.Drop(task.ID, "the turn was stopped first.")
		}
	}
}

// remindOfTasks follows a compaction, which may have left their receipts out.
func (m *Machine) remindOfTasks(facts []journal.Fact) {
	if ids := m.taskIDs(); len(ids) > 0 && slices.ContainsFunc(facts, func(f journal.Fact) bool { return f.Compacted != nil }) {
		m.tell(agents.ContextSource, agents.Context{Source: "perdure", Text: fmt.Sprintf("These background tasks of yours are still at work: %v.", ids)})
	}
}

// reserved returns what tasks may still spend.
func (m *Machine) reserved() (tokens int, cost agents.Decimal) {
	for _, task := range m.log.View.Tasks() {
		if task.Spawn != nil {
			tokens, cost = tokens+task.Spawn.Budget, money.Add(cost, task.Spawn.CostBudget)
		}
	}
	return tokens, cost
}

// hearOfTask takes a parent's message, or the last word of a subagent that an earlier segment launched.
func (m *Machine) hearOfTask(relay *Relay) {
	if !relay.Steer.IsZero() && m.scope.Subagent != nil {
		m.log.Write(journal.Fact{Input: &journal.Input{Message: relay.Steer}})
	} else if call := m.log.View.Call(relay.Call); relay.Concluded != nil && call != nil && call.Stage == journal.Launched && slices.Contains(m.inherited, call.ID) {
		m.ready.Collections = append(m.ready.Collections, Collection{ToolCall: m.toolCall(*call), WorkflowID: call.WorkflowID, Concluded: relay.Concluded})
	}
}
