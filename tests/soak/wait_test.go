package soak_test

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/soak/check"
)

// A wait follows one turn in a chain of short waits, each resuming the last.
type wait struct {
	*caller
	check.Wait
	turn   *starter.Turn
	cursor agents.Cursor
	// mistaken has the caller say of every doubt that its call did not happen. finishing has it allow all that still asks.
	mistaken, finishing bool
}

// begin starts a turn. The one before was seen to end, so it cannot be refused.
func (c *caller) begin(ctx context.Context, plan string) (*wait, error) {
	turn, err := c.mustSend(ctx, c.session.StartTurn, c.message(plan))
	return &wait{caller: c, turn: turn}, err
}

func (w *wait) ended() bool {
	switch w.Record.(type) {
	case nil, *agents.Running, *agents.Blocked:
		return false
	}
	return true
}

func (w *wait) onEvent(event agents.Event) error {
	w.Events, w.cursor = append(w.Events, event), event.Position()
	return nil
}

// until waits for the turn to end, or for done to hold.
func (w *wait) until(ctx context.Context, timeout time.Duration, done func() bool) error {
	for !w.ended() && !done() {
		err := w.insist(ctx, func() error {
			record, err := w.turn.Result(ctx, &starter.ResultOptions{After: w.cursor, Timeout: &timeout, OnEvent: w.onEvent})
			if err != nil {
				w.cursor = resumeFrom(w.cursor, err)
				return err
			}
			w.Record, w.cursor = record, record.Position()
			return nil
		})
		if err == nil {
			err = w.unblock(ctx)
		}
		if err != nil {
			return fmt.Errorf("waiting for %s, last seen as %T: %w", w.turn.ID(), w.Record, err)
		}
	}
	return nil
}

// unanswered returns the callbacks of a kind that the turn was last seen to be blocked on.
func (w *wait) unanswered(kind agents.CallbackKind) []agents.Callback {
	blocked, ok := w.Record.(*agents.Blocked)
	if !ok {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(blocked.Callbacks), func(c agents.Callback) bool { return c.Kind != kind || w.hasAnswered(c) })
}

// unblock settles the doubts that hold calls, which a kill can open in any scene. A payment that is then repeated asks again.
func (w *wait) unblock(ctx context.Context) (err error) {
	for _, doubt := range w.unanswered(agents.CallbackDoubt) {
		err = errors.Join(err, w.settle(ctx, doubt, w.mistaken))
	}
	for _, question := range w.unanswered(agents.CallbackQuestion) {
		err = errors.Join(err, w.give(ctx, w.session, question, agents.Reply("That one."), w.name()))
	}
	if w.finishing {
		for _, approval := range w.unanswered(agents.CallbackApproval) {
			err = errors.Join(err, w.answer(ctx, w.session, approval, agents.DecisionAllow, w.name()))
		}
	}
	return err
}

// approval returns the turn's open approval, or nil if the turn ended without one.
func (w *wait) approval(ctx context.Context) (callback *agents.Callback, err error) {
	err = w.until(ctx, 3*time.Second, func() bool {
		if open := w.unanswered(agents.CallbackApproval); len(open) > 0 {
			callback = &open[0]
		}
		return callback != nil
	})
	return callback, err
}

// speaking waits until the model has begun a reply.
func (w *wait) speaking(ctx context.Context) error {
	return w.until(ctx, 300*time.Millisecond, func() bool {
		// The first entry is the user's message.
		return len(check.Events[*agents.EntryAdded](w.Events)) > 1
	})
}

// finish waits for the turn's end, and notes what was seen on the way.
// Half of the doubts that it leaves are settled at once, and the rest when they hold a later turn's call.
func (w *wait) finish(ctx context.Context) error {
	w.finishing = true
	if err := w.until(ctx, 3*time.Second, w.ended); err != nil {
		return err
	}
	for _, doubt := range w.Record.Info().Doubts {
		if crc32.ChecksumIEEE([]byte(doubt.SessionID+doubt.ID))%2 == 0 && !w.hasAnswered(doubt) {
			if err := w.settle(ctx, doubt, false); err != nil {
				return err
			}
		}
	}
	w.note(func(s *check.Session) { s.Waits = append(s.Waits, w.Wait) })
	w.tally.add(turnsEnded, 1)
	return nil
}
