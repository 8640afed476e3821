package turn

import (
	"slices"

	"github.com/perdure-run/agents/internal/journal"
	"github.com/perdure-run/agents/internal/limits"
)

// mostSignIns ends a call whose tool still wants a sign-in after the application has said that it is done.
const mostSignIns = 2

// runTools starts the calls that need no approval or have one. Any other
// settlement has ended its call already.
func (m *Machine) runTools() {
	view := &m.log.View
	spawning := len(slices.DeleteFunc(view.In(journal.Running, journal.Launched), func(c journal.OpenCall) bool { return c.Spawn == nil }))
	for _, call := range view.In(journal.Proposed, journal.Settled) {
		if call.Spawn != nil {
			if spawning++; spawning > call.Spawn.Lanes {
				continue
			}
		}
		m.log.Write(journal.Fact{Run: call.ID})
		m.ready.Tools = append(m.ready.Tools, m.toolCall(call))
	}
}

func (m *Machine) toolCall(call journal.OpenCall) ToolCall {
	return ToolCall{Scope: m.scope, Turn: m.log.View.At.Turn, Call: call.Call, Inline: m.inline()}
}

// inline is each open call's share of a history's room.
func (m *Machine) inline() int {
	return min(limits.InlineBytes, limits.BurstBytes/max(1, len(m.log.View.Open)))
}

// ToolEnded reports how a call left its worker, or how the workflow ended that it launched.
func (m *Machine) ToolEnded(callID string, end ToolEnd) {
	switch call := m.log.View.Call(callID); {
	case call == nil || (call.Stage != journal.Running && call.Stage != journal.Launched):
	case end.Result != nil:
		m.conclude(end.Result)
	case m.stopping || m.log.View.Failure != nil:
		m.log.End(journal.NotRun(callID, "the turn was stopped first."))
	case end.Workflow != nil:
		m.launch(*call, end.Workflow)
	case end.SignIn != nil && call.SignIns < mostSignIns:
		m.ask(m.about(*call, end.SignIn))
	default:
		m.log.End(journal.NotRun(callID, "it still lacks the user's authorization after signing in."))
	}
}

// conclude ends a call that was handed to its tool, by way of any hooks.
func (m *Machine) conclude(result *journal.Result) {
	if m.log.View.Call(result.Call).Hooked {
		m.log.CloseVia(result.Call)
		m.log.Write(journal.Fact{Ran: result})
	} else {
		m.log.End(result)
	}
}

// runHooks shows hooks one result at a time, since each starts from the state that the last one left.
func (m *Machine) runHooks() {
	if waiting := m.log.View.In(journal.Hooking); len(waiting) > 0 && !m.hooking {
		m.hooking = true
		m.ready.Hook = &HookCall{ToolCall: m.toolCall(waiting[0]), Result: *waiting[0].Ran, Hooks: m.log.Memory.Hooks}
	}
}

// Hooked takes the answer to the HookCall in flight.
func (m *Machine) Hooked(hooked Hooked) {
	m.hooking = false
	m.write(hooked.Facts)
	m.log.End(hooked.Result)
}

func (m *Machine) write(facts []journal.Fact) {
	for _, fact := range facts {
		m.log.Write(fact)
	}
}
