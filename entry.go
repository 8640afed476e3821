package agents

import (
	"bytes"
	"encoding/json"

	"time"

	"github.com/perdure-run/agents/internal/base/union"
)

// An Entry is one element of a session's history: [*MessageEntry],
// [*ContextMessage], [*ReasoningEntry], [*ToolCallEntry], [*ToolResultEntry],
// [*CheckpointEntry], [*SnapshotEntry], [*SubagentEntry] or [*UnknownEntry].
type Entry interface {
	Info() EntryInfo
	json.Marshaler
	isEntry()
}

// EntryInfo holds the fields that every entry has.
type EntryInfo struct {
	ID     string `json:"id"`
	TurnID string `json:"turn_id,omitempty"`
	// At is when the entry was complete. It is zero for one that the first release wrote, or that was imported with none.
	At time.Time `json:"at,omitzero"`
	// Private says that the entry is of a private tool, or may tell of one, so that the session's owner is not shown its content.
	Private bool `json:"private,omitempty"`
}

// Info returns the fields that every entry has.
func (e *EntryInfo) Info() EntryInfo { return *e }

func (*EntryInfo) isEntry() {}

// entries has the "type" of each in JSON.
var entries = union.Of(map[string]Entry{
	"message":         &MessageEntry{},
	"context_message": &ContextMessage{},
	"reasoning":       &ReasoningEntry{},
	"tool_call":       &ToolCallEntry{},
	"tool_result":     &ToolResultEntry{},
	"checkpoint":      &CheckpointEntry{},
	"snapshot":        &SnapshotEntry{},
	"subagent":        &SubagentEntry{},
})

// UnmarshalEntry reads an entry from its JSON, as the gateway and the command line write it.
func UnmarshalEntry(data []byte) (Entry, error) {
	return unmarshal(entries, data, func(tag string) (Entry, error) {
		unknown := &UnknownEntry{Type: tag, Raw: bytes.Clone(data)}
		return unknown, json.Unmarshal(data, &unknown.EntryInfo)
	})
}

// A MessageEntry is a message from the user or the model.
type MessageEntry struct {
	EntryInfo
	Role    Role    `json:"role"`
	Content []Block `json:"content"`
	// Text is the text blocks of Content, joined.
	Text string `json:"text"`
	// By is who sent a user's message, if the sender said.
	By string `json:"by,omitempty"`
	// Incomplete marks a reply that was cut short.
	Incomplete bool `json:"incomplete,omitempty"`
}

// MarshalJSON adds the type.
func (e *MessageEntry) MarshalJSON() ([]byte, error) { return entries.Marshal(*e) }

// ContextKind says where a [ContextMessage] came from.
type ContextKind string

// The context kinds.
const (
	ContextInput    ContextKind = "input"             // sent along with a message
	ContextFeedback ContextKind = "feedback"          // the runtime's request for another reply
	ContextSource   ContextKind = "capability_source" // a tool source went away or returned
	ContextFinding  ContextKind = "finding"           // how a doubt was settled
	ContextTask     ContextKind = "task"              // the result of a subagent that worked in the background; Source is its call
)

// A ContextMessage is background that the model was given. Its Role is [RoleContext].
type ContextMessage struct {
	EntryInfo
	Role    Role        `json:"role"`
	Content []Block     `json:"content"`
	Text    string      `json:"text"`
	Kind    ContextKind `json:"kind"`
	Source  string      `json:"source,omitempty"`
}

// MarshalJSON adds the type.
func (e *ContextMessage) MarshalJSON() ([]byte, error) { return entries.Marshal(*e) }

// A ReasoningEntry is what the model thought before it replied.
type ReasoningEntry struct {
	EntryInfo
	Text string `json:"text"`
}

// MarshalJSON adds the type.
func (e *ReasoningEntry) MarshalJSON() ([]byte, error) { return entries.Marshal(*e) }

// A ToolCallEntry is the model's request to run a tool.
type ToolCallEntry struct {
	EntryInfo
	ToolCallID string `json:"tool_call_id"`
	// Name is the full tool id.
	Name string `json:"name"`
	// Arguments is a JSON object, or a string of what the model wrote instead.
	Arguments json.RawMessage `json:"arguments"`
	// SubagentID is the session that a call of [SpawnTool] starts, if it runs.
	SubagentID string `json:"subagent_id,omitempty"`
}

// MarshalJSON adds the type.
func (e *ToolCallEntry) MarshalJSON() ([]byte, error) { return entries.Marshal(*e) }

// Outcome says whether a tool call had its effect.
type Outcome string

// The outcomes.
const (
	OutcomeRan     Outcome = "ran"
	OutcomeNotRun  Outcome = "not_run" // it never began, and never will
	OutcomeUnknown Outcome = "unknown" // it may have begun, and was lost or interrupted
)

// A ToolResultEntry is the one result of a tool call.
type ToolResultEntry struct {
	EntryInfo
	ToolCallID string `json:"tool_call_id"`
	Name       string `json:"name"`
	ToolOutput
	IsError bool    `json:"is_error"`
	Outcome Outcome `json:"outcome"`
	// EditedArguments is what an approver put in place of the call's own, if one did.
	EditedArguments json.RawMessage `json:"edited_arguments,omitempty"`
}

// MarshalJSON adds the type.
func (e *ToolResultEntry) MarshalJSON() ([]byte, error) { return entries.Marshal(*e) }

// CheckpointCompaction is the kind of a [CheckpointEntry] that a compaction leaves.
const CheckpointCompaction = "compaction"

// A CheckpointEntry marks where the model began to read a summary in place of older entries.
type CheckpointEntry struct {
	EntryInfo
	Kind    string `json:"kind"`
	Summary string `json:"summary"`
}

// MarshalJSON adds the type.
func (e *CheckpointEntry) MarshalJSON() ([]byte, error) { return entries.Marshal(*e) }

// A SnapshotEntry is an application's own data in an imported history. The model never sees it.
type SnapshotEntry struct {
	EntryInfo
	Data json.RawMessage `json:"data"`
}

// MarshalJSON adds the type.
func (e *SnapshotEntry) MarshalJSON() ([]byte, error) { return entries.Marshal(*e) }

// A SubagentEntry holds one entry of a subagent's session. Only an export has any, and an import of it. The model never sees it.
type SubagentEntry struct {
	EntryInfo
	SessionID string `json:"session_id"`
	Agent     string `json:"agent"`
	// ToolCallID is the call that the subagent worked for.
	ToolCallID string `json:"tool_call_id"`
	Entry      Entry  `json:"entry"`
}

// MarshalJSON adds the type.
func (e *SubagentEntry) MarshalJSON() ([]byte, error) { return entries.Marshal(*e) }

// UnmarshalJSON reads the entry inside as [UnmarshalEntry] does.
func (e *SubagentEntry) UnmarshalJSON(data []byte) (err error) {
	type plain SubagentEntry
	outer := struct {
		*plain
		Entry json.RawMessage `json:"entry"`
	}{plain: (*plain)(e)}
	if err = json.Unmarshal(data, &outer); err == nil {
		e.Entry, err = UnmarshalEntry(outer.Entry)
	}
	return err
}

// An UnknownEntry is an entry that only a later release knows.
type UnknownEntry struct {
	EntryInfo
	Type string
	// Raw is the whole entry, which is also what it encodes to.
	Raw json.RawMessage
}

// MarshalJSON gives back what was read.
func (e *UnknownEntry) MarshalJSON() ([]byte, error) { return e.Raw, nil }
