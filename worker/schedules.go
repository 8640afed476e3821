package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/schedule"
	"github.com/perdure-run/agents/internal/store/history"
	"github.com/perdure-run/agents/internal/store/schedules"
)

// A declarer keeps Temporal's schedules of an agent in step with those that it declares.
type declarer struct {
	book      schedules.Book
	agent     string
	schedules []agents.Schedule
	started   time.Time
}

func (d *declarer) declare(ctx context.Context) error {
	now := history.Now(d.book.Client)
	for _, s := range d.schedules {
		// One whose time has passed has done its work, and must not keep the agent from starting.
		if !s.At.IsZero() && !s.At.After(now) {
			continue
		}
		err := schedule.Check(s, now)
		if err == nil {
			err = d.book.Put(ctx, schedule.Definition{ID: schedule.ID(d.agent, s.Name, ""), Agent: d.agent, Schedule: s, Since: now.UTC(), Declared: true})
		}
		if err != nil {
			return fmt.Errorf("declaring the schedules of agent %q: %w", d.agent, err)
		}
	}
	return nil
}

// prune deletes those that the agent no longer declares. It leaves any that a worker which started later has declared.
func (d *declarer) prune(ctx context.Context) error {
	ids, err := d.book.IDs(ctx, d.agent, "")
	for _, id := range ids {
		if strings.Contains(id, "~") {
			continue // it has an owner, or a model made it
		}
		stored, failed := d.book.Get(ctx, id)
		if failed == nil && stored.Declared && stored.Since.Before(d.started) && !slices.ContainsFunc(d.schedules, func(s agents.Schedule) bool { return d.keeps(s, stored) }) {
			failed = d.book.Delete(ctx, id)
		}
		if !errors.Is(failed, agents.ErrScheduleNotFound) {
			err = errors.Join(err, failed)
		}
	}
	return err
}

// keeps is false of one that was changed to a time that has passed, and so was not put.
func (d *declarer) keeps(s agents.Schedule, stored *schedule.Stored) bool {
	return s.Name == stored.Name && (s.At.IsZero() || s.At.After(d.started) || s.At.Equal(stored.At))
}

// keepPruning looks again a few times, since lists lag, and for as long as it fails.
func (d *declarer) keepPruning(ctx context.Context) {
	for gap, err := firstGap, error(nil); gap < time.Minute || err != nil; gap = min(2*gap, longestGap) {
		select {
		case <-ctx.Done():
			return
		case <-time.After(gap):
			err = d.prune(ctx)
		}
	}
}
