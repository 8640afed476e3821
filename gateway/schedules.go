package gateway

import (
	"cmp"
	"encoding/json"
	"errors"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/calendar"
	"github.com/perdure-run/agents/internal/base/names"
	"github.com/perdure-run/agents/starter"
)

// These bound what a user's schedules can spend while nobody looks.
const (
	usersShortestInterval = 15 * time.Minute
	usersMostSchedules    = 20
)

type newSchedule struct {
	Agent        string                     `json:"agent"`
	Name         string                     `json:"name" jsonschema:"The agent and the owner have one schedule of each name."`
	Message      string                     `json:"message"`
	At           time.Time                  `json:"at,omitzero" jsonschema:"Give one of at, every_seconds and cron."`
	EverySeconds int32                      `json:"every_seconds,omitempty"`
	Cron         string                     `json:"cron,omitempty"`
	Zone         string                     `json:"zone,omitempty" jsonschema:"An IANA name. By default, UTC."`
	Session      string                     `json:"session,omitempty" jsonschema:"A standing session to send to. By default, each firing starts one."`
	Overlap      bool                       `json:"overlap,omitempty" jsonschema:"Fires even while the turn of the last firing is active."`
	Owner        string                     `json:"owner,omitempty" jsonschema:"For operators. The caller by default."`
	Inputs       map[string]json.RawMessage `json:"inputs,omitempty" jsonschema:"For operators."`
}

func (c *call) putSchedule(in newSchedule) (*starter.ScheduleInfo, error) {
	s := agents.Schedule{
		Name: in.Name, Message: in.Message, At: in.At, Every: time.Duration(in.EverySeconds) * time.Second, Cron: in.Cron, Zone: in.Zone,
		Session: in.Session, Overlap: in.Overlap, Owner: cmp.Or(in.Owner, c.who.Name), Inputs: in.Inputs,
	}
	if in.Agent == "" {
		return nil, invalid.because("the body needs an agent")
	} else if err := cmp.Or(c.mayStart(in.Agent), s.Validate()); err != nil {
		return nil, err
	} else if err := c.maySchedule(in, s); err != nil {
		return nil, err
	}
	schedule, err := c.client.PutSchedule(c.ctx, in.Agent, s, &starter.ScheduleOptions{SignedIn: c.isOwner(s.Owner)})
	if err != nil {
		return nil, err
	}
	return schedule.Info(c.ctx)
}

func (c *call) maySchedule(in newSchedule, s agents.Schedule) error {
	if c.who.has(RoleOperator) {
		return nil
	}
	gap := s.Every
	if line, err := calendar.ParseCron(s.Cron, time.UTC); err == nil {
		gap = line.ShortestGap()
	}
	if in.Owner != "" || len(in.Inputs) > 0 || (s.At.IsZero() && gap < usersShortestInterval) {
		return forbidden.because("only an operator may set owner or inputs, or have firings less than %v apart", usersShortestInterval)
	}
	if s.Session != "" {
		if _, _, err := c.reach(s.Session); err != nil {
			return err
		}
	}
	others := 0
	for own, err := range c.client.ListSchedules(c.ctx, &starter.ListSchedulesOptions{Owner: c.who.Name, Brief: true}) {
		if err != nil {
			return err
		} else if own.Agent != in.Agent || own.Name != in.Name {
			others++
		}
	}
	if others >= usersMostSchedules {
		return forbidden.because("you have %d schedules, which is the limit; delete one first", others)
	}
	return nil
}

func (c *call) listSchedules() (page[*starter.ScheduleInfo], error) {
	listed, err := newPager[*starter.ScheduleInfo](c)
	filter, refusal := c.filter()
	if err = cmp.Or(err, refusal); err != nil {
		return listed.page, err
	} else if !c.who.has(RoleOperator) {
		filter.Owner = c.who.Name
	}
	for info, err := range c.client.ListSchedules(c.ctx, &starter.ListSchedulesOptions{Agent: filter.Agent, Owner: filter.Owner, After: string(c.after())}) {
		if err != nil {
			return listed.page, err
		} else if !c.reachesSchedule(info) {
			continue
		} else if added, err := listed.add(info, info.ID); !added {
			return listed.page, err
		}
	}
	return listed.page, nil
}

func (c *call) reachesSchedule(info *starter.ScheduleInfo) bool {
	return c.who.has(RoleOperator) || (c.who.has(RoleUser) && !info.Declared && names.SamePerson(info.Owner, c.who.Name))
}

// mustReachSchedule says the same of another's as of one that does not exist.
func (c *call) mustReachSchedule() (err error) {
	id := c.r.PathValue("schedule")
	c.schedule, err = c.client.Schedule(id).Info(c.ctx)
	if errors.Is(err, agents.ErrScheduleNotFound) || (err == nil && !c.reachesSchedule(c.schedule)) {
		return noSchedule.because("you have no schedule %.200q", id)
	}
	return err
}

func (c *call) getSchedule() (*starter.ScheduleInfo, error) { return c.schedule, nil }

type pauseRequest struct {
	Note string `json:"note,omitempty" jsonschema:"Why. It is not encrypted."`
}

func (c *call) pauseSchedule(in pauseRequest) (nothing, error) {
	return nothing{}, c.client.Schedule(c.schedule.ID).Pause(c.ctx, in.Note)
}

func (c *call) resumeSchedule() (nothing, error) {
	return nothing{}, c.client.Schedule(c.schedule.ID).Resume(c.ctx)
}

func (c *call) fireSchedule() (nothing, error) {
	return nothing{}, c.client.Schedule(c.schedule.ID).Fire(c.ctx)
}

func (c *call) deleteSchedule() (nothing, error) {
	return nothing{}, c.client.Schedule(c.schedule.ID).Delete(c.ctx)
}
