package agents

import (
	"encoding/json"
	"time"
)

// Background is what led to a callback and what has happened since, for someone who cannot read its session. Long texts are cut.
type Background struct {
	// Requester sent the latest message before the call, or else owns the session.
	Requester string `json:"requester,omitempty"`
	// Title is the root session's.
	Title string `json:"title,omitempty"`
	// Request holds the turn's messages that the model had read when it made the call, as hooks left them.
	Request []Remark `json:"request,omitempty"`
	// Task is what a subagent that asks was told to do.
	Task string `json:"task,omitempty"`
	// LastWords are the agent's, up to the call.
	LastWords string `json:"last_words,omitempty"`
	// Since holds the messages that the model had not read then.
	Since []Remark `json:"since,omitempty"`
	Edits []Edit   `json:"edits,omitempty"`
	// Mandates are those that cover an approval's call, as they stand now. The session's owner is not shown them.
	Mandates []MandateBalance `json:"mandates,omitempty"`
	// Queued holds the answers that Temporal has accepted and no worker has taken up, in the order in which they will count.
	Queued []Answer `json:"queued,omitempty"`
}

// A Remark is the text of a user's message.
type Remark struct {
	By   string    `json:"by,omitempty"`
	At   time.Time `json:"at,omitzero"`
	Text string    `json:"text"`
}

// An Edit is an approver's change of a call's arguments.
type Edit struct {
	By     string          `json:"by,omitempty"`
	At     time.Time       `json:"at"`
	Reason string          `json:"reason,omitempty"`
	Before json.RawMessage `json:"before"`
	After  json.RawMessage `json:"after"`
}
