package session

import (
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/signals"
)

// Opening is a start, and what the workflow knows of its session.
type Opening struct {
	Start   signals.Start   `json:"start"`
	Session journal.Session `json:"session"`
}

// Opened is the session, or why there is none.
type Opened struct {
	Session journal.Session `json:"session,omitzero"`
	Refusal string          `json:"refusal,omitempty"`
	// Doubts are those that a fork takes over.
	Doubts []journal.Wait `json:"doubts,omitempty" since:"2"`
}

// Pages are items to seal in the archive.
type Pages struct {
	Scope journal.Scope  `json:"scope"`
	Items []journal.Item `json:"items"`
}

// Lost is a segment that closed without handing back.
type Lost struct {
	Segment turn.Segment `json:"segment"`
	RunID   string       `json:"run_id,omitempty"`
}

// Recovered is the state that a lost segment had reached.
type Recovered struct {
	journal.State
	// Unsent holds the signals for the session that were sent to the segment, and that it may not have passed on.
	Unsent []string `json:"unsent,omitempty" since:"2"`
}
