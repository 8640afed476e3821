package soak_test

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/starter"
)

// A reader follows one session live, from its start to its end.
type reader struct {
	*run
	sessionID string
	cursor    agents.Cursor
	seen      []agents.Event
	ended     bool
}

// stay reads on one client throughout.
func (r *reader) stay(ctx context.Context, client *starter.Client) error {
	return r.read(ctx, client, math.MaxInt)
}

// hop keeps hanging up, and comes back on a new client with only its cursor.
func (r *reader) hop(ctx context.Context, random *rand.Rand) error {
	for !r.ended {
		rt, err := dial(ctx)
		if err != nil {
			return err
		}
		err = r.read(ctx, rt.Client(), len(r.seen)+1+random.IntN(80))
		rt.Close()
		if err != nil {
			return err
		}
		r.tally.add(readerHops, 1)
	}
	return nil
}

// read goes on until the reader has seen so many events in all, or the session ends.
func (r *reader) read(ctx context.Context, client *starter.Client, enough int) error {
	return r.insist(ctx, func() error {
		for event, err := range client.Session(r.sessionID).Events(ctx, &starter.EventsOptions{After: r.cursor}) {
			if err != nil {
				r.cursor = resumeFrom(r.cursor, err)
				return err
			}
			r.seen, r.cursor = append(r.seen, event), event.Position()
			if update, ok := event.(*agents.SessionUpdated); ok && update.Status == agents.SessionTerminated {
				break
			} else if len(r.seen) >= enough {
				return nil
			}
		}
		r.ended = true
		return nil
	})
}
