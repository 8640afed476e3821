package soak_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/soak/check"
)

const sessionPrefix = "soak-"

// A run is one soak in progress.
type run struct {
	form
	t       *testing.T
	cluster *cluster
	// The clients are shared by all sessions, as a service's would be.
	client, rival *starter.Client
	tally         tally
	// calm says that the last outage is over.
	calm atomic.Bool
	// laggards counts the scenes that have lasted longer than [sceneGrace].
	laggards atomic.Int64
}

// drive plays all the sessions to their ends. The first error stops everything.
func (r *run) drive(ctx context.Context, random *rand.Rand) ([]*check.Session, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var actors sync.WaitGroup
	act := func(name string, job func(*rand.Rand) error) {
		own := fork(random)
		actors.Go(func() {
			if err := job(own); err != nil {
				stop(fmt.Errorf("%s: %w", name, err))
			}
		})
	}

	var sessions []*check.Session
	var readers [][]*reader
	for i := range r.sessions {
		id := fmt.Sprint(sessionPrefix, i)
		if err := r.startSession(ctx, id); err != nil {
			stop(fmt.Errorf("starting %s: %w", id, err))
			break
		}
		c := &caller{run: r, session: r.client.Session(id), rival: r.rival.Session(id), observed: &check.Session{ID: id}}
		staying, hopping := &reader{run: r, sessionID: id}, &reader{run: r, sessionID: id}
		sessions, readers = append(sessions, c.observed), append(readers, []*reader{staying, hopping})
		act("the caller of "+id, func(own *rand.Rand) error { return c.converse(ctx, own) })
		act("the staying reader of "+id, func(*rand.Rand) error { return staying.stay(ctx, r.rival) })
		act("the hopping reader of "+id, func(own *rand.Rand) error { return hopping.hop(ctx, own) })
		if r.gateway > 0 {
			remote := &reader{run: r, sessionID: id}
			readers[i] = append(readers[i], remote)
			act("the gateways' reader of "+id, func(own *rand.Rand) error { return remote.stream(ctx, own) })
		}
	}
	act("the kills", func(own *rand.Rand) error { return r.wreak(ctx, own) })
	actors.Wait()

	for i, session := range sessions {
		for _, reader := range readers[i] {
			session.Readers = append(session.Readers, reader.seen)
		}
	}
	return sessions, context.Cause(ctx)
}

func (r *run) startSession(ctx context.Context, id string) error {
	return r.insist(ctx, func() error {
		_, err := r.client.StartSession(ctx, agents.DefaultName, &starter.SessionOptions{ID: id, IdempotencyKey: id})
		return err
	})
}

// converse plays every scene once, and goes on until the run has had its turns and its kills.
func (c *caller) converse(ctx context.Context, random *rand.Rand) error {
	c.random = random
	order := fork(random)
	var deck []scene
	for played := 0; played < len(scenes) || !c.calm.Load() || c.tally.get(turnsEnded) < c.turns; played++ {
		if len(deck) == 0 {
			deck = shuffled(order, scenes)
		}
		if err := c.play(ctx, deck[0]); err != nil {
			return fmt.Errorf("scene %d (%s): %w", played+1, deck[0].name, err)
		}
		deck = deck[1:]
	}
	return c.insist(ctx, func() error { return c.session.Cancel(ctx, nil) })
}
