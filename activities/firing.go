package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/calendar"
	"github.com/perdure-run/agents/internal/base/names"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/core/schedule"
	"github.com/perdure-run/agents/internal/store/archive"
	"github.com/perdure-run/agents/internal/store/schedules"
	"github.com/perdure-run/agents/starter"
)

func (h *host) book(ctx context.Context) schedules.Book {
	return schedules.Book{Client: h.Client, Source: h.source(ctx), TaskQueue: activity.GetInfo(ctx).TaskQueue, Tags: h.steps.Archive.Tags}
}

// fire begins a firing's turn. It reads the schedule afresh, since that may have been stopped while the firing waited.
func (h *host) fire(ctx context.Context, firing schedule.Firing) (fired schedule.Fired, _ error) {
	book := h.book(ctx)
	stored, err := book.Get(ctx, firing.ScheduleID)
	if errors.Is(err, agents.ErrScheduleNotFound) {
		return schedule.Fired{Refusal: "the schedule was deleted"}, nil
	} else if err != nil {
		return fired, err
	}
	slot, planned := stored.Slot(firing.At)
	if stored.Paused && planned {
		return schedule.Fired{Refusal: "the schedule was paused"}, nil
	}
	fired, err = h.beginTurn(ctx, &stored.Definition, firing.WorkflowID, slot)
	switch {
	case errors.Is(err, archive.ErrErased):
		return schedule.Fired{Refusal: "its session was erased, so the schedule is deleted"}, ignoring(book.Delete(ctx, stored.ID), agents.ErrScheduleNotFound)
	case errors.Is(err, agents.ErrSessionTerminated):
		return schedule.Fired{Refusal: "its session has ended, so the schedule is paused"}, ignoring(book.Pause(ctx, stored.ID, "Its session has ended."), agents.ErrScheduleNotFound)
	case errors.Is(err, agents.ErrInvalidArgument), errors.Is(err, agents.ErrIdempotencyConflict):
		return schedule.Fired{Refusal: limits.Clip(limits.Reason(err), limits.KiB)}, nil
	case err == nil && stored.Made != nil && !stored.At.IsZero() && planned:
		// It would count towards the cap for ever.
		err = ignoring(book.Delete(ctx, stored.ID), agents.ErrScheduleNotFound)
	}
	return fired, err
}

func ignoring(err, harmless error) error {
	if errors.Is(err, harmless) {
		return nil
	}
	return err
}

// beginTurn gives every attempt at a slot, and every firing for it, the same turn.
func (h *host) beginTurn(ctx context.Context, d *schedule.Definition, workflowID string, slot time.Time) (fired schedule.Fired, _ error) {
	c, err := h.client(ctx)
	if err != nil {
		return fired, err
	}
	slot = slot.In(d.Location())
	key := fmt.Sprintf("schedule %s %d", d.ID, slot.Unix())
	options := &starter.SessionOptions{ID: d.Session, Title: d.Name, Owner: d.Owner, SignedIn: d.SignedIn, Inputs: d.Inputs}
	if d.Session == "" {
		// Anyone who could work the id out could take it first.
		options.IdempotencyKey, options.Title = h.steps.Archive.Tags(key)[1], d.Name+", "+slot.Format("Mon 2 Jan 2006 15:04:05")
	}
	if d.Made != nil {
		if err := h.actFor(ctx, d, options); err != nil {
			return fired, err
		}
	}
	session, err := c.StartSession(ctx, d.Agent, options)
	if d.Session != "" && errors.Is(err, agents.ErrSessionExists) && !errors.Is(err, archive.ErrErased) {
		session, err = c.Session(d.Session), h.checkStanding(ctx, d, key)
	}
	if err != nil {
		return fired, err
	}
	message := agents.Text(d.Message)
	message.Context = []agents.Context{{Source: "schedule", Text: fmt.Sprintf("[The next message comes from the schedule %s, for %s. Nobody may be attending.]", d.Name, calendar.Words(slot))}}
	turn, err := c.As(workflowID).Session(session.ID()).StartTurn(ctx, message, &starter.SendOptions{IdempotencyKey: key})
	if err != nil {
		return fired, err
	}
	return schedule.Fired{SessionID: session.ID(), TurnID: turn.ID(), Overlap: d.Overlap}, nil
}

// actFor gives a schedule that a model made its message, and the settings of the session that it was made in, which it must not escape.
func (h *host) actFor(ctx context.Context, d *schedule.Definition, options *starter.SessionOptions) error {
	store := h.steps.Archive.Session(d.Made.Session)
	origin, err := store.Start(ctx)
	if origin == nil {
		return cmp.Or(err, archive.ErrErased)
	}
	if d.Message, err = (journal.Body[string]{Hash: d.Made.Message}).Load(store.Loader(ctx)); err != nil {
		return err
	}
	settings, err := origin.Settings.Load(store.Loader(ctx))
	options.Instructions, options.Model, options.ReasoningEffort = settings.Instructions, settings.Model, settings.ReasoningEffort
	options.PermissionMode, options.Inputs = settings.PermissionMode, settings.Inputs
	return err
}

// checkStanding waits for a session that is busy by reading, so that the wait adds nothing to its history.
func (h *host) checkStanding(ctx context.Context, d *schedule.Definition, key string) error {
	f := h.journals(ctx).Hold(d.Session)
	defer f.Release()
	if err := f.Sync(ctx); err != nil {
		return err
	}
	info, err := f.Info(ctx)
	if err != nil {
		return err
	} else if info.Agent != d.Agent || (d.Owner != "" && !names.SamePerson(info.Owner, d.Owner)) {
		return fmt.Errorf("%w: session %q is another agent's or another owner's", agents.ErrInvalidArgument, d.Session)
	}
	used, err := f.FindKey(ctx, key)
	if err == nil && used == nil && info.Status == agents.SessionRunning {
		return stillWaiting("the session's active turn to end")
	}
	return err
}

// A FiringEnd says how a firing's turn has ended. It is empty while that is active.
type FiringEnd struct {
	Ended bool        `json:"ended,omitempty"`
	Code  agents.Code `json:"code,omitempty"`
}

func (h *host) checkFiring(ctx context.Context, fired schedule.Fired) (end FiringEnd, _ error) {
	c, err := h.client(ctx)
	if err != nil {
		return end, err
	}
	record, err := c.Session(fired.SessionID).Turn(fired.TurnID).Result(ctx, &starter.ResultOptions{Timeout: new(time.Duration(0))})
	switch r := record.(type) {
	case *agents.Running, *agents.Blocked:
		return end, nil
	case *agents.Failed:
		end.Code = r.Error.Code
	}
	end.Ended = true
	return end, ignoring(err, agents.ErrSessionNotFound)
}
