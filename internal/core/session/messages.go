package session

import (
	"fmt"
	"slices"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/internal/core/valid"
	"github.com/perdure-run/agents/signals"
)

// A Request is a message or an event that waits for a decision.
type Request struct {
	Message     journal.Body[agents.Message] `json:"message"`
	Mode        signals.Mode                 `json:"mode"`
	TurnID      string                       `json:"turn_id,omitempty"`
	Key         string                       `json:"key,omitempty"`
	By          string                       `json:"by,omitempty" since:"2"`
	RequestID   string                       `json:"request_id,omitempty"`
	Traceparent string                       `json:"traceparent,omitempty"`
	// Admitted says that the message is sound and that its key is unused.
	Admitted bool `json:"admitted,omitempty"`
	// Event is set if Message is the text of one. A request with Due is only the timeout of a wait for one, as in a [turn.Relay].
	Event *journal.Arrival `json:"event,omitempty" since:"2"`
	Due   string           `json:"due,omitempty" since:"2"`
}

// Digest is that of what was sent.
func (r Request) Digest() string {
	if r.Event != nil {
		return r.Event.Digest
	}
	return r.Message.Digest()
}

func (r Request) signal() string {
	if r.Event != nil {
		return signals.EventSignal
	}
	return signals.MessageSignal
}

// NewRequest takes a valid payload.
func NewRequest(m signals.Message) Request {
	body := journal.Body[agents.Message]{Hash: m.Stored}
	if m.Stored == "" {
		body = journal.Inline(valid.Content(&m))
	}
	return Request{Message: body, Mode: m.Mode, TurnID: m.TurnID, Key: m.Key, By: m.By, RequestID: m.RequestID, Traceparent: m.Traceparent}
}

// Undecided returns the messages and events that have had no effect yet, in order.
func (q *Queues) Undecided() (requests []Request) {
	for _, outgoing := range q.Outbox {
		if outgoing.Input != nil || outgoing.Arrival != nil {
			requests = append(requests, outgoing.request())
		}
	}
	return slices.DeleteFunc(append(requests, q.Messages...), func(r Request) bool { return r.Due != "" })
}

func (r Request) bytes() int { return len(r.Message.JSON) }

// An Admission asks the archive about a message.
type Admission struct {
	Scope       journal.Scope                `json:"scope"`
	Message     journal.Body[agents.Message] `json:"message"`
	Key         string                       `json:"key,omitempty"`
	Traceparent string                       `json:"traceparent,omitempty"`
	// Steers says that the message cannot begin a turn.
	Steers bool `json:"steers,omitempty"`
	// Event is set if it is the text of one, which is stored under its heading.
	Event *journal.Arrival `json:"event,omitempty" since:"2"`
}

// An Admitted is the archive's answer.
type Admitted struct {
	// Prior is the earlier use of the key, if any.
	Prior *journal.KeyUse `json:"prior,omitempty"`
	// Stored is the hash of a large message, which is now in the archive.
	Stored string `json:"stored,omitempty"`
	// Refusal says why the message cannot be used.
	Refusal string `json:"refusal,omitempty"`
	// Traceparent replaces the message's.
	Traceparent string `json:"traceparent,omitempty"`
}

// Admitted takes the answer to the Admission in flight.
func (m *Machine) Admitted(answer Admitted) {
	m.admitting = false
	// Requests that a turn gave back may have been put ahead, but those are admitted.
	i := slices.IndexFunc(m.Messages, func(r Request) bool { return !r.Admitted })
	if i < 0 || m.ending != nil {
		return
	}
	request := &m.Messages[i]
	switch {
	case answer.Prior != nil:
		m.reply(request.signal(), request.RequestID, repeated(answer.Prior, request.Digest()))
	case answer.Refusal != "":
		m.reply(request.signal(), request.RequestID, journal.Receipt{Verdict: journal.Invalid, Reason: answer.Refusal})
	default:
		request.Admitted, request.Traceparent = true, answer.Traceparent
		if answer.Stored != "" {
			request.Message = journal.Body[agents.Message]{Hash: answer.Stored}
		}
		return
	}
	m.Messages = slices.Delete(m.Messages, i, i+1)
}

// oversized reports whether a waiting message is too large to carry over to another run.
func (m *Machine) oversized() bool {
	return slices.ContainsFunc(m.Messages, func(r Request) bool { return r.bytes() > limits.InlineBytes })
}

// decide moves the first waiting message on, and reports whether it could.
func (m *Machine) decide(rolling bool) bool {
	if len(m.Messages) == 0 || (m.segment != nil && m.stopping()) {
		// A stopping turn is about to end, and the message belongs after it.
		return false
	}
	request := m.Messages[0]
	receipt, decided := m.receiptFor(request, rolling && m.segment == nil && !m.oversized())
	if decided {
		m.Messages = m.Messages[1:]
		if receipt.Verdict != "" {
			m.reply(request.signal(), request.RequestID, receipt)
		}
	}
	return decided
}

// receiptFor applies a request if it can. One that is passed to the active turn
// gets its receipt only when the turn has journalled it.
func (m *Machine) receiptFor(request Request, aboutToRoll bool) (receipt journal.Receipt, decided bool) {
	if prior := m.findKey(request.Key); prior != nil {
		return repeated(prior, request.Digest()), true
	}
	if request.Due != "" {
		m.post(Outgoing{Delivery: turn.Delivery{Relay: &turn.Relay{Due: request.Due}}})
		return receipt, true
	}
	if m.session.Subagent != nil && request.Event != nil {
		return journal.Receipt{Verdict: journal.Unsupported, Reason: "send it to the root session, which has the events of all its subagents"}, true
	} else if m.session.Subagent != nil {
		return journal.Receipt{Verdict: journal.Unsupported, Reason: "a subagent takes no messages"}, true
	}
	if m.ending != nil {
		return journal.Receipt{Verdict: journal.Terminated, Reason: "the session has ended"}, true
	}
	if !request.Admitted {
		if !m.admitting && !aboutToRoll && !m.keyInOutbox(request.Key) {
			// The key is in none of this machine's lists, so if it was ever used the
			// archive has it by now, and no other message can use it meanwhile.
			m.admitting = true
			m.ready.Admit = &Admission{
				Scope: m.session.Scope, Message: request.Message, Key: request.Key, Traceparent: request.Traceparent, Steers: request.Mode == signals.ModeSteer,
			}
			if request.Event != nil {
				request.Event.At = m.log.Now
				m.ready.Admit.Event = new(*request.Event)
			}
		}
		return receipt, false
	}

	input := &journal.Input{Message: request.Message, Key: request.Key, By: request.By}
	switch active := m.activeTurn(); {
	case request.Event != nil && m.hasRoom():
		event := *request.Event
		event.Told = request.Message.Hash
		m.post(Outgoing{Delivery: turn.Delivery{Arrival: &event}, RequestID: request.RequestID})
		return receipt, true
	case request.Event != nil:
		return receipt, false
	case request.Mode == signals.ModeSteer && !m.aimsAtActive(request.TurnID):
		return m.notActive(), true
	case request.Mode == signals.ModeStart && active != 0:
		return journal.Receipt{Verdict: journal.Busy, Turn: active, Reason: "a turn is active"}, true
	case active != 0 && m.waitingMessages() >= m.mostWaiting:
		reason := fmt.Sprintf("%d messages wait in the active turn, which is the limit", m.mostWaiting)
		return journal.Receipt{Verdict: journal.Overloaded, Turn: active, Reason: reason}, true
	case !m.hasRoom():
		return receipt, false
	case active != 0:
		m.post(Outgoing{Delivery: turn.Delivery{Input: input}, Mode: request.Mode, RequestID: request.RequestID, Traceparent: request.Traceparent})
		return receipt, true
	}
	return m.beginTurn(input, request.Traceparent), true
}

func repeated(prior *journal.KeyUse, digest string) journal.Receipt {
	receipt := prior.Repeat(digest)
	receipt.Repeat = receipt.Verdict != journal.KeyConflict
	return receipt
}

func (m *Machine) findKey(key string) *journal.KeyUse {
	if m.segment != nil && m.segment.joined[key] != nil {
		return m.segment.joined[key]
	}
	return m.log.Tail.FindKey(key)
}

func (m *Machine) keyInOutbox(key string) bool {
	return key != "" && slices.ContainsFunc(m.Outbox, func(o Outgoing) bool { return (o.Input != nil || o.Arrival != nil) && o.request().Key == key })
}

func (m *Machine) waitingMessages() int {
	waiting := m.standing().Unread
	for _, outgoing := range m.Outbox {
		if outgoing.Input != nil {
			waiting++
		}
	}
	return waiting
}
