package starter

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/read"
)

// An EventHandler receives a turn's events in order, on the waiting goroutine.
// Its error ends the wait and leaves the turn running.
type EventHandler func(agents.Event) error

// ResultOptions are the optional parts of a wait.
type ResultOptions struct {
	// After resumes an earlier wait: events begin after it, and only a callback
	// that opened after it ends the wait. So does a subagent's, unless After is a
	// record that lists it.
	After agents.Position
	// Timeout bounds the wait, never the turn. Nil is unbounded, and zero only reads.
	// It does not count the time in which client tools run.
	Timeout *time.Duration
	// UntilDormant also ends the wait once the turn only sleeps or waits for an event, for more than five seconds.
	UntilDormant bool
	OnEvent      EventHandler
	Handlers     Handlers
}

// RunOptions are the optional parts of [Session.Run]. See [SendOptions] and [ResultOptions].
type RunOptions struct {
	IdempotencyKey string
	Timeout        *time.Duration
	UntilDormant   bool
	OnEvent        EventHandler
	Handlers       Handlers
}

// Run is [Session.StartTurn] followed by [Turn.Result].
func (s *Session) Run(ctx context.Context, message agents.Message, opts *RunOptions) (agents.Record, error) {
	o := cmp.Or(opts, &RunOptions{})
	if err := o.Handlers.check(); err != nil {
		return nil, err
	}
	f, err := s.hold()
	if err != nil {
		return nil, err
	}
	defer f.Release()
	turn, err := s.StartTurn(ctx, message, &SendOptions{IdempotencyKey: o.IdempotencyKey})
	if err != nil {
		return nil, err
	}
	wait := ResultOptions{Timeout: o.Timeout, UntilDormant: o.UntilDormant, OnEvent: o.OnEvent, Handlers: o.Handlers}
	// A repeat may name a turn that has gone on since the follower last looked.
	if o.IdempotencyKey != "" || f.Err() != nil || !f.BeganAt(journal.TurnNumber(turn.id)) {
		return turn.Result(ctx, &wait)
	}
	// The follower has just seen the turn open, so it needs no round trip to be in sync.
	reader := s.reader(f, journal.TurnNumber(turn.id), journal.Cursor{})
	// A timeout returns the turn as it stands, so that wait needs every step too.
	reader.Live, reader.Patient = true, o.OnEvent == nil && o.Handlers[agents.CallbackClientTool] == nil && o.Timeout == nil && !o.UntilDormant
	return turn.wait(ctx, f, reader, wait, deadline(o.Timeout))
}

// Result waits until the turn ends or needs an answer, and returns its record.
// When the timeout passes it returns the current record, with no error.
func (t *Turn) Result(ctx context.Context, opts *ResultOptions) (agents.Record, error) {
	o := *cmp.Or(opts, &ResultOptions{})
	if err := o.Handlers.check(); err != nil {
		return nil, err
	}
	until := deadline(o.Timeout)
	f, after, err := t.open(ctx, o.After)
	if err != nil {
		return nil, t.nameInCancellation(ctx, err)
	}
	defer f.Release()
	return t.wait(ctx, f, t.session.reader(f, journal.TurnNumber(t.id), after), o, until)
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
	reader    *read.Reader
	delivered agents.Cursor
	handlers  *handlers
}

func (t *Turn) wait(ctx context.Context, f *read.Follower, reader *read.Reader, o ResultOptions, until time.Time) (agents.Record, error) {
	reader.Silent = o.OnEvent == nil
	w := &waiter{Turn: t, ResultOptions: o, reader: reader, delivered: position(o.After)}
	w.handlers = newHandlers(t.session, o.Handlers)
	defer w.handlers.drop(func(*handling) bool { return true })
	record, err := w.run(ctx, f, until)
	if err != nil {
		return nil, t.nameInCancellation(ctx, t.session.unread(w.delivered, err))
	}
	return record, nil
}

func (w *waiter) run(ctx context.Context, f *read.Follower, until time.Time) (agents.Record, error) {
	for {
		// Reading stops at the head as it is now, so that a busy turn cannot outrun the timeout.
		late := !until.IsZero() && !time.Now().Before(until) && !w.handlers.runsTool()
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

		if blocked, err := w.handle(ctx); err != nil {
			return nil, err
		} else if blocked != nil {
			return blocked, nil
		} else if w.UntilDormant && len(w.handlers.running) == 0 && isLongDormant(w.reader.View()) {
			return w.reader.Record(ctx)
		}
		if until, err = w.sleep(ctx, until); err != nil {
			return nil, err
		}
	}
}

// nap is the longest sleep that is quicker to wait out than to come back for.
const nap = 5 * time.Second

func isLongDormant(view *journal.View) bool {
	return view.Dormant() && !view.Blocked() && !slices.ContainsFunc(view.Sleeps(), func(w journal.Wait) bool { return w.Until.Sub(w.OpenedAt) <= nap })
}

// handle offers the open callbacks to the handlers, and returns a record if the wait is to end on them.
func (w *waiter) handle(ctx context.Context) (*agents.Blocked, error) {
	view := w.reader.View()
	known, _ := w.After.(*agents.Blocked)
	asksAnew := w.reader.IsNewlyBlocked() || slices.ContainsFunc(view.Waits, func(wait journal.Wait) bool {
		blocker := view.Blocker(&wait)
		return !wait.IsOwn() && blocker != nil && (known == nil || !slices.ContainsFunc(known.Callbacks, func(c agents.Callback) bool { return c.ID == blocker.ID }))
	})
	blocked := &agents.Blocked{}
	if asksAnew || slices.ContainsFunc(view.Blockers(), func(wait journal.Wait) bool { return w.handlers.byKind[agents.CallbackKind(wait.Kind)] != nil }) {
		record, err := w.reader.Record(ctx)
		if err != nil {
			return nil, err
		}
		blocked = record.(*agents.Blocked)
	}
	if busy := w.handlers.offer(ctx, blocked.Callbacks); busy || !asksAnew {
		return nil, nil
	}
	return blocked, nil
}

// sleep waits for news or the deadline. It returns the deadline, moved by the time in which client tools ran.
func (w *waiter) sleep(ctx context.Context, until time.Time) (_ time.Time, err error) {
	var timeout <-chan time.Time
	began, paused := time.Now(), w.handlers.runsTool()
	if !until.IsZero() && !paused {
		timeout = time.After(until.Sub(began))
	}
	select {
	case <-w.reader.Changed():
	case <-timeout:
	case ended := <-w.handlers.done:
		err = w.handlers.finish(ended)
	case <-ctx.Done():
		err = ctx.Err()
	}
	if !until.IsZero() && paused {
		until = until.Add(time.Since(began))
	}
	return until, err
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
