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

// A Request is a message that waits for a decision.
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
}

// NewRequest takes a valid payload.
func NewRequest(m signals.Message) Request {
	body := journal.Body[agents.Message]{Hash: m.Stored}
	if m.Stored == "" {
		body = journal.Inline(valid.Content(&m))
	}
	return Request{Message: body, Mode: m.Mode, TurnID: m.TurnID, Key: m.Key, By: m.By, RequestID: m.RequestID, Traceparent: m.Traceparent}
}

// Undecided returns the messages that have had no effect yet, in order.
func (q *Queues) Undecided() (requests []Request) {
	for _, outgoing := range q.Outbox {
		if outgoing.Input != nil {
			requests = append(requests, outgoing.request())
		}
	}
	return append(requests, q.Messages...)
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
		m.reply(signals.MessageSignal, request.RequestID, repeated(answer.Prior, request.Message))
	case answer.Refusal != "":
		m.reply(signals.MessageSignal, request.RequestID, journal.Receipt{Verdict: journal.Invalid, Reason: answer.Refusal})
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
			m.reply(signals.MessageSignal, request.RequestID, receipt)
		}
	}
	return decided
}

// receiptFor applies a request if it can. One that is passed to the active turn
// gets its receipt only when the turn has journalled it.
func (m *Machine) receiptFor(request Request, aboutToRoll bool) (receipt journal.Receipt, decided bool) {
	if prior := m.findKey(request.Key); prior != nil {
		return repeated(prior, request.Message), true
	}
	if m.session.Subagent != nil {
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
		}
		return receipt, false
	}

	input := &journal.Input{Message: request.Message, Key: request.Key, By: request.By}
	switch active := m.activeTurn(); {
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

func repeated(prior *journal.KeyUse, message journal.Body[agents.Message]) journal.Receipt {
	receipt := prior.Repeat(message.Digest())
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
	return key != "" && slices.ContainsFunc(m.Outbox, func(o Outgoing) bool { return o.Input != nil && o.Input.Key == key })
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
