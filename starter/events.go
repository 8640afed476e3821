package starter

import (
	"cmp"
	"context"
	"iter"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/read"
)

// EventsOptions say where a read of events begins and ends.
type EventsOptions struct {
	// After is a cursor, record or event to begin after. Nil means the start.
	After agents.Position
	// StoredOnly ends the read at the last stored event, and leaves out text deltas.
	StoredOnly bool
}

// Events yields the session's stored events and then its live ones, until the
// session ends. It only observes, and needs no worker. An error is yielded last.
func (s *Session) Events(ctx context.Context, opts *EventsOptions) iter.Seq2[agents.Event, error] {
	o := *cmp.Or(opts, &EventsOptions{})
	return func(yield func(agents.Event, error) bool) {
		f, after, err := s.open(ctx, o.After)
		if err != nil {
			yield(nil, err)
			return
		}
		defer f.Release()
		s.stream(ctx, s.reader(f, after.Turn, after), o, func(item *journal.Item) bool { return item.Close != nil }, yield)
	}
}

// Events yields one turn's events, from the previous turn's end through its own
// [agents.TurnEnded]. It only observes, and needs no worker. An error is yielded last.
func (t *Turn) Events(ctx context.Context, opts *EventsOptions) iter.Seq2[agents.Event, error] {
	o := *cmp.Or(opts, &EventsOptions{})
	return func(yield func(agents.Event, error) bool) {
		f, after, err := t.open(ctx, o.After)
		if err != nil {
			yield(nil, err)
			return
		}
		defer f.Release()
		t.session.stream(ctx, t.session.reader(f, journal.TurnNumber(t.id), after), o, func(item *journal.Item) bool { return item.End != nil }, yield)
	}
}

// open holds a follower that is in sync, and checks the position to read after.
func (s *Session) open(ctx context.Context, after agents.Position) (*read.Follower, journal.Cursor, error) {
	cursor, err := journal.ParseCursor(s.id, position(after))
	if err != nil {
		return nil, cursor, err
	}
	f, err := s.sync(ctx)
	if err != nil {
		return nil, cursor, s.unread(position(after), err)
	}
	if err := f.Check(ctx, cursor); err != nil {
		f.Release()
		return nil, cursor, s.unread(position(after), err)
	}
	return f, cursor, nil
}

func (s *Session) stream(ctx context.Context, r *read.Reader, o EventsOptions, isLast func(*journal.Item) bool, yield func(agents.Event, error) bool) {
	r.NoDeltas = o.StoredOnly
	delivered := position(o.After)
	for ctx.Err() == nil {
		events, more, err := r.Next(ctx)
		if err != nil && ctx.Err() == nil {
			yield(nil, s.lost(delivered, err))
			return
		}
		for _, event := range events {
			if delivered = event.Position(); !yield(event, nil) {
				return
			}
		}
		switch {
		case err != nil:
		case more && isLast(r.Item()), !more && o.StoredOnly:
			return
		case !more:
			select {
			case <-r.Changed():
			case <-ctx.Done():
			}
		}
	}
	yield(nil, ctx.Err())
}

func (s *Session) lost(delivered agents.Cursor, err error) error {
	return &agents.ObservationLostError{SessionID: s.id, Cursor: delivered, Err: err}
}

func position(p agents.Position) agents.Cursor {
	if p == nil {
		return ""
	}
	return p.Position()
}
