package turn

import (
	"slices"

	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/core/journal"
)

// awaitsVerdict reports whether a call has waited since it was judged, perhaps through a deploy or an edit.
// A further attempt at a call that may have had its effect is not judged again.
func (m *Machine) awaitsVerdict(call journal.OpenCall) bool {
	return call.Stage == journal.Settled && call.Tried == 0 && (m.log.Format >= format.Two || m.leaving)
}

// judge takes one call at a time, since each starts from the hooks' states that the last one left.
func (m *Machine) judge() {
	view := &m.log.View
	if i := slices.IndexFunc(view.Open, m.awaitsVerdict); i >= 0 && !m.hooking && !m.calling && !m.leaving {
		call := view.Open[i]
		m.hooking = true
		m.ready.Judge = &Judging{ToolCall: m.toolCall(call), Hooks: m.log.Memory.Hooks, Grants: m.log.Tail.Grants(), Stale: call.Stale}
	}
}

// Judged takes the answer to the Judging in flight.
func (m *Machine) Judged(judged Judged) {
	m.hooking = false
	if m.write(judged.Facts); m.log.View.Call(judged.Call.ID) != nil {
		m.log.EndPauses(judged.Call.ID)
		m.log.Write(journal.Fact{Judged: &judged.Call})
	}
}

// share puts a root's hook states in the chapter that its subagents read.
func (m *Machine) share() {
	view, states := &m.log.View, m.log.Memory.Hooks
	if m.log.Format >= format.Two && m.scope.Subagent == nil && !states.IsZero() && view.Hooks.IsZero() &&
		slices.ContainsFunc(view.Open, func(c journal.OpenCall) bool { return c.Spawn != nil }) {
		m.log.Write(journal.Fact{Hooks: &states})
	}
}

// swap takes the states that a subagent's hook left, unless another has changed them since it began. It reports false if it must wait.
func (m *Machine) swap(delivery int, swap *Swap) (taken bool) {
	if m.hooking || m.calling {
		return false
	}
	answer := &journal.Swapped{ID: swap.ID, Taken: swap.Was == m.log.Memory.Hooks.Digest()}
	if answer.Taken {
		m.log.Write(journal.Fact{Hooks: &swap.States})
	}
	m.log.Deliver(delivery, journal.Fact{Swapped: answer})
	return true
}
