package session

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/internal/core/valid"
	"github.com/perdure-run/agents/signals"
)

// Signal takes one signal as it was sent. Whatever is wrong with it is refused visibly.
func (m *Machine) Signal(name string, payload []byte) {
	m.worked = true
	var err error
	var requestID string
	switch verb := turn.VerbOf(m.log.Format, name); {
	case name == turn.RelaySignal:
		var relay turn.Relay
		if err = cmp.Or(json.Unmarshal(payload, &relay), valid.Portable(&relay)); err == nil {
			format.Trim(m.log.Format, &relay)
			m.relay(&relay)
		}
	case verb == nil:
		err = turn.UnknownSignal(m.log.Format)
	case verb.IsAct():
		var act turn.Delivery
		if act, err = verb.Parse(m.log.Format, payload); err == nil {
			m.post(Outgoing{Delivery: act})
		}
	case name == signals.MessageSignal:
		var message signals.Message
		if err = valid.Parse(m.log.Format, payload, &message, valid.Message); err == nil {
			m.Messages = append(m.Messages, NewRequest(message))
		}
		requestID = message.RequestID
	case name == signals.EventSignal:
		var event signals.Event
		if err = valid.Parse(m.log.Format, payload, &event, valid.Event); err == nil {
			m.Messages = append(m.Messages, NewEventRequest(event))
		}
		requestID = event.RequestID
	case name == signals.InterruptSignal:
		var interrupt signals.Interrupt
		if err = valid.Parse(m.log.Format, payload, &interrupt, valid.Interrupt); err == nil {
			m.Interrupts = append(m.Interrupts, interrupt)
		}
		requestID = interrupt.RequestID
	case name == signals.ResumeSignal:
		var resume signals.Resume
		if err = valid.Parse(m.log.Format, payload, &resume, valid.Resume); err == nil {
			m.Resumes = append(m.Resumes, resume)
		}
		requestID = resume.RequestID
	}
	if err == nil {
		return
	}
	name, reason := limits.Clip(name, 64), limits.Clip(err.Error(), 512)
	if requestID != "" {
		m.log.Receipt(journal.Receipt{RequestID: limits.Clip(requestID, 128), Verdict: journal.Invalid, Reason: reason})
	}
	m.notice(name, reason)
}

// Wants reports whether the machine has room for a signal. The others wait
// with the driver, which keeps a rollover's input small.
func (m *Machine) Wants(name string) bool {
	switch {
	case m.closed:
		return true
	case name == signals.MessageSignal, name == signals.EventSignal && m.log.Format >= format.Two:
		return m.ending != nil || (!backlogged(m.Messages) && m.hasRoom())
	case name == signals.InterruptSignal:
		return len(m.Interrupts) < maxWaitingInterrupts
	case name == signals.ResumeSignal:
		return m.hasRoom() && len(m.Resumes) < maxWaitingInterrupts
	}
	return m.hasRoom()
}

const maxWaitingInterrupts = 256

// hasRoom reports whether the journal's writer can be given more.
func (m *Machine) hasRoom() bool {
	if m.log.View.Active() {
		return !backlogged(m.Outbox)
	}
	return !m.log.Tail.Backlogged() && !backlogged(m.Outbox)
}

// requestOverhead stands for a request's ids, key and other short fields.
const requestOverhead = limits.KiB

// backlogged estimates a queue's size, as it is asked far too often to encode it.
func backlogged[T interface{ bytes() int }](queue []T) bool {
	total := 0
	for _, request := range queue {
		total += requestOverhead + request.bytes()
	}
	return total >= limits.BacklogBytes
}

// reply tells a request's sender what became of it: by a receipt if it asked
// for one, and otherwise, for a refusal, by a notice.
func (m *Machine) reply(signal, requestID string, receipt journal.Receipt) {
	switch {
	case receipt.Repeat && signal == signals.EventSignal:
		m.ready.Fates = append(m.ready.Fates, turn.Fate{Text: "An event was repeated, and changed nothing."})
	case receipt.Repeat:
		m.ready.Fates = append(m.ready.Fates, turn.Fate{Text: fmt.Sprintf("A %s was repeated, and changed nothing: turn %d had taken it.", signal, receipt.Turn)})
	case requestID != "" && receipt.Reason != "":
		m.ready.Fates = append(m.ready.Fates, turn.Fate{Text: fmt.Sprintf("REFUSED, the %s: %s.", signal, limits.Clip(receipt.Reason, 256))})
	}
	if requestID != "" {
		receipt.RequestID = requestID
		m.log.Receipt(receipt)
	} else if receipt.Reason != "" {
		m.notice(signal, receipt.Reason)
	}
}

// Unsent tells of a signal that was sent to a segment, which was ended from outside before it was known to have passed it on.
func (m *Machine) Unsent(signal string) {
	m.post(Outgoing{Delivery: turn.Delivery{Notice: &journal.Notice{
		Level: agents.LevelError, Source: "operator",
		Message: "The turn's workflow was ended from outside, so this signal to it may have had no effect: " + signal,
	}}})
}

func (m *Machine) notice(signal, reason string) {
	m.post(Outgoing{Delivery: turn.Delivery{Notice: journal.RefusedSignal(signal, reason)}})
}

func (m *Machine) notActive() journal.Receipt {
	return journal.Receipt{Verdict: journal.Conflict, Turn: m.activeTurn(), Reason: "the turn it is for is not active"}
}

// aimsAtActive reports whether a request for a turn, or for any if turnID is empty, can apply.
func (m *Machine) aimsAtActive(turnID string) bool {
	return m.activeTurn() != 0 && (turnID == "" || turnID == journal.TurnID(m.activeTurn()))
}

// interrupt decides the first waiting interrupt, and reports whether it could.
func (m *Machine) interrupt() bool {
	if len(m.Interrupts) == 0 {
		return false
	}
	request := m.Interrupts[0]
	switch {
	case m.aimsAtActive(request.TurnID):
		m.stoppers = append(m.stoppers, request)
	case m.activeTurn() == 0 && len(m.Messages) > 0:
		// It may be meant for the turn that one of those messages is about to start.
		return false
	default:
		m.reply(signals.InterruptSignal, request.RequestID, m.notActive())
	}
	m.Interrupts = m.Interrupts[1:]
	return true
}
