package soak_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/soak/check"
)

// A caller makes the requests of one session, and notes what it is told.
type caller struct {
	*run
	// session and rival are the same session on two clients.
	session, rival *starter.Session
	random         *rand.Rand
	names          int

	mu       sync.Mutex // for requests that race
	observed *check.Session
}

func (c *caller) note(write func(*check.Session)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	write(c.observed)
}

// name returns a new name, for a key and for what is sent under it.
func (c *caller) name() string {
	c.names++
	return fmt.Sprintf("%s/%d", c.session.ID(), c.names)
}

// message returns a new message, whose name is its idempotency key. See script for plans.
func (c *caller) message(plan string) string { return c.name() + ": " + plan }

// A sender is one of the three ways to send a message.
type sender func(context.Context, agents.Message, *starter.SendOptions) (*starter.Turn, error)

func steering(turn *starter.Turn) sender {
	return func(ctx context.Context, message agents.Message, opts *starter.SendOptions) (*starter.Turn, error) {
		return turn.Session().Turn(turn.ID()), turn.Steer(ctx, message, opts)
	}
}

// send returns the turn that took the message, or nil if it was refused.
func (c *caller) send(ctx context.Context, how sender, text string) (turn *starter.Turn, err error) {
	key, _, _ := strings.Cut(text, ":")
	err = c.insist(ctx, func() (err error) {
		if turn, err = how(ctx, agents.Text(text), &starter.SendOptions{IdempotencyKey: key}); err != nil {
			return fmt.Errorf("sending %q: %w", text, err)
		}
		return nil
	})
	told := check.Send{Text: text}
	switch {
	case err == nil:
		told.TurnID = turn.ID()
		told.Started, _ = turn.Started()
	case is[*starter.BusyError](err):
		c.tally.add(refusedBusy, 1)
	case is[*agents.TurnConflictError](err):
		c.tally.add(refusedLate, 1)
	case errors.Is(err, agents.ErrIdempotencyConflict):
		c.tally.add(refusedKey, 1)
	default:
		return nil, err
	}
	c.note(func(s *check.Session) { s.Sends = append(s.Sends, told) })
	if told.TurnID == "" {
		turn = nil
	}
	return turn, nil
}

// mustSend is send for a message that the session has no reason to refuse.
func (c *caller) mustSend(ctx context.Context, how sender, text string) (*starter.Turn, error) {
	turn, err := c.send(ctx, how, text)
	if err == nil && turn == nil {
		err = fmt.Errorf("%q was refused", text)
	}
	return turn, err
}

// mustRefuse is send for a message that the session must not take.
func (c *caller) mustRefuse(ctx context.Context, how sender, text string) error {
	turn, err := c.send(ctx, how, text)
	if turn != nil {
		err = fmt.Errorf("%q was taken by %s", text, turn.ID())
	}
	return err
}

func (c *caller) answer(ctx context.Context, session *starter.Session, callback agents.Callback, decision agents.Decision, name string) error {
	return c.give(ctx, session, callback, agents.Answer{Decision: decision}, name)
}

// settle says whether a call happened by what the ledger has of it, unless the caller is mistaken.
func (c *caller) settle(ctx context.Context, doubt agents.Callback, mistaken bool) error {
	effects, err := c.cluster.ledger.bySession()
	if err != nil {
		return err
	}
	given := agents.DidNotHappen()
	if !mistaken && slices.ContainsFunc(effects[doubt.SessionID], func(e check.Effect) bool { return e.ToolCallID == doubt.ToolCallID }) {
		given = agents.Happened("done")
	}
	return c.give(ctx, c.session, doubt, given, c.name())
}

func (c *caller) hasAnswered(callback agents.Callback) (answered bool) {
	c.note(func(s *check.Session) {
		answered = slices.ContainsFunc(s.Answers, func(a check.Answer) bool { return a.CallbackID == callback.ID })
	})
	return answered
}

func (c *caller) give(ctx context.Context, session *starter.Session, callback agents.Callback, given agents.Answer, name string) error {
	size, err := c.cluster.ledger.size()
	if err != nil {
		return err
	}
	given.Reason = name
	return c.insist(ctx, func() error {
		told, err := session.Answer(ctx, callback.ID, given, &starter.AnswerOptions{IdempotencyKey: name})
		if err != nil {
			return fmt.Errorf("answering %s: %w", callback.ID, err)
		}
		c.note(func(s *check.Session) {
			s.Answers = append(s.Answers, check.Answer{CallbackID: callback.ID, Given: given, Told: *told, AtAncestor: callback.SessionID != session.ID() && callback.Kind != agents.CallbackDoubt, LedgerSize: size})
		})
		return nil
	})
}

func (c *caller) interrupt(ctx context.Context, turn *starter.Turn, delay time.Duration) error {
	if err := sleep(ctx, delay); err != nil {
		return err
	}
	attempts := 0
	err := c.insist(ctx, func() error {
		attempts++
		return turn.Interrupt(ctx, nil)
	})
	if err != nil && !is[*agents.TurnConflictError](err) {
		return fmt.Errorf("interrupting %s: %w", turn.ID(), err)
	}
	c.note(func(s *check.Session) {
		s.Interrupts = append(s.Interrupts, check.Interrupt{TurnID: turn.ID(), Accepted: err == nil, Repeated: attempts > 1})
	})
	return nil
}

func is[T error](err error) bool {
	var target T
	return errors.As(err, &target)
}
