package agents_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
)

func encode[T any](t *testing.T, value T) []byte {
	data, err := json.Marshal(value)
	require.NoError(t, err)
	return data
}

// Rules: R1, R2, R9.
func TestRecordsHaveOneJSONForm(t *testing.T) {
	info := agents.RecordInfo{SessionID: "s", TurnID: "turn-1", Cursor: "c", Text: "hi", Usage: agents.Usage{Input: 2, Output: 1}}
	info.ToolCalls = []agents.ToolCall{{ID: "c", Name: "client.a", Arguments: []byte("{}"), Outcome: agents.OutcomeRan}}
	info.Cost = agents.Cost{Amount: "0.10", Currency: "USD"}
	for fields, record := range map[string]agents.Record{
		`"type":"running"`:                &agents.Running{RecordInfo: info},
		`"type":"blocked","callbacks":[]`: &agents.Blocked{RecordInfo: info, Callbacks: []agents.Callback{}},
		`"type":"completed","output":"hi","stop_reason":"newer"`: &agents.Completed{
			RecordInfo: info, Output: json.RawMessage(`"hi"`), StopReason: "newer",
		},
		`"type":"interrupted","cause":"newer"`: &agents.Interrupted{RecordInfo: info, Cause: "newer"},
		`"type":"failed","error":{"code":"turn_failed","message":"m","retryable":false}`: &agents.Failed{
			RecordInfo: info, Error: agents.Failure{Code: agents.CodeTurnFailed, Message: "m"},
		},
		`"type":"unknown_outcome","outcome":"paused","raw":{}`: &agents.UnknownRecord{RecordInfo: info, Outcome: "paused", Raw: []byte("{}")},
	} {
		want := `{"session_id":"s","turn_id":"turn-1","cursor":"c","text":"hi","usage":{"input":2,"output":1},"cost":{"amount":0.10,"currency":"USD"},` +
			`"tool_calls":[{"id":"c","name":"client.a","arguments":{},"outcome":"ran"}],` + fields + `}`
		require.JSONEq(t, want, string(encode(t, record)))
		decoded, err := agents.UnmarshalRecord([]byte(want))
		require.NoError(t, err)
		require.Equal(t, record, decoded)

		ended := &agents.TurnEnded{EventInfo: agents.EventInfo{ID: "c", TurnID: "turn-1"}, State: record}
		require.JSONEq(t, `{"type":"turn_ended","id":"c","turn_id":"turn-1","state":`+want+`}`, string(encode(t, ended)))
		event, err := agents.UnmarshalEvent(encode(t, ended))
		require.NoError(t, err)
		require.Equal(t, ended, event)
	}
}

// Rules: H1.
func TestEntriesSurviveTheirJSON(t *testing.T) {
	info, content := agents.EntryInfo{ID: "e", TurnID: "turn-1"}, agents.Text("hi").Content
	for kind, entry := range map[string]agents.Entry{
		"message":         &agents.MessageEntry{EntryInfo: info, Role: agents.RoleAssistant, Content: content, Text: "hi", Incomplete: true},
		"context_message": &agents.ContextMessage{EntryInfo: info, Role: agents.RoleContext, Content: content, Kind: agents.ContextInput, Source: "s"},
		"reasoning":       &agents.ReasoningEntry{EntryInfo: info, Text: "hm"},
		"subagent":        &agents.SubagentEntry{EntryInfo: info, SessionID: "s", Agent: "a", ToolCallID: "c", Entry: &agents.ReasoningEntry{Text: "hm"}},
		"tool_call":       &agents.ToolCallEntry{EntryInfo: info, ToolCallID: "c", Name: "client.a", Arguments: []byte(`{"n":9007199254740993}`)},
		"tool_result":     &agents.ToolResultEntry{EntryInfo: info, ToolCallID: "c", ToolOutput: agents.ToolOutput{Content: content}, Outcome: agents.OutcomeRan},
	} {
		data := encode(t, entry)
		require.Contains(t, string(data), `{"type":"`+kind+`","id":"e"`)
		decoded, err := agents.UnmarshalEntry(data)
		require.NoError(t, err)
		require.Equal(t, entry, decoded)

		for _, event := range []agents.Event{&agents.EntryAdded{Entry: entry}, &agents.EntryCompleted{EventInfo: agents.EventInfo{ID: "c"}, Entry: entry}} {
			read, err := agents.UnmarshalEvent(encode(t, event))
			require.NoError(t, err)
			require.Equal(t, event, read)
		}
	}
}

// Rules: R4, S7.
func TestKindsOfALaterReleaseAreReadAsUnknown(t *testing.T) {
	raw := []byte(`{"type":"paused","turn_id":"turn-1","until":5}`)
	record, err := agents.UnmarshalRecord(raw)
	require.NoError(t, err)
	require.Equal(t, &agents.UnknownRecord{RecordInfo: agents.RecordInfo{TurnID: "turn-1"}, Outcome: "paused", Raw: raw}, record)

	event, err := agents.UnmarshalEvent(raw)
	require.NoError(t, err)
	require.Equal(t, &agents.UnknownEvent{EventInfo: agents.EventInfo{TurnID: "turn-1"}, Kind: "paused", Raw: raw}, event)
	_, err = agents.UnmarshalEvent([]byte(`{"type":"turn_ended"}`))
	require.ErrorContains(t, err, `no "state"`)

	var end agents.Termination
	require.NoError(t, json.Unmarshal(raw, &end))
	require.Equal(t, agents.Termination{Kind: agents.TerminationUnknown, Name: "paused", Raw: raw}, end)

	_, err = agents.UnmarshalRecord([]byte(`{}`))
	require.ErrorIs(t, err, agents.ErrInvalidArgument)
}
