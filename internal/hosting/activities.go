package hosting

import (
	"encoding/json"
	"strconv"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/signals"
)

// An Activity is one that Perdure's own workflows call.
type Activity string

// The activities.
const (
	OpenSession    Activity = "PerdureOpenSession"
	AdmitMessage   Activity = "PerdureAdmitMessage"
	CallModel      Activity = "PerdureCallModel"
	RunTool        Activity = "PerdureRunTool"
	CollectTool    Activity = "PerdureCollectTool"
	HookResult     Activity = "PerdureHookResult"
	CheckAnswer    Activity = "PerdureCheckAnswer"
	CountNotifiers Activity = "PerdureCountNotifiers"
	Notify         Activity = "PerdureNotify"
	SealPages      Activity = "PerdureSealPages"
	RecoverTurn    Activity = "PerdureRecoverTurn"
	Inquire        Activity = "PerdureInquire"
	Reconcile      Activity = "PerdureReconcile"
	JudgeCall      Activity = "PerdureJudgeCall"
	FindPunctual   Activity = "PerdureFindPunctual"
	EndReset       Activity = "PerdureEndReset"
)

// In returns the activity's type in a format. Each has its own, so that a worker which does not know
// the format cannot take the activity and drop fields that it does not know. It fails the attempt instead.
func (a Activity) In(n format.Number) string {
	if n == format.One {
		return string(a)
	}
	return string(a) + "V" + strconv.Itoa(int(n))
}

// The types of the activities that users' workflows call. They are a client's calls, and have no format.
const (
	StartTurn     = "PerdureStartTurn"
	AwaitTurn     = "PerdureAwaitTurn"
	InterruptTurn = "PerdureInterruptTurn"
)

// RetrySummary is that of a turn's timer between two attempts, by which the test kit knows to let it pass.
const RetrySummary = "Pause before the next attempt"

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
	// Doubts are those that a fork takes over.
	Doubts []journal.Wait `json:"doubts,omitempty" since:"2"`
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

// Recovered is the result of [RecoverTurn].
type Recovered struct {
	journal.State
	// Unsent holds the signals for the session that were sent to the segment, and that it may not have passed on.
	Unsent []string `json:"unsent,omitempty" since:"2"`
}

// Reconciling is the input of [Reconcile], whose result says whether there is nothing more to ask.
type Reconciling struct {
	// Scope is the root session's.
	Scope journal.Scope `json:"scope"`
	Doubt journal.Wait  `json:"doubt"`
	// Quiet says that the call can no longer be on its way.
	Quiet bool `json:"quiet,omitempty"`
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
