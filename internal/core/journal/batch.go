package journal

import (
	"time"

	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/signals"
)

// A Batch is one marker in a workflow's history.
type Batch struct {
	// Format is its writer's, and tags the marker as one of the journal's.
	Format format.Number `json:"journal"`
	// Session is set when the session has accepted its start, and when it has moved to a later format.
	Session *Session `json:"session,omitempty"`
	// Sealed says that all before it is in the archive.
	Sealed Position `json:"sealed"`
	// Resumed says that the session has taken the journal back from a segment.
	// Items then repeats that segment's unsealed items, so a session's history
	// and the archive hold the whole journal.
	Resumed  bool      `json:"resumed,omitempty"`
	Items    []Item    `json:"items,omitempty"`
	Receipts []Receipt `json:"receipts,omitempty"`
}

// IsEmpty reports whether the batch is not worth a marker.
func (b *Batch) IsEmpty() bool {
	return b.Session == nil && !b.Resumed && len(b.Items)+len(b.Receipts) == 0
}

// Session holds what is fixed at a session's start.
type Session struct {
	Scope
	Title  string `json:"title,omitempty"`
	ForkOf string `json:"fork_of,omitempty" since:"2"`
	// OwnerTag stands for Owner in lists, where nothing is encrypted.
	OwnerTag    string    `json:"owner_tag,omitempty"`
	CreatedAt   time.Time `json:"created_at"`
	Fingerprint string    `json:"fingerprint,omitempty"`
	Namespace   string    `json:"namespace"`
	// FirstRunID tells this session from a later workflow that reuses its id.
	FirstRunID    string        `json:"first_run_id"`
	IdleLimit     time.Duration `json:"idle_limit,omitempty"`
	LifetimeLimit time.Duration `json:"lifetime_limit,omitempty"`
}

// Scope is the part of a Session that every activity needs.
type Scope struct {
	ID string `json:"id"`
	// Agent is the root's, also in a subagent's session.
	Agent    string            `json:"agent"`
	Subagent *signals.Subagent `json:"subagent,omitempty"`
	Owner    string            `json:"owner,omitempty"`
	// SignedIn is as in [signals.Start].
	SignedIn bool `json:"signed_in,omitempty" since:"2"`
	// Archive is the id of the archive that holds the session's data.
	Archive  string                 `json:"archive"`
	Settings Body[signals.Settings] `json:"settings,omitzero"`
	// Imported is the hash of the imported chapter's manifest, if there is one.
	Imported string `json:"imported,omitempty"`
	// ScreenedFrom is as in [signals.Start].
	ScreenedFrom int `json:"screened_from,omitempty" since:"2"`
	// Traceparent is the span that a turn runs under. Only the scope that a turn is given has one.
	Traceparent string `json:"traceparent,omitempty"`
	// Scheduled says that a schedule began the turn, or its root's. The same holds of it.
	Scheduled bool `json:"scheduled,omitempty" since:"2"`
}

// Member returns the name of the agent or subagent that the session talks to.
func (s *Scope) Member() string {
	if s.Subagent != nil && len(s.Subagent.Path) > 0 {
		return s.Subagent.Path[len(s.Subagent.Path)-1]
	}
	return s.Agent
}

// Path names the subagents from the root's down to the session's own. A root's is empty.
func (s *Scope) Path() []string {
	if s.Subagent == nil {
		return nil
	}
	return s.Subagent.Path
}

// Parent returns the id of a subagent's parent session, and "" for a root.
func (s *Scope) Parent() string {
	if s.Subagent != nil {
		return s.Subagent.Parent
	}
	return ""
}

// Carried is the part of a rollover's input that readers need.
type Carried struct {
	Format  format.Number `json:"version"`
	Session Session       `json:"session"`
	Tail    Tail          `json:"tail"`
}

// Unbegun returns what to give a new session's workflow in place of a rollover's input, if no worker of an
// earlier format may open it. Those look at the format, and their readers at the archive.
func Unbegun(sessionID, archiveID string) Carried {
	return Carried{Format: format.Current, Session: Session{Scope: Scope{ID: sessionID, Archive: archiveID}}}
}

// Verdict is what became of a request.
type Verdict string

// The verdicts.
const (
	Started     Verdict = "started"
	Joined      Verdict = "joined"
	Stopped     Verdict = "stopped"
	Received    Verdict = "received"
	Busy        Verdict = "busy"
	Conflict    Verdict = "conflict"
	KeyConflict Verdict = "key_conflict"
	Overloaded  Verdict = "overloaded"
	Invalid     Verdict = "invalid"
	Unsupported Verdict = "unsupported"
	Terminated  Verdict = "terminated"
	Unresumable Verdict = "unresumable"
)

// A Receipt answers a message, an event, an interrupt or a resume. It is no event and has no position.
type Receipt struct {
	RequestID string  `json:"request_id"`
	Verdict   Verdict `json:"verdict"`
	// Turn took the request, or was the active one that refused it.
	Turn   int    `json:"turn,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Repeat says that the request had been taken before. Only the Temporal UI is told.
	Repeat bool `json:"-"`
}

// Repeat returns the receipt for a message whose key was used before.
func (u *KeyUse) Repeat(digest string) Receipt {
	switch {
	case u.Digest != digest && u.Event:
		return Receipt{Verdict: KeyConflict, Reason: "its idempotency key was used for another event"}
	case u.Digest != digest:
		return Receipt{Verdict: KeyConflict, Turn: u.Turn, Reason: "its idempotency key was used for another message"}
	case u.Event:
		return Receipt{Verdict: Received}
	case u.Started:
		return Receipt{Verdict: Started, Turn: u.Turn}
	}
	return Receipt{Verdict: Joined, Turn: u.Turn}
}
