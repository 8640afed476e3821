package agents

import (
	"bytes"
	"cmp"
	"encoding/json"

	"time"

	"github.com/perdure-run/agents/internal/base/union"
)

// An Event is one thing that happened in a session: [*TurnStarted],
// [*TurnUpdated], [*TurnEnded], [*EntryAdded], [*EntryCompleted], [*TextDelta],
// [*CallbackOpened], [*CallbackUpdated], [*CallbackResolved], [*WaitStarted],
// [*WaitEnded], [*EventReceived], [*SessionUpdated], [*Notice] or [*UnknownEvent].
type Event interface {
	Position
	Info() EventInfo
	json.Marshaler
	isEvent()
}

// EventInfo holds the fields that every event has.
type EventInfo struct {
	// ID is the event's position. A reply's first [TextDelta] shares the ID of
	// its [EntryAdded].
	ID Cursor `json:"id"`
	// TurnID is empty on events that name no turn.
	TurnID string `json:"turn_id,omitempty"`
}

// Info returns the fields that every event has.
func (e *EventInfo) Info() EventInfo { return *e }

// Position returns the event's ID.
func (e *EventInfo) Position() Cursor { return e.ID }

func (*EventInfo) isEvent() {}

// events has the "type" of each in JSON.
var events = union.Of(map[string]Event{
	"turn_started":      &TurnStarted{},
	"turn_updated":      &TurnUpdated{},
	"turn_ended":        &TurnEnded{},
	"entry_added":       &EntryAdded{},
	"entry_completed":   &EntryCompleted{},
	"text_delta":        &TextDelta{},
	"callback_opened":   &CallbackOpened{},
	"callback_updated":  &CallbackUpdated{},
	"callback_resolved": &CallbackResolved{},
	"wait_started":      &WaitStarted{},
	"wait_ended":        &WaitEnded{},
	"event_received":    &EventReceived{},
	"session_updated":   &SessionUpdated{},
	"notice":            &Notice{},
	"unknown_event":     &UnknownEvent{},
})

// UnmarshalEvent reads an event from its JSON, as the gateway and the command line write it.
func UnmarshalEvent(data []byte) (Event, error) {
	return unmarshal(events, data, func(tag string) (Event, error) {
		unknown := &UnknownEvent{Kind: tag, Raw: bytes.Clone(data)}
		return unknown, json.Unmarshal(data, &unknown.EventInfo)
	})
}

// TurnStarted directly follows the entry of the message that began the turn.
type TurnStarted struct {
	EventInfo
	// Resumed says that the turn has no message, and carries on after the one before it, which failed.
	Resumed bool `json:"resumed,omitempty"`
}

// MarshalJSON adds the type.
func (e *TurnStarted) MarshalJSON() ([]byte, error) { return events.Marshal(*e) }

// TurnStatus says whether an active turn waits on callbacks.
type TurnStatus string

// The turn statuses.
const (
	TurnRunning TurnStatus = "running"
	TurnBlocked TurnStatus = "blocked"
)

// TurnUpdated says that the turn started or stopped waiting on callbacks.
type TurnUpdated struct {
	EventInfo
	Status TurnStatus `json:"status"`
}

// MarshalJSON adds the type.
func (e *TurnUpdated) MarshalJSON() ([]byte, error) { return events.Marshal(*e) }

// TurnEnded is a turn's last event.
type TurnEnded struct {
	EventInfo
	State Record `json:"state"`
}

// MarshalJSON adds the type.
func (e *TurnEnded) MarshalJSON() ([]byte, error) { return events.Marshal(*e) }

// UnmarshalJSON reads the state as [UnmarshalRecord] does.
func (e *TurnEnded) UnmarshalJSON(data []byte) error {
	return cmp.Or(json.Unmarshal(data, &e.EventInfo), unmarshalMember(data, "state", &e.State, UnmarshalRecord))
}

// EntryAdded announces an entry, which is final only in its [EntryCompleted].
type EntryAdded struct {
	EventInfo
	Entry Entry `json:"entry"`
}

// MarshalJSON adds the type.
func (e *EntryAdded) MarshalJSON() ([]byte, error) { return events.Marshal(*e) }

// UnmarshalJSON reads the entry as [UnmarshalEntry] does.
func (e *EntryAdded) UnmarshalJSON(data []byte) error {
	return cmp.Or(json.Unmarshal(data, &e.EventInfo), unmarshalMember(data, "entry", &e.Entry, UnmarshalEntry))
}

// EntryCompleted holds an entry in its final form.
type EntryCompleted struct {
	EventInfo
	Entry Entry `json:"entry"`
}

// MarshalJSON adds the type.
func (e *EntryCompleted) MarshalJSON() ([]byte, error) { return events.Marshal(*e) }

// UnmarshalJSON reads the entry as [UnmarshalEntry] does.
func (e *EntryCompleted) UnmarshalJSON(data []byte) error {
	return cmp.Or(json.Unmarshal(data, &e.EventInfo), unmarshalMember(data, "entry", &e.Entry, UnmarshalEntry))
}

// TextDelta is more text of a reply that is being written. Deltas are live
// only; the reply's [EntryCompleted] always holds the whole text.
type TextDelta struct {
	EventInfo
	EntryID string `json:"entry_id"`
	Text    string `json:"text"`
	// Reset says that Text replaces what was shown of the reply: the model call
	// was retried, or the reader joined in the middle.
	Reset bool `json:"reset,omitempty"`
}

// MarshalJSON adds the type.
func (e *TextDelta) MarshalJSON() ([]byte, error) { return events.Marshal(*e) }

// CallbackOpened says that the turn waits on a question.
type CallbackOpened struct {
	EventInfo
	Callback Callback `json:"callback"`
}

// MarshalJSON adds the type.
func (e *CallbackOpened) MarshalJSON() ([]byte, error) { return events.Marshal(*e) }

// CallbackUpdated says that something happened to a callback that is still open.
type CallbackUpdated struct {
	EventInfo
	Change Change    `json:"change"`
	At     time.Time `json:"at"`
	// Callback is as the change left it.
	Callback Callback `json:"callback"`
	// One of these made the change, unless time did.
	Answer       *Answer       `json:"answer,omitempty"`
	Extension    *Extension    `json:"extension,omitempty"`
	Reassignment *Reassignment `json:"reassignment,omitempty"`
}

// MarshalJSON adds the type.
func (e *CallbackUpdated) MarshalJSON() ([]byte, error) { return events.Marshal(*e) }

// CallbackResolved says that a callback was answered, expired or closed.
type CallbackResolved struct {
	EventInfo
	CallbackID string     `json:"callback_id"`
	Resolution Resolution `json:"resolution"`
	At         time.Time  `json:"at,omitzero"`
	// Answer is the answer that counted, if there was one. A client tool's result is in its entry, not here.
	Answer *Answer `json:"answer,omitempty"`
}

// MarshalJSON adds the type.
func (e *CallbackResolved) MarshalJSON() ([]byte, error) { return events.Marshal(*e) }

// WaitStarted says that the turn waits for something that takes no answer.
type WaitStarted struct {
	EventInfo
	Wait Wait `json:"wait"`
}

// MarshalJSON adds the type.
func (e *WaitStarted) MarshalJSON() ([]byte, error) { return events.Marshal(*e) }

// WaitEnded says that it waits for that no longer.
type WaitEnded struct {
	EventInfo
	WaitID  string    `json:"wait_id"`
	At      time.Time `json:"at,omitzero"`
	EndedBy WaitEnd   `json:"ended_by,omitempty"`
	// EventID is that of the [OutsideEvent] which the wait took. By is the operator who woke it.
	EventID string `json:"event_id,omitempty"`
	By      string `json:"by,omitempty"`
}

// MarshalJSON adds the type.
func (e *WaitEnded) MarshalJSON() ([]byte, error) { return events.Marshal(*e) }

// EventReceived says that the session has taken an event from outside. A [WaitEnded] names it once a wait has it.
type EventReceived struct {
	EventInfo
	Event OutsideEvent `json:"event"`
}

// MarshalJSON adds the type.
func (e *EventReceived) MarshalJSON() ([]byte, error) { return events.Marshal(*e) }

// SessionUpdated says that the session's status changed.
type SessionUpdated struct {
	EventInfo
	Status SessionStatus `json:"status"`
	Title  string        `json:"title,omitempty"`
	// Termination is set on the session's last event.
	Termination *Termination `json:"termination,omitempty"`
}

// MarshalJSON adds the type.
func (e *SessionUpdated) MarshalJSON() ([]byte, error) { return events.Marshal(*e) }

// Level is how much a [Notice] matters.
type Level string

// The levels.
const (
	LevelInfo    Level = "info"
	LevelWarning Level = "warning"
	LevelError   Level = "error"
)

// Notice tells the developer something. The model never sees it.
type Notice struct {
	EventInfo
	Message string            `json:"message"`
	Level   Level             `json:"level"`
	Source  string            `json:"source"`
	Details map[string]string `json:"details,omitempty"`
}

// MarshalJSON adds the type.
func (e *Notice) MarshalJSON() ([]byte, error) { return events.Marshal(*e) }

// UnknownEvent is an event that only a later release knows.
type UnknownEvent struct {
	EventInfo
	Kind string          `json:"kind"`
	Raw  json.RawMessage `json:"raw"`
}

// MarshalJSON adds the type.
func (e *UnknownEvent) MarshalJSON() ([]byte, error) { return events.Marshal(*e) }
