package chat

import (
	"context"
	"errors"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/starter"
)

// recalled is how many turns of its history a session is picked up with.
const recalled = 20

// A link brings the session's events to the chat.
type link struct {
	session *starter.Session
	// news carries events and the types below.
	news  chan tea.Msg
	after agents.Position
}

type (
	// skipped is the number of turns before those shown.
	skipped int
	// caughtUp follows the stored events, at first and after lost.
	caughtUp struct{}
	lost     struct{}
	// ended is the last news.
	ended struct{ err error }
	// A batch is all the news so far, so that a burst is drawn once.
	batch []tea.Msg
)

func (l *link) next(ctx context.Context) tea.Msg {
	var all batch
	select {
	case first := <-l.news:
		all = append(all, first)
	case <-ctx.Done():
	}
	for range len(l.news) {
		all = append(all, <-l.news)
	}
	return all
}

func (l *link) tell(ctx context.Context, news tea.Msg) {
	select {
	case l.news <- news:
	case <-ctx.Done():
	}
}

// follow reads until the session ends, and outlasts any outage.
func (l *link) follow(ctx context.Context) error {
	if err := l.skipOldTurns(ctx); err != nil {
		return err
	}
	for {
		err := l.read(ctx, true)
		if err == nil {
			l.tell(ctx, caughtUp{})
			err = l.read(ctx, false)
		}
		if !errors.Is(err, agents.ErrObservationLost) {
			return err
		}
		l.tell(ctx, lost{})
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (l *link) skipOldTurns(ctx context.Context) error {
	latest, err := l.session.LatestTurn(ctx)
	if errors.Is(err, agents.ErrTurnNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	if old := journal.TurnNumber(latest.ID()) - recalled; old > 0 {
		l.tell(ctx, skipped(old))
		l.after, err = l.session.Turn(journal.TurnID(old)).Result(ctx, nil)
	}
	return err
}

func (l *link) read(ctx context.Context, storedOnly bool) error {
	for event, err := range l.session.Events(ctx, &starter.EventsOptions{After: l.after, StoredOnly: storedOnly}) {
		if err != nil {
			return err
		}
		l.after = event
		l.tell(ctx, event)
		if update, ok := event.(*agents.SessionUpdated); ok && update.Status == agents.SessionTerminated {
			return agents.ErrSessionTerminated
		}
	}
	return nil
}
