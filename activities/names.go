package activities

import (
	"encoding/json"
	"strconv"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/format"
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
	Fire           Activity = "PerdureFire"
	CheckFiring    Activity = "PerdureCheckFiring"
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

// NotifyTimeout bounds one attempt of a notifier.
const NotifyTimeout = 30 * time.Second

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
