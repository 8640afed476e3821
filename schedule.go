package agents

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/perdure-run/agents/internal/base/calendar"
	"github.com/perdure-run/agents/internal/base/names"
)

// A Schedule sends an agent a message at set times. Each such firing is one turn.
type Schedule struct {
	// Name tells it from the other schedules of its agent and owner.
	Name    string `json:"name"`
	Message string `json:"message"`

	// Exactly one of these is set. An interval is in whole seconds, and counts from when the schedule is made.
	At    time.Time     `json:"at,omitzero"`
	Every time.Duration `json:"every,omitempty"`
	Cron  string        `json:"cron,omitempty"`
	// Zone is the IANA name of Cron's time zone, and of the time that the model is told. Empty means UTC.
	Zone string `json:"zone,omitempty"`

	// Session is the id of a standing session to send to, which is started if it is new. Empty starts one for each firing.
	Session string `json:"session,omitempty"`
	// Overlap lets a firing begin a session while the turn of the last is still active. Without it, that firing is skipped.
	Overlap bool `json:"overlap,omitempty"`
	// Owner and Inputs are those of the sessions that it starts.
	Owner  string                     `json:"owner,omitempty"`
	Inputs map[string]json.RawMessage `json:"inputs,omitempty"`
}

var scheduleName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)

// scheduleBytes bounds a schedule, which Temporal repeats in each firing.
const scheduleBytes = 32 << 10

// Validate reports every mistake in the schedule but a time that has passed, as an [ErrInvalidArgument].
func (s Schedule) Validate() error {
	if err := s.check(); err != nil {
		return fmt.Errorf("%w: %w", ErrInvalidArgument, err)
	}
	return nil
}

func (s Schedule) check() error {
	var m mistakes
	m.require(scheduleName.MatchString(s.Name), "its name needs 1 to 64 letters, digits, dots, dashes and underscores, and starts with a letter or digit")
	m.require(strings.TrimSpace(s.Message) != "", "it needs a message")
	timings := 0
	for _, given := range []bool{!s.At.IsZero(), s.Every != 0, s.Cron != ""} {
		if given {
			timings++
		}
	}
	m.require(timings == 1, "it needs exactly one of at, every and cron")
	m.require(s.Every >= 0 && s.Every%time.Second == 0, "its interval of %v is not a positive number of whole seconds", s.Every)
	m.require(s.At.Year() < calendar.LastYear, "its time must be before the year %d", calendar.LastYear)
	m.require(!s.Overlap || s.Session == "", "the turns of a standing session cannot overlap")
	zone, err := calendar.Zone(s.Zone)
	if err == nil && s.Cron != "" {
		_, err = calendar.ParseCron(s.Cron, zone)
	}
	if m = append(m, err); s.Owner != "" {
		m = append(m, names.CheckPerson(s.Owner))
	}
	encoded, err := json.Marshal(s)
	m.require(err == nil, "an input is not JSON: %w", err)
	m.require(len(encoded) <= scheduleBytes, "it has %d bytes with its message and inputs; the limit is %d", len(encoded), scheduleBytes)
	if err := errors.Join(m...); err != nil {
		return fmt.Errorf("schedule %.80q: %w", s.Name, err)
	}
	return nil
}

func (m *mistakes) checkSchedules(schedules []Schedule) {
	seen := map[string]bool{}
	for _, schedule := range schedules {
		*m = append(*m, schedule.check())
		m.require(!seen[schedule.Name], "two schedules have the name %.80q", schedule.Name)
		seen[schedule.Name] = true
	}
}

// A SchedulePolicy bounds the schedules that a model makes with [BuiltinSchedule]. A turn that a schedule began makes none.
type SchedulePolicy struct {
	// MinInterval is the least time between two firings. Zero means an hour.
	MinInterval time.Duration
	// Max is how many there may be for each owner, or for a session that has none. Zero means 5, and the most is [MostModelSchedules].
	Max int
	// WithoutApproval leaves the calls to the agent's permissions. Otherwise each is asked about, at the least.
	WithoutApproval bool
}

// MostModelSchedules is as far as [SchedulePolicy.Max] can be raised.
const MostModelSchedules = 20

func (p SchedulePolicy) validate() error {
	if p.MinInterval < 0 || p.Max < 0 || p.Max > MostModelSchedules {
		return fmt.Errorf("the policy for schedules needs an interval that is not negative, and a cap of 0 to %d", MostModelSchedules)
	}
	return nil
}
