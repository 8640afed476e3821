package agents

import (
	"bytes"
	"encoding/json"

	"github.com/perdure-run/agents/internal/base/union"
)

// A Record is a snapshot of a turn: [*Running], [*Blocked], [*Completed],
// [*Interrupted], [*Failed] or [*UnknownRecord].
type Record interface {
	Position
	Info() RecordInfo
	json.Marshaler
	isRecord()
}

// RecordInfo holds the fields that every record has.
type RecordInfo struct {
	SessionID string `json:"session_id"`
	TurnID    string `json:"turn_id"`
	// Cursor is the position in the session's events that the record was taken at.
	Cursor Cursor `json:"cursor"`
	// Text is the turn's latest reply.
	Text string `json:"text"`
	// Usage counts the turn's tokens, with those of its finished subagents. Models divides them by model.
	Usage  Usage        `json:"usage"`
	Models []ModelUsage `json:"models,omitempty"`
	Cost   Cost         `json:"cost"`
	// ToolCalls lists the calls that the model has made in this turn, in order, with what became of each.
	ToolCalls []ToolCall `json:"tool_calls"`
	// Doubts are those of the session that were open when the record was taken.
	Doubts []Callback `json:"doubts,omitempty"`
}

// Info returns the fields that every record has.
func (r *RecordInfo) Info() RecordInfo { return *r }

// Position returns the record's cursor.
func (r *RecordInfo) Position() Cursor { return r.Cursor }

func (*RecordInfo) isRecord() {}

// records has the "type" of each in JSON.
var records = union.Of(map[string]Record{
	"running":         &Running{},
	"blocked":         &Blocked{},
	"completed":       &Completed{},
	"interrupted":     &Interrupted{},
	"failed":          &Failed{},
	"unknown_outcome": &UnknownRecord{},
})

// UnmarshalRecord reads a record from its JSON, as the gateway and the command line write it.
func UnmarshalRecord(data []byte) (Record, error) {
	return unmarshal(records, data, func(tag string) (Record, error) {
		unknown := &UnknownRecord{Outcome: tag, Raw: bytes.Clone(data)}
		return unknown, json.Unmarshal(data, &unknown.RecordInfo)
	})
}

// Running is a turn that was still at work when the wait ended.
type Running struct {
	RecordInfo
	// Waits says what it waits for, such as the end of an outage or of a sleep.
	Waits []Wait `json:"waits,omitempty"`
	// Dormant says that nothing is at work: the turn only sleeps, or waits for an event.
	Dormant bool `json:"dormant,omitempty"`
}

// MarshalJSON adds the type.
func (r *Running) MarshalJSON() ([]byte, error) { return records.Marshal(*r) }

// Blocked is a turn that needs answers.
type Blocked struct {
	RecordInfo
	// Callbacks are its questions, and the doubts that hold its calls.
	Callbacks []Callback `json:"callbacks"`
	Waits     []Wait     `json:"waits,omitempty"`
}

// MarshalJSON adds the type.
func (r *Blocked) MarshalJSON() ([]byte, error) { return records.Marshal(*r) }

// Completed is a turn that finished.
type Completed struct {
	RecordInfo
	// Output is the answer as JSON, for [OutputAs] to parse. With no output type
	// it is Text, as a string. With one it is empty if the turn stopped early,
	// or if the answer does not fit, which InvalidOutput then says.
	Output        json.RawMessage `json:"output,omitempty"`
	InvalidOutput *InvalidOutput  `json:"invalid_output,omitempty"`
	// StopReason is empty when the model gave its final answer.
	StopReason StopReason `json:"stop_reason,omitempty"`
}

// MarshalJSON adds the type.
func (r *Completed) MarshalJSON() ([]byte, error) { return records.Marshal(*r) }

// A ToolCall is one call of a turn.
type ToolCall struct {
	ID string `json:"id,omitempty"`
	// Name is the full tool id.
	Name string `json:"name"`
	// Arguments are those that the tool was given, or would have been. Unedited are those that an approver replaced, if one did.
	Arguments json.RawMessage `json:"arguments"`
	Unedited  json.RawMessage `json:"unedited_arguments,omitempty"`
	// Outcome is empty until the call has ended. It follows a doubt that is settled within the turn.
	Outcome    Outcome  `json:"outcome,omitempty"`
	IsError    bool     `json:"is_error,omitempty"`
	ApprovedBy []string `json:"approved_by,omitempty"`
	// Private says that the session's owner is not shown the arguments.
	Private bool `json:"private,omitempty"`
}

// Interrupted is a turn that someone or something stopped.
type Interrupted struct {
	RecordInfo
	Cause Cause `json:"cause"`
}

// MarshalJSON adds the type.
func (r *Interrupted) MarshalJSON() ([]byte, error) { return records.Marshal(*r) }

// Failed is a turn that ended in an error.
type Failed struct {
	RecordInfo
	Error Failure `json:"error"`
}

// MarshalJSON adds the type.
func (r *Failed) MarshalJSON() ([]byte, error) { return records.Marshal(*r) }

// UnknownRecord is a turn that ended in a way that only a later release knows.
type UnknownRecord struct {
	RecordInfo
	Outcome string          `json:"outcome"`
	Raw     json.RawMessage `json:"raw"`
}

// MarshalJSON adds the type.
func (r *UnknownRecord) MarshalJSON() ([]byte, error) { return records.Marshal(*r) }

// StopReason says why a turn completed early. Later releases may add values.
type StopReason string

// The stop reasons.
const (
	StopIterationLimit StopReason = "iteration_limit" // the turn used up MaxIterations
	StopOutputLimit    StopReason = "output_limit"    // the reply kept hitting the output token cap
	StopBudgetLimit    StopReason = "budget_limit"    // a budget ran out; the turn can be resumed
	StopSkipped        StopReason = "skipped"         // a hook skipped the turn or a model call; Text is its reason
	StopRejected       StopReason = "rejected"        // a hook rejected the reply; Text is its reason
	StopEmptyReply     StopReason = "empty_reply"     // after using tools, the model kept saying nothing; Text is empty
)

// Cause says what interrupted a turn or cancelled a session. Later releases may add values.
type Cause string

// The causes.
const (
	CauseInterrupted   Cause = "interrupted"    // a client interrupted the turn
	CauseCancelled     Cause = "cancelled"      // a client cancelled the session
	CauseOperator      Cause = "operator"       // a workflow was cancelled or terminated from outside
	CauseIdleLimit     Cause = "idle_limit"     // see Agent.IdleLimit
	CauseLifetimeLimit Cause = "lifetime_limit" // see Agent.LifetimeLimit
)
