package agents

import "time"

// WaitKind says what a [Wait] is for. Later releases may add kinds.
type WaitKind string

// The wait kinds.
const (
	WaitPause WaitKind = "pause" // for an outage to pass
	WaitHold  WaitKind = "hold"  // for a doubt to be settled
	WaitSleep WaitKind = "sleep" // for a time
	WaitEvent WaitKind = "event" // for an [OutsideEvent]
	WaitTasks WaitKind = "tasks" // for subagents that work in the background
)

// WaitEnd says what ended a sleep, or a wait for an event or for tasks.
type WaitEnd string

// The ends. A wait whose turn was stopped has none.
const (
	EndedByTime     WaitEnd = "time"
	EndedByEvent    WaitEnd = "event"
	EndedByTasks    WaitEnd = "tasks"
	EndedByMessage  WaitEnd = "message"
	EndedByOperator WaitEnd = "operator"
)

// The keys of a pause, which say what is out of order.
const (
	PauseModel   = "model"
	PauseTool    = "tool"
	PauseArchive = "archive"
	PauseLimit   = "limit" // nothing is: the request waits its turn under a [ModelLimit]
)

// A Wait is something that a turn waits for and that takes no answer of its own. One that does is a [Callback].
type Wait struct {
	ID string `json:"id"`
	// SessionID and TurnID say who waits, which may be a subagent.
	SessionID string   `json:"session_id"`
	TurnID    string   `json:"turn_id"`
	Kind      WaitKind `json:"kind"`
	// Key is what it waits for: one of the pause keys, for a hold the doubt's id, or for an event its subject, if any.
	Key string `json:"key"`
	// Names are those of the events, or the ids of the tasks.
	Names []string  `json:"names,omitempty"`
	Title string    `json:"title"`
	Since time.Time `json:"since"`
	// Until is when the turn wakes or gives up; zero means never.
	Until time.Time `json:"until,omitzero"`
	// ToolCallID is the call that waits, if one does.
	ToolCallID string `json:"tool_call_id,omitempty"`
	// Error is what began a pause.
	Error *Failure `json:"error,omitempty"`
}
