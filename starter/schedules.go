package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/names"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/core/schedule"
	"github.com/perdure-run/agents/internal/store/history"
)

// A Schedule is a handle to one. Its methods fail with [agents.ErrScheduleNotFound] if it is not there.
type Schedule struct {
	client *Client
	id     string
}

// Schedule returns a handle. The id of one with no owner is its agent and its name, as in "reports:daily".
func (c *Client) Schedule(id string) *Schedule { return &Schedule{c, id} }

// ID returns the schedule's id.
func (s *Schedule) ID() string { return s.id }

// ScheduleOptions are the optional parts of [Client.PutSchedule].
type ScheduleOptions struct {
	// SignedIn is as in [SessionOptions].
	SignedIn bool
}

// PutSchedule makes a schedule, or changes the one that the agent and the owner have under that name. A repeat changes nothing.
func (c *Client) PutSchedule(ctx context.Context, agent string, s agents.Schedule, opts *ScheduleOptions) (*Schedule, error) {
	agent, now, tag := cmp.Or(agent, agents.DefaultName), history.Now(c.temporal), ""
	if err := names.CheckAgent(agent); err != nil {
		return nil, fmt.Errorf("%w: %w", agents.ErrInvalidArgument, err)
	} else if err := schedule.Check(s, now); err != nil {
		return nil, err
	} else if err := c.checkHosted(ctx, agent); err != nil {
		return nil, err
	} else if err := c.archive.UseKey(ctx); err != nil {
		return nil, err
	}
	if s.Owner != "" {
		tag = schedule.Tag(c.archive.ID(), names.FoldPerson(s.Owner))
	}
	d := schedule.Definition{ID: schedule.ID(agent, s.Name, tag), Agent: agent, Schedule: s, Since: now.UTC(), SignedIn: cmp.Or(opts, &ScheduleOptions{}).SignedIn}
	if err := c.schedules.Put(ctx, d); err != nil {
		return nil, err
	}
	return c.Schedule(d.ID), nil
}

// ListSchedulesOptions narrow a list of schedules. An empty field keeps all.
type ListSchedulesOptions struct {
	Agent, Owner string
	// After is the id of a schedule to go on after.
	After string
	// Brief leaves out the firings, which take a few reads each.
	Brief bool
}

// ListSchedules yields schedules by their ids. One that was made a moment ago may be missing. An error is yielded last.
func (c *Client) ListSchedules(ctx context.Context, opts *ListSchedulesOptions) iter.Seq2[*ScheduleInfo, error] {
	o := *cmp.Or(opts, &ListSchedulesOptions{})
	return func(yield func(*ScheduleInfo, error) bool) {
		if err := names.CheckAgent(o.Agent); err != nil && o.Agent != "" {
			yield(nil, fmt.Errorf("%w: %w", agents.ErrInvalidArgument, err))
			return
		}
		ids, err := c.schedules.IDs(ctx, o.Agent, o.Owner)
		if err != nil {
			yield(nil, err)
		}
		for _, id := range ids {
			if id <= o.After {
				continue
			}
			if info, err := c.Schedule(id).info(ctx, o.Brief); !errors.Is(err, agents.ErrScheduleNotFound) && (!yield(info, err) || err != nil) {
				return
			}
		}
	}
}

// Pause stops the firings, and keeps a note of why. The note is not encrypted. A turn that has begun goes on.
func (s *Schedule) Pause(ctx context.Context, note string) error {
	return s.client.schedules.Pause(ctx, s.id, cmp.Or(limits.Clip(note, limits.TitleBytes), "Paused."))
}

// Resume lets it fire again, and makes up for none of the firings that it missed.
func (s *Schedule) Resume(ctx context.Context) error {
	if err := s.Renew(ctx); err != nil {
		return err
	}
	return s.client.schedules.Resume(ctx, s.id, "Resumed.")
}

// Renew moves [ScheduleInfo.RenewedAt] to now, by which a gateway knows that the owner is still there.
func (s *Schedule) Renew(ctx context.Context) error { return s.client.schedules.Renew(ctx, s.id) }

// Fire has it fire now, even if it is paused, and does not wait for that. While its last firing is at work, it fails with [agents.ErrSessionBusy].
func (s *Schedule) Fire(ctx context.Context) error {
	stored, err := s.client.schedules.Get(ctx, s.id)
	if err != nil {
		return err
	} else if stored.Busy {
		return fmt.Errorf("%w: the last firing of schedule %s is still at work", agents.ErrSessionBusy, s.id)
	}
	if len(stored.Recent) > 0 {
		// A firing is known by its second, so another in the same one would be taken for a repeat.
		select {
		case <-time.After(min(stored.Recent[0].At.Add(time.Second).Sub(history.Now(s.client.temporal)), time.Second)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return s.client.schedules.Fire(ctx, s.id)
}

// Delete removes it. One that an agent declares returns when a worker of that agent next starts, so pause it instead.
func (s *Schedule) Delete(ctx context.Context) error { return s.client.schedules.Delete(ctx, s.id) }

// unschedule deletes those that a session's model made.
func (c *Client) unschedule(ctx context.Context, scope journal.Scope) error {
	for _, id := range schedule.Places(scope, agents.MostModelSchedules) {
		stored, err := c.schedules.Get(ctx, id)
		if err == nil && stored.Made != nil && stored.Made.Session == scope.ID {
			err = c.schedules.Delete(ctx, id)
		}
		if err != nil && !errors.Is(err, agents.ErrScheduleNotFound) {
			return err
		}
	}
	return nil
}
