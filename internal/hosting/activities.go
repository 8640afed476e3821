package hosting

import (
	"encoding/json"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/journal"
	"github.com/perdure-run/agents/internal/turn"
	"github.com/perdure-run/agents/signals"
)

// The activity types.
const (
	OpenSession    = "PerdureOpenSession"
	AdmitMessage   = "PerdureAdmitMessage"
	CallModel      = "PerdureCallModel"
	RunTool        = "PerdureRunTool"
	CollectTool    = "PerdureCollectTool"
	HookResult     = "PerdureHookResult"
	CheckAnswer    = "PerdureCheckAnswer"
	CountNotifiers = "PerdureCountNotifiers"
	Notify         = "PerdureNotify"
	StartTurn      = "PerdureStartTurn"
	AwaitTurn      = "PerdureAwaitTurn"
	InterruptTurn  = "PerdureInterruptTurn"
	SealPages      = "PerdureSealPages"
	RecoverTurn    = "PerdureRecoverTurn"
)

// ToolAttempts bounds the attempts at a call whose tool may be repeated.
const ToolAttempts = 3

// StoreTimeout is how long a tool's result waits for an archive that is down.
const StoreTimeout = time.Minute

// NotifyTimeout bounds one attempt of a notifier.
const NotifyTimeout = 30 * time.Second

// Opening is the input of [OpenSession]: a start, and what the workflow knows of its session.
type Opening struct {
	Start   signals.Start   `json:"start"`
	Session journal.Session `json:"session"`
}

// Opened is the result of [OpenSession]: the session, or why there is none.
type Opened struct {
	Session journal.Session `json:"session,omitzero"`
	Refusal string          `json:"refusal,omitempty"`
}

// Pages is the input of [SealPages].
type Pages struct {
	Scope journal.Scope  `json:"scope"`
	Items []journal.Item `json:"items"`
}

// Lost is the input of [RecoverTurn]: a segment that closed without handing back.
type Lost struct {
	Segment turn.Segment `json:"segment"`
	RunID   string       `json:"run_id,omitempty"`
}

// Notifying is the input of [Notify]: a note, and the index of one of the agent's notifiers.
type Notifying struct {
	Scope    journal.Scope `json:"scope"`
	Note     journal.Note  `json:"note"`
	Notifier int           `json:"notifier"`
}

// RefusedTurn is the type of the error that a user's workflow gets for a turn that cannot be run.
const RefusedTurn = "PerdureRefusedTurn"

// TurnRequest is the input of [StartTurn].
type TurnRequest struct {
	Agent        string                     `json:"agent"`
	Message      agents.Message             `json:"message"`
	Key          string                     `json:"key"`
	SessionID    string                     `json:"session_id,omitempty"`
	Title        string                     `json:"title,omitempty"`
	Owner        string                     `json:"owner,omitempty"`
	Instructions string                     `json:"instructions,omitempty"`
	Inputs       map[string]json.RawMessage `json:"inputs,omitempty"`
	OutputType   *agents.OutputType         `json:"output_type,omitempty"`
}

// StartedTurn is the result of [StartTurn], and the input of [AwaitTurn] and [InterruptTurn].
type StartedTurn struct {
	SessionID string `json:"session_id"`
	TurnID    string `json:"turn_id"`
}
