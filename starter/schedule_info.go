package starter

import (
	"context"
	"errors"
	"time"

	enumspb "go.temporal.io/api/enums/v1"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/schedule"
	"github.com/perdure-run/agents/internal/store/archive"
	"github.com/perdure-run/agents/internal/store/history"
	"github.com/perdure-run/agents/signals"
)

// ScheduleInfo describes a schedule. Its first fields are those of an [agents.Schedule].
type ScheduleInfo struct {
	ID           string    `json:"id"`
	Agent        string    `json:"agent"`
	Name         string    `json:"name"`
	Message      string    `json:"message"`
	At           time.Time `json:"at,omitzero"`
	EverySeconds int64     `json:"every_seconds,omitempty"`
	Cron         string    `json:"cron,omitempty"`
	Zone         string    `json:"zone,omitempty"`
	Session      string    `json:"session,omitempty"`
	Overlap      bool      `json:"overlap,omitempty"`
	Owner        string    `json:"owner,omitempty"`

	// Declared says that it is among the agent's own, and MadeIn is the session whose model made it, if one did.
	Declared bool   `json:"declared,omitempty"`
	MadeIn   string `json:"made_in,omitempty"`
	// SignedIn is as in [SessionOptions]. RenewedAt is when it was last made, changed, resumed or renewed.
	SignedIn  bool      `json:"signed_in,omitempty"`
	RenewedAt time.Time `json:"renewed_at"`
	Paused    bool      `json:"paused"`
	Note      string    `json:"note,omitempty"`
	// Next holds the next few times, and Firings the last few, newest first.
	Next    []time.Time `json:"next"`
	Firings []Firing    `json:"firings"`
	// Skipped counts the firings that were left out, since an earlier one was still at work.
	Skipped int `json:"skipped"`
}

// FiringOutcome says what became of a firing.
type FiringOutcome string

// The outcomes. All but the first two and the last are those of its turn.
const (
	FiringPending     FiringOutcome = "pending" // it waits for a worker, or for its standing session to be free
	FiringRefused     FiringOutcome = "refused" // it began no turn
	FiringRunning     FiringOutcome = "running"
	FiringBlocked     FiringOutcome = "blocked"
	FiringCompleted   FiringOutcome = "completed"
	FiringInterrupted FiringOutcome = "interrupted"
	FiringFailed      FiringOutcome = "failed"
	FiringForgotten   FiringOutcome = "forgotten" // it is past Temporal's retention, or its session was erased
)

// A Firing is one time at which a schedule fired.
type Firing struct {
	At        time.Time     `json:"at"`
	Outcome   FiringOutcome `json:"outcome"`
	SessionID string        `json:"session_id,omitempty"`
	TurnID    string        `json:"turn_id,omitempty"`
	// Reason says why it was refused, or is the code with which it failed.
	Reason string `json:"reason,omitempty"`
}

const shownFirings = 5

// Info describes the schedule as it is now. It needs no worker.
func (s *Schedule) Info(ctx context.Context) (*ScheduleInfo, error) { return s.info(ctx, false) }

func (s *Schedule) info(ctx context.Context, brief bool) (*ScheduleInfo, error) {
	stored, err := s.client.schedules.Get(ctx, s.id)
	if err != nil {
		return nil, err
	}
	info := &ScheduleInfo{
		ID: s.id, Agent: stored.Agent, Name: stored.Name, Message: stored.Message, At: stored.At, EverySeconds: int64(stored.Every / time.Second), Cron: stored.Cron, Zone: stored.Zone,
		Session: stored.Session, Overlap: stored.Overlap, Owner: stored.Owner, Declared: stored.Declared, SignedIn: stored.SignedIn, RenewedAt: stored.Touched.UTC(),
		Paused: stored.Paused, Skipped: stored.Skipped, Next: append([]time.Time{}, stored.Next[:min(len(stored.Next), shownFirings)]...), Firings: []Firing{},
	}
	if stored.Paused {
		info.Note = stored.Note
	}
	if made := stored.Made; made != nil {
		info.MadeIn = made.Session
		// It is missing while that session is being erased.
		if info.Message, err = (journal.Body[string]{Hash: made.Message}).Load(s.client.archive.Session(made.Session).Loader(ctx)); err != nil && !errors.Is(err, archive.ErrMissing) {
			return nil, err
		}
	}
	for i := 0; !brief && i < min(len(stored.Recent), shownFirings); i++ {
		firing, err := s.client.firing(ctx, stored.Recent[i])
		if err != nil {
			return nil, err
		}
		info.Firings = append(info.Firings, firing)
	}
	return info, nil
}

func (c *Client) firing(ctx context.Context, of schedule.Firing) (Firing, error) {
	run, err := c.source.Describe(ctx, of.WorkflowID, "")
	switch memo, fired := run.GetMemo().GetFields()[signals.SessionMemo], (schedule.Fired{}); {
	case history.IsNotFound(err):
		return Firing{At: of.At, Outcome: FiringForgotten}, nil
	case err != nil, memo == nil && run.GetStatus() == enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING:
		return Firing{At: of.At, Outcome: FiringPending}, err
	case memo == nil:
		return Firing{At: of.At, Outcome: FiringRefused, Reason: "its workflow was ended from outside"}, nil
	default:
		if err := c.source.Decode(of.WorkflowID, memo, &fired); err != nil || fired.Refusal != "" {
			return Firing{At: of.At, Outcome: FiringRefused, Reason: fired.Refusal}, err
		}
		return c.withOutcome(ctx, Firing{At: of.At, SessionID: fired.SessionID, TurnID: fired.TurnID})
	}
}

func (c *Client) withOutcome(ctx context.Context, firing Firing) (Firing, error) {
	record, err := c.Session(firing.SessionID).Turn(firing.TurnID).Result(ctx, &ResultOptions{Timeout: new(time.Duration(0))})
	switch r := record.(type) {
	case *agents.Running:
		firing.Outcome = FiringRunning
	case *agents.Blocked:
		firing.Outcome = FiringBlocked
	case *agents.Completed:
		firing.Outcome = FiringCompleted
	case *agents.Interrupted:
		firing.Outcome = FiringInterrupted
	case *agents.Failed:
		firing.Outcome, firing.Reason = FiringFailed, string(r.Error.Code)
	default:
		firing.Outcome = FiringForgotten
	}
	if errors.Is(err, agents.ErrSessionNotFound) {
		err = nil
	}
	return firing, err
}
