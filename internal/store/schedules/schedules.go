// Package schedules keeps agents' schedules as Temporal Schedules.
package schedules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/schedule"
	"github.com/perdure-run/agents/internal/store/history"
	"github.com/perdure-run/agents/signals"
)

// A Book holds the schedules of one namespace.
type Book struct {
	Client client.Client
	Source *history.Source
	// TaskQueue is that of the firings of a schedule that is written. Empty means its agent's own.
	TaskQueue string
	// Tags returns what stands for an owner in a search attribute.
	Tags func(owner string) [2]string
}

func (b Book) handle(ctx context.Context, id string) client.ScheduleHandle {
	return b.Client.ScheduleClient().GetHandle(ctx, signals.FiringPrefix+id)
}

// on gives an id that Temporal does not know the error that callers handle.
func (b Book) on(ctx context.Context, id string, do func(client.ScheduleHandle) error) error {
	if err := schedule.CheckID(id); err != nil {
		return err
	}
	err := do(b.handle(ctx, id))
	if history.IsNotFound(err) {
		return schedule.NotFound(id)
	} else if err != nil {
		return fmt.Errorf("schedule %s: %w", id, err)
	}
	return nil
}

func (b Book) action(d *schedule.Definition) *client.ScheduleWorkflowAction {
	return &client.ScheduleWorkflowAction{
		ID: signals.FiringPrefix + d.ID, Workflow: signals.FiringWorkflow, Args: []any{d},
		TaskQueue: cmp.Or(b.TaskQueue, signals.TaskQueue(d.Agent)), WorkflowTaskTimeout: signals.TaskTimeout,
		TypedSearchAttributes: temporal.NewSearchAttributes(temporal.NewSearchAttributeKeyKeyword(signals.AgentAttribute).ValueSet(d.Agent)),
	}
}

// catchUp is how long a firing is made up for after the server was down.
const catchUp = 365 * 24 * time.Hour

// Create reports false if the id is taken.
func (b Book) Create(ctx context.Context, d schedule.Definition) (created bool, _ error) {
	spec, err := specOf(&d)
	if err != nil {
		return false, err
	}
	attributes := []temporal.SearchAttributeUpdate{temporal.NewSearchAttributeKeyKeyword(signals.AgentAttribute).ValueSet(d.Agent)}
	if d.Owner != "" {
		attributes = append(attributes, temporal.NewSearchAttributeKeyKeyword(signals.OwnerAttribute).ValueSet(b.Tags(d.Owner)[0]))
	}
	_, err = b.Client.ScheduleClient().Create(ctx, client.ScheduleOptions{
		ID: signals.FiringPrefix + d.ID, Spec: spec, Action: b.action(&d), TypedSearchAttributes: temporal.NewSearchAttributes(attributes...),
		// Also for one that may overlap, whose firings end as soon as their turns begin. So one firing makes up for an outage.
		Overlap: enumspb.SCHEDULE_OVERLAP_POLICY_SKIP, CatchupWindow: catchUp,
	})
	if errors.Is(err, temporal.ErrScheduleAlreadyRunning) {
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("making schedule %s: %w", d.ID, err)
	}
	return true, nil
}

// Put makes a schedule, or changes the one with its id if that differs. One that is paused stays so.
func (b Book) Put(ctx context.Context, d schedule.Definition) error {
	if created, err := b.Create(ctx, d); created || err != nil {
		return err
	}
	return b.update(ctx, d.ID, func(stored *schedule.Stored, s *client.Schedule) error {
		if stored.Declared && !d.Declared {
			return fmt.Errorf("%w: the agent declares it; change it there", agents.ErrInvalidArgument)
		} else if stored.IsLike(d) && s.Action.(*client.ScheduleWorkflowAction).TaskQueue == b.action(&d).TaskQueue {
			return temporal.ErrSkipScheduleUpdate
		}
		spec, err := specOf(&d)
		s.Spec, s.Action = &spec, b.action(&d)
		return err
	})
}

// Renew changes only when the schedule was last touched.
func (b Book) Renew(ctx context.Context, id string) error {
	return b.update(ctx, id, func(*schedule.Stored, *client.Schedule) error { return nil })
}

func (b Book) update(ctx context.Context, id string, change func(*schedule.Stored, *client.Schedule) error) error {
	return b.on(ctx, id, func(h client.ScheduleHandle) error {
		return h.Update(ctx, client.ScheduleUpdateOptions{DoUpdate: func(in client.ScheduleUpdateInput) (*client.ScheduleUpdate, error) {
			stored, err := b.read(&in.Description)
			if err == nil {
				err = change(stored, &in.Description.Schedule)
			}
			return &client.ScheduleUpdate{Schedule: &in.Description.Schedule}, err
		}})
	})
}

// Get returns a schedule.
func (b Book) Get(ctx context.Context, id string) (stored *schedule.Stored, _ error) {
	err := b.on(ctx, id, func(h client.ScheduleHandle) error {
		described, err := h.Describe(ctx)
		if err == nil {
			stored, err = b.read(described)
		}
		return err
	})
	return stored, err
}

func (b Book) read(described *client.ScheduleDescription) (*schedule.Stored, error) {
	info, state := described.Info, cmp.Or(described.Schedule.State, &client.ScheduleState{})
	stored := &schedule.Stored{Paused: state.Paused, Note: state.Note, Touched: info.CreatedAt, Skipped: info.NumActionsSkippedOverlap, Busy: len(info.RunningWorkflows) > 0}
	if info.LastUpdateAt.After(stored.Touched) {
		stored.Touched = info.LastUpdateAt
	}
	action, ok := described.Schedule.Action.(*client.ScheduleWorkflowAction)
	if !ok || len(action.Args) != 1 {
		return nil, errors.New("its action has been changed in Temporal; delete it, and make it again")
	} else if err := b.Source.Decode(action.ID, action.Args[0].(*commonpb.Payload), &stored.Definition); err != nil {
		return nil, err
	}
	// A repeat on a night when the clocks change is no firing of its own.
	slots := map[int64]bool{}
	isNew := func(at time.Time) (is bool) {
		slot, _ := stored.Slot(at)
		is, slots[slot.Unix()] = !slots[slot.Unix()], true
		return is
	}
	for _, done := range info.RecentActions {
		if firing, ok := schedule.FiringOf(cmp.Or(done.StartWorkflowResult, &client.ScheduleWorkflowExecution{}).WorkflowID); ok && isNew(firing.At) {
			stored.Recent = slices.Insert(stored.Recent, 0, firing)
		}
	}
	for _, at := range info.NextActionTimes {
		if !stored.Paused && isNew(at) {
			stored.Next = append(stored.Next, at.UTC())
		}
	}
	return stored, nil
}

// IDs returns those of an agent's and an owner's schedules, in order. Either may be empty, for all. The list may lag a moment.
func (b Book) IDs(ctx context.Context, agent, owner string) (ids []string, _ error) {
	query := signals.AgentAttribute + " IS NOT NULL"
	if agent != "" {
		query = fmt.Sprintf("%s = '%s'", signals.AgentAttribute, agent)
	}
	if owner != "" {
		tags := b.Tags(owner)
		query += fmt.Sprintf(" AND %s IN ('%s', '%s')", signals.OwnerAttribute, tags[0], tags[1])
	}
	entries, err := b.Client.ScheduleClient().List(ctx, client.ScheduleListOptions{Query: query})
	for err == nil && entries.HasNext() {
		var entry *client.ScheduleListEntry
		if entry, err = entries.Next(); err == nil && strings.HasPrefix(entry.ID, signals.FiringPrefix) {
			ids = append(ids, strings.TrimPrefix(entry.ID, signals.FiringPrefix))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("listing schedules: %w", err)
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}

// Pause stops its firings, with a note of why.
func (b Book) Pause(ctx context.Context, id, note string) error {
	return b.on(ctx, id, func(h client.ScheduleHandle) error { return h.Pause(ctx, client.SchedulePauseOptions{Note: note}) })
}

// Resume makes up for none of the firings that were missed.
func (b Book) Resume(ctx context.Context, id, note string) error {
	return b.on(ctx, id, func(h client.ScheduleHandle) error { return h.Unpause(ctx, client.ScheduleUnpauseOptions{Note: note}) })
}

// Fire has it fire now, unless its last firing is still at work.
func (b Book) Fire(ctx context.Context, id string) error {
	return b.on(ctx, id, func(h client.ScheduleHandle) error { return h.Trigger(ctx, client.ScheduleTriggerOptions{}) })
}

// Delete leaves a turn that it has begun alone.
func (b Book) Delete(ctx context.Context, id string) error {
	return b.on(ctx, id, func(h client.ScheduleHandle) error { return h.Delete(ctx) })
}
