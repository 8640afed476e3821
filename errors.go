package agents

import (
	"errors"
	"fmt"
)

// A call that fails with one of these errors applied nothing.
var (
	ErrInvalidArgument     = errors.New("invalid argument")
	ErrInvalidCursor       = errors.New("invalid cursor")
	ErrSessionNotFound     = errors.New("session not found")
	ErrSessionExists       = errors.New("session already exists")
	ErrTurnNotFound        = errors.New("turn not found")
	ErrSessionTerminated   = errors.New("session has ended")
	ErrIdempotencyConflict = errors.New("idempotency key was used for another request")
	ErrUnsupported         = errors.New("unsupported")
	// ErrClaimed means that another process runs the client tool's call. See [Claim].
	ErrClaimed = errors.New("another process has claimed the call")
	// ErrSignInFailed means that an OAuth sign-in to an MCP server gave no token. Its callback stays open.
	ErrSignInFailed = errors.New("the sign-in failed")
	// ErrNotApprover means that a callback names its approvers, and the answer is by
	// someone else, or that it is by the session's owner, whom its terms do not let answer.
	ErrNotApprover = errors.New("not an approver")
	// ErrSessionBusy means that the session cannot take more requests for now:
	// try again later. An active turn that refuses a start is a starter.BusyError.
	ErrSessionBusy = errors.New("session is overloaded")
	// ErrNotResumable means that the turn to resume did not fail, or is no longer its session's latest.
	ErrNotResumable     = errors.New("nothing to resume")
	ErrScheduleNotFound = errors.New("schedule not found")
	// ErrFileNotFound and ErrVersionConflict are about an agent's memory. The second means that someone else has changed the file.
	ErrFileNotFound    = errors.New("no such file in the memory")
	ErrVersionConflict = errors.New("the file is at another version")
	// ErrNoWorker means that no worker hosts the agent of a new session.
	ErrNoWorker = errors.New("no worker")
)

// These errors leave a request or a read unfinished. Each comes inside a type
// that says how to go on.
var (
	ErrPending         = errors.New("request is pending")     // see [PendingError]
	ErrUnconfirmed     = errors.New("request is unconfirmed") // see [UnconfirmedError]
	ErrObservationLost = errors.New("event stream is lost")   // see [ObservationLostError]
)

// ErrOutcomeUnknown is what a tool wraps to say that it may have had its effect.
// The call's outcome is then [OutcomeUnknown], which opens a doubt.
var ErrOutcomeUnknown = errors.New("outcome is unknown")

// A PendingError reports a request that Temporal has stored and no worker has
// taken up yet. It takes effect once when one does, and repeating it with Key
// gives its result.
type PendingError struct {
	SessionID string
	Agent     string
	// Key is empty for a request that can be repeated without one.
	Key string
	// Ahead is an earlier answer that waits too, and that will settle the callback before this one is looked at.
	Ahead *Answer
}

func (e *PendingError) Error() string {
	if a := e.Ahead; a != nil {
		return fmt.Sprintf("%v: session %q has stored it, but behind an answer by %q that waits for a worker too; unless that is refused, this one will not count", ErrPending, e.SessionID, a.By)
	}
	return fmt.Sprintf("%v: session %q has stored it, but no worker for agent %q took it up; it takes effect when one runs and can reach the archive%s",
		ErrPending, e.SessionID, e.Agent, keyNote(e.Key))
}

func (e *PendingError) Unwrap() error { return ErrPending }

// An UnconfirmedError reports a request that may or may not have reached
// the session. Repeating it with Key applies it exactly once.
type UnconfirmedError struct {
	SessionID string
	// Key is empty for a request that can be repeated without one.
	Key string
	Err error
}

func (e *UnconfirmedError) Error() string {
	return fmt.Sprintf("%v: session %q may or may not have it: %v; send it again%s", ErrUnconfirmed, e.SessionID, e.Err, keyNote(e.Key))
}

func (e *UnconfirmedError) Unwrap() []error { return []error{ErrUnconfirmed, e.Err} }

func keyNote(key string) string {
	if key == "" {
		return ""
	}
	return fmt.Sprintf(" (idempotency key %q)", key)
}

// An ObservationLostError reports a read that could not be restored. The
// session is unaffected, and reading after Cursor misses nothing.
type ObservationLostError struct {
	SessionID string
	// Cursor is the last position delivered; empty means the start.
	Cursor Cursor
	Err    error
}

func (e *ObservationLostError) Error() string {
	text := fmt.Sprintf("%v: session %q: %v; read again", ErrObservationLost, e.SessionID, e.Err)
	if e.Cursor != "" {
		text += fmt.Sprintf(" after cursor %q", e.Cursor)
	}
	return text
}

func (e *ObservationLostError) Unwrap() []error { return []error{ErrObservationLost, e.Err} }

// A TurnConflictError reports a steer or interrupt for a turn that is no
// longer the active one. Nothing was applied.
type TurnConflictError struct {
	SessionID      string
	ExpectedTurnID string
	// ActiveTurnID is empty when no turn is active.
	ActiveTurnID string
}

func (e *TurnConflictError) Error() string {
	active := "no turn is"
	if e.ActiveTurnID != "" {
		active = e.ActiveTurnID + " is"
	}
	return fmt.Sprintf("%s of session %q is not active; %s", e.ExpectedTurnID, e.SessionID, active)
}
