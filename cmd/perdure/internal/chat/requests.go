package chat

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/starter"
)

// A request is something asked of the session. They go one at a time, in the order of typing.
type request struct {
	// doing names it in the status line.
	doing string
	send  func(context.Context) error
	// done takes its error, on the chat's goroutine.
	done func(error)
}

// requested is the outcome of the first request.
type requested struct{ err error }

const (
	sending      = "Sending"
	answering    = "Answering"
	interrupting = "Interrupting"
)

func (m *model) isDoing(what string) bool {
	return slices.ContainsFunc(m.requests, func(r request) bool { return r.doing == what })
}

func (m *model) nextRequest() tea.Cmd {
	if m.requesting || len(m.requests) == 0 {
		return nil
	}
	m.requesting = true
	send := m.requests[0].send
	return func() tea.Msg { return requested{send(m.ctx)} }
}

func (m *model) finishRequest(err error) {
	done := m.requests[0].done
	m.requests, m.requesting = m.requests[1:], false
	if pending, ok := errors.AsType[*agents.PendingError](err); ok {
		m.transcript.note(caution, "No worker for "+pending.Agent+" is running. What you sent is stored, and takes effect when one runs.")
		err = nil
	}
	done(err)
}

func (m *model) send(text string) {
	// A message that may have arrived keeps its key, so that sending it again cannot double it.
	key := cmp.Or(m.unconfirmed[text], rand.Text())
	delete(m.unconfirmed, text)
	m.requests = append(m.requests, request{sending, func(ctx context.Context) error {
		_, err := m.Session.SendMessage(ctx, agents.Text(text), &starter.SendOptions{IdempotencyKey: key})
		return err
	}, func(err error) {
		switch {
		case err == nil:
			return
		case errors.Is(err, agents.ErrUnconfirmed):
			m.unconfirmed[text] = key
			m.transcript.note(bad, "The message was not confirmed. Send it again unchanged, and it counts only once.")
		default:
			m.transcript.note(bad, "The message was not sent: "+err.Error())
		}
		m.giveBack(text, question{})
	}})
}

func (m *model) interrupt() {
	turnID, justSent := m.transcript.turnID, m.isDoing(sending)
	m.requests = append(m.requests, request{interrupting, func(ctx context.Context) (err error) {
		turn := m.Session.Turn(turnID)
		if justSent {
			// The message may have begun a turn that is not on the screen yet.
			if turn, err = m.Session.LatestTurn(ctx); err != nil {
				return err
			}
		}
		return turn.Interrupt(ctx, nil)
	}, func(err error) {
		if _, over := errors.AsType[*agents.TurnConflictError](err); err != nil && !over {
			m.transcript.note(bad, "The interrupt failed: "+err.Error())
		}
	}})
}

func (m *model) resume() {
	m.requests = append(m.requests, request{sending, func(ctx context.Context) error {
		_, err := m.Session.Resume(ctx, nil)
		return err
	}, func(err error) {
		if err != nil {
			m.transcript.note(bad, "Nothing was resumed: "+err.Error())
		}
	}})
}

// answer needs no word of its result: the events say whose answer counted.
func (m *model) answer(q question, answer agents.Answer, typed string) {
	answer.By = m.By
	if answer.Decision == agents.DecisionAllow {
		answer.Revision = q.revision
	}
	m.requests = append(m.requests, request{answering, func(ctx context.Context) error {
		_, err := m.Session.Answer(ctx, q.id, answer, nil)
		return err
	}, func(err error) {
		if err == nil {
			return
		}
		m.transcript.note(bad, "The answer failed: "+err.Error())
		if len(answer.Arguments) > 0 || answer.Reason+answer.Text != "" || answer.Result != nil {
			m.giveBack(typed, q)
		}
	}})
}
