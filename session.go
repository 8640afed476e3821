package agents

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/perdure-run/agents/internal/base/union"
)

// SessionStatus says what a session is doing.
type SessionStatus string

// The session statuses.
const (
	SessionRunning    SessionStatus = "running" // a turn is active, blocked or not
	SessionWaiting    SessionStatus = "waiting" // between turns
	SessionTerminated SessionStatus = "terminated"
)

// Standing says more of an open session than its status. Of two that fit, a session has the earlier.
type Standing string

// The standings.
const (
	StandingBlocked       Standing = "blocked"        // its turn needs an answer
	StandingPaused        Standing = "paused"         // its turn waits out an outage
	StandingAwaitingEvent Standing = "awaiting_event" // its turn only waits for an event
	StandingSleeping      Standing = "sleeping"       // its turn only sleeps
	StandingDoubt         Standing = "doubt"          // it has a doubt open
	StandingFailed        Standing = "failed"         // its latest turn failed
)

// SessionInfo describes a session.
type SessionInfo struct {
	ID string `json:"id"`
	// ParentID is empty for a root session, whose RootID is its own ID.
	ParentID string `json:"parent_id"`
	RootID   string `json:"root_id"`
	Agent    string `json:"agent"`
	Title    string `json:"title"`
	// Owner is whom the session was started for, if anyone.
	Owner string `json:"owner,omitempty"`
	// ForkOf is the session that this one was forked from, if it was.
	ForkOf string        `json:"fork_of,omitempty"`
	Status SessionStatus `json:"status"`
	// Standing is set only in lists, and so is Waits, which holds the first few of the turn's sleeps and waits for events.
	Standing  Standing  `json:"standing,omitempty"`
	Waits     []Wait    `json:"waits,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
	// Cost is that of all its turns, with their subagents. While a turn is active, a list has only AtLeast.
	Cost Cost `json:"cost"`
	// Termination is nil until the session ends.
	Termination *Termination `json:"termination,omitempty"`
}

// TerminationKind says how a session ended.
type TerminationKind string

// The termination kinds.
const (
	TerminationCompleted TerminationKind = "completed"
	TerminationCancelled TerminationKind = "cancelled"
	TerminationFailed    TerminationKind = "failed"
	TerminationUnknown   TerminationKind = "unknown" // a kind that only a later release knows
)

// A Termination is the end of a session.
type Termination struct {
	Kind TerminationKind `json:"type"`
	// Cause is a cancelled session's.
	Cause Cause `json:"cause,omitempty"`
	// Reason says what an operator did to the session's workflow, if that ended it.
	Reason string `json:"reason,omitempty" since:"2"`
	// Error is a failed session's.
	Error *Failure `json:"error,omitempty"`
	// Name and Raw are an unknown termination's.
	Name string          `json:"name,omitempty"`
	Raw  json.RawMessage `json:"raw,omitempty"`
}

// UnmarshalJSON reads a kind that this release does not know as [TerminationUnknown].
func (t *Termination) UnmarshalJSON(data []byte) error {
	kind, err := union.Tag(data)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrInvalidArgument, err)
	}
	switch TerminationKind(kind) {
	case TerminationCompleted, TerminationCancelled, TerminationFailed, TerminationUnknown:
		type plain Termination
		return json.Unmarshal(data, (*plain)(t))
	}
	*t = Termination{Kind: TerminationUnknown, Name: kind, Raw: append(json.RawMessage(nil), data...)}
	return nil
}
