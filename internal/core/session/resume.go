package session

import (
	"cmp"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/signals"
)

// Failure returns why the latest turn failed, or nil if it did not.
func (m *Machine) Failure() *agents.Failure {
	if outcome := m.log.View.Outcome; outcome != nil {
		return outcome.Failure
	}
	return nil
}

// resume decides the first waiting resume, and reports whether it could.
func (m *Machine) resume() bool {
	if len(m.Resumes) == 0 || (!m.hasRoom() && m.ending == nil) {
		return false
	}
	request, view := m.Resumes[0], &m.log.View
	latest, asked := view.At.Turn, journal.TurnNumber(request.TurnID)
	receipt := journal.Receipt{Verdict: journal.Unresumable, Turn: latest}
	switch {
	case view.Resumes > 0 && view.Resumes <= asked && asked < latest:
		receipt.Verdict, receipt.Turn, receipt.Repeat = journal.Started, asked+1, true
	case m.session.Subagent != nil:
		receipt.Verdict, receipt.Reason = journal.Unsupported, "a subagent's turn cannot be resumed"
	case m.ending != nil:
		receipt.Verdict, receipt.Reason = journal.Terminated, "the session has ended"
	case view.Active():
		receipt.Verdict, receipt.Reason = journal.Busy, "a turn is active"
	case asked != 0 && asked != latest:
		receipt.Reason = request.TurnID + " is not the latest turn"
	case m.Failure() == nil && cmp.Or(view.Outcome, &journal.Outcome{}).StopReason != agents.StopBudgetLimit:
		receipt.Reason = "the latest turn did not fail, nor spend its budget"
	default:
		receipt = m.beginTurn(&journal.Input{Resumes: cmp.Or(view.Resumes, latest), By: view.Firing, Raise: request.Raise}, "")
	}
	m.reply(signals.ResumeSignal, request.RequestID, receipt)
	m.Resumes = m.Resumes[1:]
	return true
}

func (m *Machine) beginTurn(input *journal.Input, traceparent string) journal.Receipt {
	input.Opens = true
	m.log.Write(journal.Fact{Input: input})
	m.Segments, m.IdleSince, m.checking, m.checked = 0, time.Time{}, 0, nil
	m.Origin = Origin{Began: m.log.Now, Traceparent: traceparent}
	return journal.Receipt{Verdict: journal.Started, Turn: m.activeTurn()}
}
