package soak_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// An outage is something taken away for a while.
type outage struct {
	begin, end func() error
	// It adds weight to the count.
	count  count
	weight int
	// downtime bounds how long it lasts.
	downtime time.Duration
}

func killing(counted count, downtime time.Duration, victims ...*service) outage {
	return outage{
		begin: func() error { return each(victims, (*service).kill) },
		end:   func() error { return each(victims, (*service).start) },
		count: counted, weight: len(victims), downtime: downtime,
	}
}

func (r *run) planOutages(random *rand.Rand) []outage {
	c := r.cluster
	hiding := func(counted count, hide func(bool) error) outage {
		return outage{func() error { return hide(true) }, func() error { return hide(false) }, counted, 1, 4 * time.Second}
	}
	hideProvider := func(hidden bool) error {
		c.provider.down.Store(hidden)
		return nil
	}
	var plan []outage
	for range r.oneWorker {
		plan = append(plan, killing(workerKills, 500*time.Millisecond, pick(random, c.workers)))
	}
	for range r.gateway {
		plan = append(plan, killing(gatewayKills, 500*time.Millisecond, pick(random, c.gateways)))
	}
	plan = slices.Concat(plan,
		slices.Repeat([]outage{killing(workerKills, 4*time.Second, c.workers...)}, r.allWorkers),
		slices.Repeat([]outage{killing(temporalKills, 2*time.Second, c.temporal)}, r.temporal),
		slices.Repeat([]outage{killing(natsKills, 500*time.Millisecond, c.nats)}, r.nats),
		slices.Repeat([]outage{hiding(providerOutages, hideProvider)}, r.provider),
		slices.Repeat([]outage{hiding(archiveOutages, c.hideArchive)}, r.archive))
	return shuffled(random, plan)
}

// wreak spreads volleys of outages over the run by turns ended and not by the clock, so that a slow
// machine still gets work done between two of them. Within a volley, each falls on the last one's recovery.
func (r *run) wreak(ctx context.Context, random *rand.Rand) error {
	defer r.calm.Store(true)
	volleys := slices.Collect(slices.Chunk(r.planOutages(random), r.volley))
	stride := r.turns / (len(volleys) + 1)
	for i, volley := range volleys {
		due := max((i+1)*stride, r.tally.get(turnsEnded)+1)
		for r.tally.get(turnsEnded) < due || r.laggards.Load() > 0 {
			if err := sleep(ctx, 20*time.Millisecond); err != nil {
				return err
			}
		}
		for _, outage := range volley {
			if err := r.inflict(ctx, outage, upTo(random, outage.downtime)); err != nil {
				return fmt.Errorf("volley %d: %w", i+1, err)
			}
		}
		if done := i + 1; done%10 == 0 {
			r.t.Logf("%d of %d volleys, %d turns", done, len(volleys), r.tally.get(turnsEnded))
		}
	}
	return nil
}

func (r *run) inflict(ctx context.Context, o outage, downtime time.Duration) error {
	if err := errors.Join(o.begin(), sleep(ctx, downtime)); err != nil {
		return err
	}
	r.tally.add(o.count, o.weight)
	return o.end()
}
