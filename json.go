package agents

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// UnmarshalRecord reads a record from its JSON.
func UnmarshalRecord(data []byte) (Record, error) {
	kind, err := typeOf(data)
	if err != nil {
		return nil, err
	}
	var record Record
	switch kind {
	case "running":
		record = &Running{}
	case "blocked":
		record = &Blocked{}
	case "completed":
		record = &Completed{}
	case "interrupted":
		record = &Interrupted{}
	case "failed":
		record = &Failed{}
	case "unknown_outcome":
		record = &UnknownOutcome{}
	default:
		unknown := &UnknownOutcome{Outcome: kind, Raw: bytes.Clone(data)}
		return unknown, json.Unmarshal(data, &unknown.RecordInfo)
	}
	return record, json.Unmarshal(data, record)
}

// UnmarshalEntry reads an entry from its JSON.
func UnmarshalEntry(data []byte) (Entry, error) {
	kind, err := typeOf(data)
	if err != nil {
		return nil, err
	}
	var entry Entry
	switch kind {
	case "message":
		entry = &MessageEntry{}
	case "context_message":
		entry = &ContextMessage{}
	case "reasoning":
		entry = &ReasoningEntry{}
	case "tool_call":
		entry = &ToolCallEntry{}
	case "tool_result":
		entry = &ToolResultEntry{}
	case "checkpoint":
		entry = &CheckpointEntry{}
	case "snapshot":
		entry = &SnapshotEntry{}
	case "subagent":
		entry = &SubagentEntry{}
	default:
		unknown := &UnknownEntry{Type: kind, Raw: bytes.Clone(data)}
		return unknown, json.Unmarshal(data, &unknown.EntryInfo)
	}
	return entry, json.Unmarshal(data, entry)
}

func typeOf(data []byte) (string, error) {
	var head struct {
		Type string `json:"type"`
	}
	if err := json.Unmarshal(data, &head); err != nil {
		return "", err
	}
	if head.Type == "" {
		return "", fmt.Errorf(`%w: the object has no "type"`, ErrInvalidArgument)
	}
	return head.Type, nil
}

// tagged encodes a variant with its "type" first. The variant comes by value,
// which has no MarshalJSON method to recurse into.
func tagged[T any](kind string, variant T) ([]byte, error) {
	fields, err := json.Marshal(variant)
	if err != nil {
		return nil, err
	}
	return append([]byte(`{"type":"`+kind+`",`), fields[1:]...), nil
}

// MarshalJSON gives the type "running".
func (r *Running) MarshalJSON() ([]byte, error) { return tagged("running", *r) }

// MarshalJSON gives the type "blocked".
func (r *Blocked) MarshalJSON() ([]byte, error) { return tagged("blocked", *r) }

// MarshalJSON gives the type "completed".
func (r *Completed) MarshalJSON() ([]byte, error) { return tagged("completed", *r) }

// MarshalJSON gives the type "interrupted".
func (r *Interrupted) MarshalJSON() ([]byte, error) { return tagged("interrupted", *r) }

// MarshalJSON gives the type "failed".
func (r *Failed) MarshalJSON() ([]byte, error) { return tagged("failed", *r) }

// MarshalJSON gives the type "unknown_outcome".
func (r *UnknownOutcome) MarshalJSON() ([]byte, error) { return tagged("unknown_outcome", *r) }

// MarshalJSON gives the type "turn_started".
func (e *TurnStarted) MarshalJSON() ([]byte, error) { return tagged("turn_started", *e) }

// MarshalJSON gives the type "turn_updated".
func (e *TurnUpdated) MarshalJSON() ([]byte, error) { return tagged("turn_updated", *e) }

// MarshalJSON gives the type "turn_ended".
func (e *TurnEnded) MarshalJSON() ([]byte, error) { return tagged("turn_ended", *e) }

// MarshalJSON gives the type "entry_added".
func (e *EntryAdded) MarshalJSON() ([]byte, error) { return tagged("entry_added", *e) }

// MarshalJSON gives the type "entry_completed".
func (e *EntryCompleted) MarshalJSON() ([]byte, error) { return tagged("entry_completed", *e) }

// MarshalJSON gives the type "text_delta".
func (e *TextDelta) MarshalJSON() ([]byte, error) { return tagged("text_delta", *e) }

// MarshalJSON gives the type "callback_opened".
func (e *CallbackOpened) MarshalJSON() ([]byte, error) { return tagged("callback_opened", *e) }

// MarshalJSON gives the type "callback_updated".
func (e *CallbackUpdated) MarshalJSON() ([]byte, error) { return tagged("callback_updated", *e) }

// MarshalJSON gives the type "callback_resolved".
func (e *CallbackResolved) MarshalJSON() ([]byte, error) { return tagged("callback_resolved", *e) }

// MarshalJSON gives the type "wait_started".
func (e *WaitStarted) MarshalJSON() ([]byte, error) { return tagged("wait_started", *e) }

// MarshalJSON gives the type "wait_ended".
func (e *WaitEnded) MarshalJSON() ([]byte, error) { return tagged("wait_ended", *e) }

// MarshalJSON gives the type "session_updated".
func (e *SessionUpdated) MarshalJSON() ([]byte, error) { return tagged("session_updated", *e) }

// MarshalJSON gives the type "notice".
func (e *Notice) MarshalJSON() ([]byte, error) { return tagged("notice", *e) }

// MarshalJSON gives the type "unknown_event".
func (e *UnknownEvent) MarshalJSON() ([]byte, error) { return tagged("unknown_event", *e) }

// MarshalJSON gives the type "message".
func (e *MessageEntry) MarshalJSON() ([]byte, error) { return tagged("message", *e) }

// MarshalJSON gives the type "context_message".
func (e *ContextMessage) MarshalJSON() ([]byte, error) { return tagged("context_message", *e) }

// MarshalJSON gives the type "reasoning".
func (e *ReasoningEntry) MarshalJSON() ([]byte, error) { return tagged("reasoning", *e) }

// MarshalJSON gives the type "tool_call".
func (e *ToolCallEntry) MarshalJSON() ([]byte, error) { return tagged("tool_call", *e) }

// MarshalJSON gives the type "tool_result".
func (e *ToolResultEntry) MarshalJSON() ([]byte, error) { return tagged("tool_result", *e) }

// MarshalJSON gives the type "checkpoint".
func (e *CheckpointEntry) MarshalJSON() ([]byte, error) { return tagged("checkpoint", *e) }

// MarshalJSON gives the type "snapshot".
func (e *SnapshotEntry) MarshalJSON() ([]byte, error) { return tagged("snapshot", *e) }

// MarshalJSON gives the type "subagent".
func (e *SubagentEntry) MarshalJSON() ([]byte, error) { return tagged("subagent", *e) }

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

// MarshalJSON gives back what was read.
func (e *UnknownEntry) MarshalJSON() ([]byte, error) { return e.Raw, nil }
