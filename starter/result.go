package starter

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/follow"
	"github.com/perdure-run/agents/internal/journal"
	"github.com/perdure-run/agents/signals"
)

// An EventHandler receives a turn's events in order, on the waiting goroutine.
// Its error ends the wait and leaves the turn running.
type EventHandler func(agents.Event) error

// An ApprovalHandler answers an approval, or returns [agents.KeepOpen]. It runs
// on a goroutine of its own, for one approval at a time. Its context ends with
// the wait, or when someone else answers. Its error ends the wait and leaves
// the approval open.
type ApprovalHandler func(context.Context, agents.Callback) (agents.Answer, error)

// ResultOptions are the optional parts of a wait.
type ResultOptions struct {
	// After resumes an earlier wait: events begin after it, and only a callback
	// that opened after it ends the wait.
	After agents.Position
	// Timeout bounds the wait, never the turn. Nil is unbounded, and zero only reads.
	Timeout    *time.Duration
	OnEvent    EventHandler
	OnApproval ApprovalHandler
}

// RunOptions are the optional parts of [Session.Run]. See [SendOptions] and [ResultOptions].
type RunOptions struct {
	IdempotencyKey string
	Timeout        *time.Duration
	OnEvent        EventHandler
	OnApproval     ApprovalHandler
}

// Run is [Session.StartTurn] followed by [Turn.Result].
func (s *Session) Run(ctx context.Context, message agents.Message, opts *RunOptions) (agents.Record, error) {
	o := cmp.Or(opts, &RunOptions{})
	f, err := s.hold()
	if err != nil {
		return nil, err
	}
	defer f.Release()
	turn, err := s.StartTurn(ctx, message, &SendOptions{IdempotencyKey: o.IdempotencyKey})
	if err != nil {
		return nil, err
	}
	wait := ResultOptions{Timeout: o.Timeout, OnEvent: o.OnEvent, OnApproval: o.OnApproval}
	// A repeat may name a turn that has gone on since the follower last looked.
	if o.IdempotencyKey != "" || f.Err() != nil || !f.BeganAt(signals.TurnNumber(turn.id)) {
		return turn.Result(ctx, &wait)
	}
	// The follower has just seen the turn open, so it needs no round trip to be in sync.
	reader := f.Read(signals.TurnNumber(turn.id), journal.Cursor{})
	reader.Live = true
	return turn.wait(ctx, f, reader, wait, deadline(o.Timeout))
}

// Result waits until the turn ends or needs an answer, and returns its record.
// When the timeout passes it returns the current record, with no error.
func (t *Turn) Result(ctx context.Context, opts *ResultOptions) (agents.Record, error) {
	o := *cmp.Or(opts, &ResultOptions{})
	until := deadline(o.Timeout)
	f, after, err := t.open(ctx, o.After)
	if err != nil {
		return nil, t.nameInCancellation(ctx, err)
	}
	defer f.Release()
	return t.wait(ctx, f, f.Read(signals.TurnNumber(t.id), after), o, until)
}

func deadline(timeout *time.Duration) time.Time {
	if timeout == nil {
		return time.Time{}
	}
	return time.Now().Add(*timeout)
}

func (t *Turn) nameInCancellation(ctx context.Context, err error) error {
	if ctx.Err() == nil {
		return err
	}
	return fmt.Errorf("stopped waiting for %s of session %q, which goes on: %w", t.id, t.session.id, ctx.Err())
}

// A waiter is one wait for a turn.
type waiter struct {
	*Turn
	ResultOptions
	reader    *follow.Reader
	delivered agents.Cursor
	approvals approvals
}

func (t *Turn) wait(ctx context.Context, f *follow.Follower, reader *follow.Reader, o ResultOptions, until time.Time) (agents.Record, error) {
	reader.Silent = o.OnEvent == nil
	w := &waiter{Turn: t, ResultOptions: o, reader: reader, delivered: position(o.After)}
	w.approvals = approvals{session: t.session, handler: o.OnApproval, offered: map[string]bool{}}
	defer w.approvals.abandon()
	record, err := w.run(ctx, f, until)
	if err != nil {
		return nil, t.nameInCancellation(ctx, err)
	}
	return record, nil
}

func (w *waiter) run(ctx context.Context, f *follow.Follower, until time.Time) (agents.Record, error) {
	var timeout <-chan time.Time
	if !until.IsZero() {
		timeout = time.After(time.Until(until))
	}
	for {
		// Reading stops at the head as it is now, so that a busy turn cannot outrun the timeout.
		late := !until.IsZero() && !time.Now().Before(until)
		head, _ := f.Head()
		caughtUp, err := w.readUpTo(ctx, head, late)
		switch {
		case err != nil:
			return nil, err
		case late || w.reader.View().Outcome != nil:
			return w.reader.Record(ctx)
		case !caughtUp:
			continue
		}

		var blocked *agents.Blocked
		asksAnew := w.reader.HasNewCallback()
		if asksAnew || (w.reader.View().Blocked() && w.OnApproval != nil) {
			record, err := w.reader.Record(ctx)
			if err != nil {
				return nil, err
			}
			blocked, _ = record.(*agents.Blocked)
		}
		if busy := w.approvals.offer(ctx, blocked); asksAnew && !busy {
			return blocked, nil
		}

		select {
		case <-w.reader.Changed():
		case <-timeout:
		case err := <-w.approvals.done:
			if w.approvals.abandon(); err != nil {
				return nil, err
			}
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// readUpTo delivers events until the turn ends, the reader passes head, or there are no more.
func (w *waiter) readUpTo(ctx context.Context, head journal.Position, strictly bool) (caughtUp bool, err error) {
	for w.reader.View().Outcome == nil && !head.Before(w.reader.Position()) && ctx.Err() == nil {
		if strictly && w.reader.Position() == head {
			break
		}
		events, more, err := w.reader.Next(ctx)
		if err != nil {
			return false, w.session.lost(w.delivered, err)
		}
		for _, event := range events {
			if err := w.OnEvent(event); err != nil {
				return false, err
			}
			w.delivered = event.Position()
		}
		if !more {
			return true, nil
		}
	}
	return false, ctx.Err()
}
