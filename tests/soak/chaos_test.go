package soak_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// An outage is some services killed at one moment.
type outage struct {
	victims []*service
	// kills names the count to which each victim adds.
	kills count
	// downtime bounds the pause before they are started again.
	downtime time.Duration
}

func (r *run) planOutages(random *rand.Rand) []outage {
	var plan []outage
	for range r.oneWorker {
		plan = append(plan, outage{[]*service{pick(random, r.cluster.workers)}, workerKills, 500 * time.Millisecond})
	}
	plan = slices.Concat(plan,
		slices.Repeat([]outage{{r.cluster.workers, workerKills, 4 * time.Second}}, r.allWorkers),
		slices.Repeat([]outage{{[]*service{r.cluster.temporal}, temporalKills, 2 * time.Second}}, r.temporal),
		slices.Repeat([]outage{{[]*service{r.cluster.nats}, natsKills, 500 * time.Millisecond}}, r.nats))
	return shuffled(random, plan)
}

// wreak spreads the outages over the run by turns ended and not by the clock,
// so that a slow machine still gets work done between two of them.
func (r *run) wreak(ctx context.Context, random *rand.Rand) error {
	defer r.calm.Store(true)
	plan := r.planOutages(random)
	stride := r.turns / (len(plan) + 1)
	for i, outage := range plan {
		due := max((i+1)*stride, r.tally.get(turnsEnded)+1)
		for r.tally.get(turnsEnded) < due {
			if err := sleep(ctx, 20*time.Millisecond); err != nil {
				return err
			}
		}
		if err := r.inflict(ctx, outage, upTo(random, outage.downtime)); err != nil {
			return fmt.Errorf("outage %d: %w", i+1, err)
		}
		if done := i + 1; done%20 == 0 {
			r.t.Logf("%d of %d outages, %d turns", done, len(plan), r.tally.get(turnsEnded))
		}
	}
	return nil
}

func (r *run) inflict(ctx context.Context, o outage, downtime time.Duration) error {
	if err := errors.Join(each(o.victims, (*service).kill), sleep(ctx, downtime)); err != nil {
		return err
	}
	r.tally.add(o.kills, len(o.victims))
	return each(o.victims, (*service).start)
}
