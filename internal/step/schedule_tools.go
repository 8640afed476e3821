package step

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/builtin"
	"github.com/perdure-run/agents/internal/base/calendar"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/core/schedule"
	"github.com/perdure-run/agents/internal/store/archive"
	"github.com/perdure-run/agents/signals"
)

const (
	defaultMinInterval  = time.Hour
	defaultMaxSchedules = 5
)

// Schedules keeps them.
type Schedules interface {
	// Create reports false if the id is taken.
	Create(context.Context, schedule.Definition) (bool, error)
	Get(ctx context.Context, id string) (*schedule.Stored, error)
	Delete(ctx context.Context, id string) error
}

// scheduleOf holds what a model asks for to the agent's policy.
func (m *member) scheduleOf(in builtin.ScheduleArguments) (s agents.Schedule, err error) {
	s = agents.Schedule{Name: in.Name, Message: in.Message, Every: time.Duration(in.EverySeconds) * time.Second, Cron: in.Cron, Zone: in.Zone, Owner: m.scope.Owner}
	if !in.NewSession {
		s.Session = signals.RootOf(m.scope.ID)
	}
	if in.At != "" {
		if s.At, err = calendar.ParseTime(in.At, in.Zone); err != nil {
			return s, invalid("%w", err)
		}
	}
	if err := schedule.Check(s, m.host.runtime.Now()); err != nil {
		return s, err
	}
	gap, floor := s.Every, cmp.Or(m.agent.SchedulePolicy.MinInterval, defaultMinInterval)
	if line, err := calendar.ParseCron(s.Cron, time.UTC); err == nil {
		gap = line.ShortestGap()
	}
	if s.At.IsZero() && gap < floor {
		return s, invalid("it would fire twice within %v, and firings must be at least %v apart", gap, floor)
	}
	return s, nil
}

// checkSchedule comes before the approval, so that nobody is asked about a schedule that cannot be made.
func (m *member) checkSchedule(arguments json.RawMessage) (err error) {
	var in builtin.ScheduleArguments
	if err = json.Unmarshal(arguments, &in); err == nil {
		_, err = m.scheduleOf(in)
	}
	return err
}

// madeSchedules returns those that models have made for the session's owner, or for the session.
func (m *member) madeSchedules(ctx context.Context) (made []*schedule.Stored, _ error) {
	for _, id := range schedule.Places(m.scope, agents.MostModelSchedules) {
		if stored, err := m.host.runtime.Schedules(ctx).Get(ctx, id); err == nil && stored.Made != nil {
			made = append(made, stored)
		} else if err != nil && !errors.Is(err, agents.ErrScheduleNotFound) {
			return nil, err
		}
	}
	return made, nil
}

// scheduled returns what the call in hand has made, if it has.
func (m *member) scheduled(ctx context.Context, _ struct{}) (_ string, happened bool, _ error) {
	made, err := m.madeSchedules(ctx)
	if i := slices.IndexFunc(made, func(s *schedule.Stored) bool { return s.Made.Call == agents.CallFrom(ctx).Key() }); i >= 0 {
		return "The schedule is made. " + describeSchedule(made[i]), true, nil
	}
	return "", false, err
}

func (m *member) reconcileSchedule(ctx context.Context, arguments json.RawMessage) (*agents.ToolOutput, bool, error) {
	return agents.ReconcileWith(m.scheduled)(ctx, arguments)
}

func (m *member) schedule(ctx context.Context, in builtin.ScheduleArguments) (string, error) {
	if m.retrying {
		if text, happened, err := m.scheduled(ctx, struct{}{}); happened || err != nil {
			return text, err
		}
	}
	s, err := m.scheduleOf(in)
	if err != nil {
		return "", err
	}
	message, err := archive.Keep(ctx, m.store, s.Message, 0)
	if s.Message = ""; err != nil {
		return "", err
	}
	made := &schedule.Made{Session: signals.RootOf(m.scope.ID), Call: agents.CallFrom(ctx).Key(), Message: message.Hash}
	book, most := m.host.runtime.Schedules(ctx), cmp.Or(m.agent.SchedulePolicy.Max, defaultMaxSchedules)
	for _, id := range schedule.Places(m.scope, most) {
		if _, err := book.Create(ctx, schedule.Definition{ID: id, Agent: m.scope.Agent, Schedule: s, Since: m.host.runtime.Now().UTC(), SignedIn: m.scope.SignedIn, Made: made}); err != nil {
			return "", err
		}
		// Even if the place was taken: an earlier attempt may have got there only now.
		if stored, err := book.Get(ctx, id); err != nil && !errors.Is(err, agents.ErrScheduleNotFound) {
			return "", err
		} else if err == nil && stored.Made != nil && stored.Made.Call == made.Call {
			return "The schedule is made. " + describeSchedule(stored), nil
		}
	}
	return "", invalid("there are %d schedules already, which is the limit; delete one first", most)
}

func describeSchedule(s *schedule.Stored) string {
	text := fmt.Sprintf("%s has the id %s.", s.Name, s.ID)
	if s.Paused {
		return text + " It is paused."
	} else if len(s.Next) > 0 {
		return text + " It next fires on " + calendar.Words(s.Next[0].In(s.Location())) + "."
	}
	return text
}

func (m *member) listSchedules(ctx context.Context, _ struct{}) (string, error) {
	made, err := m.madeSchedules(ctx)
	var lines []string
	for _, s := range made {
		message, _ := journal.Body[string]{Hash: s.Made.Message}.Load(m.host.Archive.Session(s.Made.Session).Loader(ctx)) // its name will do
		lines = append(lines, fmt.Sprintf("%s Its message: %q", describeSchedule(s), limits.Clip(message, limits.KiB)))
	}
	return cmp.Or(strings.Join(lines, "\n"), "There is no schedule."), err
}

func (m *member) unschedule(ctx context.Context, in builtin.UnscheduleArguments) (string, error) {
	if !slices.Contains(schedule.Places(m.scope, agents.MostModelSchedules), in.ID) {
		return "", schedule.NotFound(in.ID)
	}
	err := m.host.runtime.Schedules(ctx).Delete(ctx, in.ID)
	if m.retrying && errors.Is(err, agents.ErrScheduleNotFound) {
		err = nil
	}
	return "The schedule is deleted.", err
}
