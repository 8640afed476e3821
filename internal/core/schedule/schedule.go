// Package schedule says what is kept of a schedule, what its firings are for, and what became of each.
package schedule

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/calendar"
	"github.com/perdure-run/agents/internal/base/names"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/valid"
	"github.com/perdure-run/agents/signals"
)

// A Definition is the input of a Temporal Schedule's action.
type Definition struct {
	ID    string `json:"id"`
	Agent string `json:"agent"`
	agents.Schedule
	// Since is when it was made or last changed, from which an interval counts.
	Since time.Time `json:"since"`
	// Declared says that it is among the agent's own.
	Declared bool `json:"declared,omitempty"`
	// SignedIn is as in a [signals.Start].
	SignedIn bool  `json:"signed_in,omitempty"`
	Made     *Made `json:"made,omitempty"`
}

// Made says where a model made a schedule. Its message lies with that session, so that erasing the session erases it.
type Made struct {
	Session string `json:"session"`
	// Call is the key of the call, and Message the hash of a string.
	Call    string `json:"call"`
	Message string `json:"message"`
}

// ID returns that of a schedule that a person or a program made. The tag stands for its owner, and is empty if it has none.
func ID(agent, name, tag string) string {
	if tag == "" {
		return agent + ":" + name
	}
	return agent + ":" + name + "~" + tag
}

// Places returns the ids that the schedules of a session's model can have, which the sessions of one owner share.
// Temporal lets only one schedule have each, so calls that race cannot pass a cap.
func Places(scope journal.Scope, n int) (ids []string) {
	holder := "owner " + names.FoldPerson(scope.Owner)
	if scope.Owner == "" {
		holder = "session " + signals.RootOf(scope.ID)
	}
	for place := range n {
		ids = append(ids, ID(scope.Agent, fmt.Sprint("_", place+1), Tag(scope.Archive, holder)))
	}
	return ids
}

// Tag stands for a name in an id, which is never encrypted.
func Tag(archiveID, name string) string { return journal.Hash([]byte(archiveID + "\x00" + name))[:16] }

var idSyntax = regexp.MustCompile(`^[A-Za-z0-9._-]{1,100}:[A-Za-z0-9._-]{1,64}(~[0-9a-f]{16})?$`)

// CheckID reports an id that no schedule has.
func CheckID(id string) error {
	if !idSyntax.MatchString(id) {
		return NotFound(id)
	}
	return nil
}

// NotFound returns the error for an id.
func NotFound(id string) error { return fmt.Errorf("%w: %.200q", agents.ErrScheduleNotFound, id) }

// Check reports what is wrong with a schedule that is being made.
func Check(s agents.Schedule, now time.Time) error {
	switch err := s.Validate(); {
	case err != nil:
		return err
	case !s.At.IsZero() && !s.At.After(now):
		return fmt.Errorf("%w: schedule %q: the time %s has passed; it is now %s", agents.ErrInvalidArgument, s.Name, s.At.Format(time.RFC3339), now.UTC().Format(time.RFC3339))
	case s.Session != "" && signals.RootOf(s.Session) != s.Session:
		return fmt.Errorf("%w: schedule %q: a subagent's session takes no messages", agents.ErrInvalidArgument, s.Name)
	case s.Session != "":
		return valid.NewSessionID(s.Session)
	}
	return nil
}

// IsLike reports whether one would fire as the other does.
func (d Definition) IsLike(other Definition) bool {
	d.Since, d.At, other.At = other.Since, d.At.UTC(), other.At.UTC()
	return journal.Inline(d).Digest() == journal.Inline(other).Digest()
}

// Location returns the schedule's zone, or UTC if this machine lacks it.
func (d *Definition) Location() *time.Location {
	zone, _ := calendar.Zone(d.Zone)
	return cmp.Or(zone, time.UTC)
}

// Once returns At as a whole second, which is never earlier.
func (d *Definition) Once() time.Time { return d.At.Add(time.Second - 1).Truncate(time.Second).UTC() }

// Phase is how far an interval's firings are from the multiples of it since 1970.
func (d *Definition) Phase() time.Duration {
	return time.Duration(d.Since.Add(time.Second-1).Unix()) * time.Second % d.Every
}

// Slot returns the time that a firing is for, which is the same for its repeats on a night when the clocks change.
// It reports false for one that the schedule did not ask for, but a person.
func (d *Definition) Slot(fired time.Time) (_ time.Time, planned bool) {
	switch {
	case d.Every > 0:
		return fired, time.Duration(fired.Unix())*time.Second%d.Every == d.Phase()
	case d.Cron == "":
		return fired, fired.Equal(d.Once())
	}
	line, err := calendar.ParseCron(d.Cron, d.Location())
	if err != nil {
		return fired, true
	}
	return line.Slot(fired)
}

// A Firing is one start of the schedule's workflow.
type Firing struct {
	WorkflowID string    `json:"workflow_id"`
	ScheduleID string    `json:"schedule_id"`
	At         time.Time `json:"at"`
}

// FiringOf reads a workflow's id, to which Temporal has added the time.
func FiringOf(workflowID string) (_ Firing, ok bool) {
	rest, ok := strings.CutPrefix(workflowID, signals.FiringPrefix)
	cut := len(rest) - len("-2030-01-31T09:00:00Z")
	if !ok || cut < 1 {
		return Firing{}, false
	}
	at, err := time.Parse(time.RFC3339, rest[cut+1:])
	return Firing{workflowID, rest[:cut], at}, err == nil
}

// Fired is what a firing did. Its workflow has it as its memo and its result.
type Fired struct {
	SessionID string `json:"session_id,omitempty"`
	TurnID    string `json:"turn_id,omitempty"`
	// Refusal says why it began no turn.
	Refusal string `json:"refusal,omitempty"`
	// Overlap is the schedule's.
	Overlap bool `json:"overlap,omitempty"`
}

// A Stored is a schedule as Temporal has it.
type Stored struct {
	Definition
	Paused bool
	Note   string
	// Touched is when it was last made, changed or renewed.
	Touched time.Time
	Next    []time.Time
	// Recent is newest first. Skipped counts the firings that met an earlier one, and Busy says that the next would.
	Recent  []Firing
	Skipped int
	Busy    bool
}
