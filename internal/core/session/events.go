package session

import (
	"slices"

	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/signals"
)

// NewEventRequest takes a valid payload. An event waits among the messages, and is admitted as they are.
func NewEventRequest(e signals.Event) Request {
	text, key := journal.Inline(journal.EventText(&e)), journal.EventKey(e.Key)
	return Request{Message: text, Key: key, RequestID: e.RequestID, Event: &journal.Arrival{Name: e.Name, Subject: e.Subject, By: e.By, Key: key, Digest: text.Digest()}}
}

// relay passes one on. A timeout waits behind the events that came before it, which may yet end its wait.
func (m *Machine) relay(relay *turn.Relay) {
	if relay.Due != "" && slices.ContainsFunc(m.Messages, func(r Request) bool { return r.Event != nil }) {
		m.Messages = append(m.Messages, Request{Due: relay.Due, Admitted: true})
	} else {
		m.post(Outgoing{Delivery: turn.Delivery{Relay: relay}})
	}
}

// receive keeps an event that came between turns.
func (m *Machine) receive(outgoing Outgoing) {
	receipt := overflowed()
	if m.log.Ahead.HasRoomFor(outgoing.Arrival) {
		receipt = journal.Receipt{Verdict: journal.Received}
		m.log.Receive(0, *outgoing.Arrival)
	}
	m.reply(signals.EventSignal, outgoing.RequestID, receipt)
}

// acknowledgeEvent answers for one that the turn has kept or refused.
func (m *Machine) acknowledgeEvent(outgoing Outgoing, refused bool) {
	event := outgoing.Arrival
	switch {
	case !refused:
		if event.Key != "" {
			m.segment.joined[event.Key] = &journal.KeyUse{Digest: event.Digest, Event: true}
		}
		m.reply(signals.EventSignal, outgoing.RequestID, journal.Receipt{Verdict: journal.Received})
	case outgoing.RequestID != "": // the turn has written the notice
		m.reply(signals.EventSignal, outgoing.RequestID, overflowed())
	}
}

func overflowed() journal.Receipt {
	return journal.Receipt{Verdict: journal.Overloaded, Reason: journal.NoRoom()}
}
