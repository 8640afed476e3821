package turn

import (
	"slices"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/journal"
	"github.com/perdure-run/agents/internal/limits"
	"github.com/perdure-run/agents/signals"
)

// ToolEnded reports the result of a call that was running.
func (m *Machine) ToolEnded(result *journal.Result) {
	if call := m.log.View.Call(result.Call); call != nil && call.Stage == journal.Running {
		m.log.Write(journal.Fact{Result: result})
	}
}

// triage ends the calls that the worker refused, and asks about those that need it.
func (m *Machine) triage(now time.Time) {
	ask := false
	for _, call := range m.log.View.In(journal.Proposed) {
		if !call.Refusal.IsZero() {
			m.log.Write(journal.Fact{Result: &journal.Result{Call: call.ID, Output: call.Refusal, IsError: true, Outcome: agents.OutcomeNotRun}})
		}
		ask = ask || !call.Question.IsZero()
	}
	if ask {
		m.log.Write(journal.Fact{Ask: &journal.Ask{At: now.UTC()}})
	}
	for _, call := range m.log.View.In(journal.Asking) {
		if deadline := m.log.View.Deadline(call); now.Before(deadline) {
			m.wakeAt(deadline)
		}
	}
}

func (m *Machine) answer(delivery int, answer *signals.Answer) {
	asking := m.log.View.In(journal.Asking)
	i := slices.IndexFunc(asking, func(c journal.Call) bool { return journal.CallbackID(c.ID) == answer.CallbackID })
	if i < 0 {
		m.log.Deliver(delivery, journal.Fact{Notice: NotOpen(answer)})
		return
	}
	call := asking[i]
	resolve := &journal.Resolve{Call: call.ID, Resolution: agents.ResolutionAnswered, Answer: &answer.Answer, Key: answer.Key}
	if answer.Scope == agents.ScopeSession {
		resolve.Grant = call.Grant()
	}
	m.log.Deliver(delivery, journal.Fact{Resolve: resolve})
	if answer.Decision != agents.DecisionAllow {
		why := "an approver denied the call."
		if answer.Reason != "" {
			why += " Reason: " + answer.Reason
		}
		m.log.Write(journal.Fact{Result: journal.NotRun(call.ID, why)})
	}
}

func (m *Machine) expire(now time.Time) {
	for _, call := range m.log.View.In(journal.Asking) {
		if deadline := m.log.View.Deadline(call); !deadline.IsZero() && !now.Before(deadline) {
			m.log.Write(journal.Fact{Resolve: &journal.Resolve{Call: call.ID, Resolution: agents.ResolutionExpired}})
			m.log.Write(journal.Fact{Result: journal.NotRun(call.ID, "its approval expired with no answer.")})
		}
	}
}

// runTools starts the calls that need no approval or have one. Any other
// settlement has ended its call already.
func (m *Machine) runTools() {
	view := &m.log.View
	for _, call := range slices.Concat(view.In(journal.Proposed), view.In(journal.Settled)) {
		m.log.Write(journal.Fact{Run: call.ID})
		call.Question = journal.Body[journal.Question]{}
		m.ready.Tools = append(m.ready.Tools, ToolCall{
			Scope: m.scope, Turn: view.At.Turn, Call: call,
			Inline: min(limits.InlineBytes, limits.BurstBytes/len(view.Open)),
		})
	}
}
