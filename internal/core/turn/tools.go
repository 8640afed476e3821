package turn

import (
	"cmp"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
)

// mostSignIns ends a call whose tool still wants a sign-in after the application has said that it is done.
const mostSignIns = 2

// mostQuestions ends a call whose tool never has enough answers.
const mostQuestions = 100

// QuickAttempts bounds the attempts at a repeatable call that fails for no outage.
const QuickAttempts = 3

// runTools starts the calls that need no approval or have one. Any other
// settlement has ended its call already.
func (m *Machine) runTools() {
	view := &m.log.View
	for _, call := range view.In(journal.Proposed, journal.Settled, journal.Resting) {
		switch {
		case call.Stage == journal.Resting && m.log.Now.Before(call.Again.At):
			m.retryAt(call.Again.At)
			continue
		case m.awaitsVerdict(call), call.Client != nil && len(call.Charges) == 0, call.Order != nil, call.Stage == journal.Resting && m.hold(call), !m.isCleared(call), !view.HasPlaceFor(call):
			continue
		}
		m.log.Write(journal.Fact{Run: call.ID})
		m.ready.Tools = append(m.ready.Tools, m.toolCall(call))
	}
}

func (m *Machine) toolCall(call journal.OpenCall) ToolCall {
	work := ToolCall{Scope: m.scope, Turn: m.log.View.At.Turn, Call: call.Call, Inline: m.inline(), Tried: call.Tried, Answered: call.Answered}
	if call.Again != nil {
		work.Before = call.Again.Result.Outcome
	}
	return work
}

// inline is each open call's share of a history's room.
func (m *Machine) inline() int {
	return min(limits.InlineBytes, limits.BurstBytes/max(1, len(m.log.View.Open)))
}

// ToolEnded reports how a call left its worker, or how the workflow ended that it launched.
func (m *Machine) ToolEnded(callID string, end ToolEnd) {
	call := m.log.View.Call(callID)
	if call == nil || (call.Stage != journal.Running && call.Stage != journal.Launched) {
		return
	}
	switch m.log.EndQuestions(callID); {
	case end.Setback != nil && !m.isEnding() && m.planAttempt(*call, end):
	case end.Result != nil:
		m.log.Doubt(end.Doubts...)
		if end.Notice != nil {
			m.log.Write(journal.Fact{Notice: end.Notice})
		}
		m.conclude(end.Result)
	case m.isEnding():
		m.log.End(journal.NotRun(callID, "the turn was stopped first."))
	case end.Stale:
		m.log.Write(journal.Fact{Stale: callID})
	case end.Reserved:
		m.log.EndPauses(callID)
		m.open(m.about(*call, call.Client))
	case end.Workflow != nil:
		m.launch(*call, end.Workflow)
	case end.Question != nil && call.Questions < mostQuestions:
		m.log.EndPauses(callID)
		m.open(m.about(*call, end.Question))
	case end.Question != nil:
		m.log.End(journal.NotRun(callID, "it asked too many questions."))
	case end.SignIn != nil && call.SignIns < mostSignIns:
		m.log.EndPauses(callID)
		m.open(m.about(*call, end.SignIn))
	default:
		m.log.End(journal.NotRun(callID, "it still lacks the user's authorization after signing in."))
	}
}

func (m *Machine) isEnding() bool { return m.stopping || m.log.View.Failure != nil }

// planAttempt reports whether a call that had a setback is to be tried again.
func (m *Machine) planAttempt(call journal.OpenCall, end ToolEnd) (again bool) {
	kind := end.Setback.Kind
	met := outage{key: agents.PauseTool, patience: call.RetryFor, failure: agents.Failure{Code: agents.CodeToolRaised, Message: end.Setback.Message, Retryable: true}}
	entered := kind == NoAnswer || kind == Errored
	patient := call.RetryFor > 0 && kind != Errored
	switch {
	case kind == NoArchive:
		met = archiveOutage(end.Setback.Message)
	case kind == NoSource && call.Allowed != nil:
		// A person's approval is not spent on a server that is away for a moment.
		met.patience = cmp.Or(call.RetryFor, limits.ToolRetryFor)
	case !call.Repeatable, !patient && (!entered || call.Tried+1 >= QuickAttempts):
		return false
	}
	at, again := m.nextAttempt(m.pause(call.ID, met), 0)
	if again {
		m.log.Write(journal.Fact{Again: &journal.Again{Call: call.ID, At: at, Result: end.Result, Entered: entered}})
	}
	return again
}

// conclude ends a call that was handed to its tool, by way of any hooks.
func (m *Machine) conclude(result *journal.Result) {
	if m.log.View.Call(result.Call).Hooked {
		m.log.Release(result.Call)
		m.log.Write(journal.Fact{Ran: result})
	} else {
		m.log.End(result)
	}
}

// runHooks shows hooks one result at a time, since each starts from the state that the last one left.
func (m *Machine) runHooks() {
	if waiting := m.log.View.In(journal.Hooking); len(waiting) > 0 && !m.hooking && !m.calling {
		m.hooking = true
		m.ready.Hook = &HookCall{ToolCall: m.toolCall(waiting[0]), Result: *waiting[0].Ran, Hooks: m.log.Memory.Hooks}
	}
}

// Hooked takes the answer to the HookCall in flight.
func (m *Machine) Hooked(call *HookCall, hooked Hooked) {
	m.hooking = false
	if m.write(hooked.Facts); hooked.Result == nil {
		m.log.Withhold(&call.Result, "hooks could not be run on it.")
	} else {
		m.log.End(hooked.Result)
	}
}

func (m *Machine) write(facts []journal.Fact) {
	for _, fact := range facts {
		m.log.Write(fact)
	}
}
