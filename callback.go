package agents

import (
	"encoding/json"
	"time"
)

// CallbackKind names the question that a [Callback] asks. Later releases may add kinds.
type CallbackKind string

// CallbackApproval asks whether a tool call may run.
const CallbackApproval CallbackKind = "approval"

// A Callback is a question that a turn waits on.
type Callback struct {
	ID        string       `json:"id"`
	SessionID string       `json:"session_id"`
	TurnID    string       `json:"turn_id"`
	Kind      CallbackKind `json:"kind"`
	Title     string       `json:"title"`
	// Input is exactly the arguments that will run.
	Input      json.RawMessage `json:"input"`
	ToolCallID string          `json:"tool_call_id"`
	Tool       ToolSpec        `json:"tool"`
	OpenedAt   time.Time       `json:"opened_at"`
	// Deadline is when the callback expires; zero means never.
	Deadline time.Time `json:"deadline,omitzero"`
	// Raw is the question as it was stored, for a Kind that this release does not know.
	Raw json.RawMessage `json:"raw,omitempty"`
}

// An Answer settles an approval. [Allow] and [Deny] make the usual ones.
type Answer struct {
	// Decision is [DecisionAllow] or [DecisionDeny].
	Decision Decision `json:"decision"`
	// Scope widens an allow. Empty means [ScopeOnce].
	Scope Scope `json:"scope,omitempty"`
	// Reason is recorded, and the model reads a denial's.
	Reason string `json:"reason,omitempty"`
}

// Scope says how far an allow reaches.
type Scope string

// The scopes.
const (
	ScopeOnce    Scope = "once"    // this call
	ScopeSession Scope = "session" // also later calls in the session with the same tool and arguments
)

// Allow lets the call run.
func Allow() Answer { return Answer{Decision: DecisionAllow} }

// Deny refuses the call. The reason may be empty.
func Deny(reason string) Answer { return Answer{Decision: DecisionDeny, Reason: reason} }

// KeepOpen is what a handler returns to leave an approval for someone else.
func KeepOpen() Answer { return Answer{Decision: DecisionAsk} }

// Resolution says how a callback was settled.
type Resolution string

// The resolutions.
const (
	ResolutionAnswered Resolution = "answered"
	ResolutionExpired  Resolution = "expired" // its deadline passed
	ResolutionClosed   Resolution = "closed"  // its turn ended
)
