package behaviour_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

func (f *fixture) imported(lines string) *starter.Session {
	f.Helper()
	history, err := starter.ReadHistory(strings.NewReader(lines))
	require.NoError(f, err)
	return f.startWith(&starter.SessionOptions{History: history})
}

// anonymous gives entries as JSON without the ids that an import replaces.
func (f *fixture) anonymous(entries []agents.Entry) (all []map[string]json.RawMessage) {
	for _, entry := range entries {
		var fields map[string]json.RawMessage
		data, err := json.Marshal(entry)
		require.NoError(f, err)
		require.NoError(f, json.Unmarshal(data, &fields))
		for _, name := range []string{"id", "turn_id", "tool_call_id"} {
			delete(fields, name)
		}
		all = append(all, fields)
	}
	return all
}

// Rules: H6, H7.
func TestAnImportedHistoryIsContinuedAndRunsNothing(t *testing.T) {
	f := setUp(t)
	session := f.imported(`{"type":"message","role":"user","content":"Pay Ann."}
		{"type":"snapshot","data":{"cart":"private"}}
		{"type":"reasoning","text":"She is owed."}
		{"type":"tool_call","id":"a","name":"client.pay","arguments":{"to":"Ann"}}
		{"type":"tool_call","id":"b","name":"client.pay"}
		{"type":"tool_result","tool_call_id":"b","error":"no funds"}
		{"type":"tool_result","tool_call_id":"a","result":{"ok":true}}
		{"type":"message","role":"assistant","content":"Paid."}`)
	entries := f.entries(session)
	require.Len(t, entries, 8)
	for _, entry := range entries {
		require.Empty(t, entry.Info().TurnID)
	}
	require.JSONEq(t, `{"cart":"private"}`, string(rig.As[*agents.SnapshotEntry](t, entries[1]).Data))

	record := f.complete(session, "Thanks.")
	require.Empty(t, record.ToolCalls)
	require.Equal(t, []string{"user: Pay Ann.", "assistant: ", `tool: {"ok":true}`, "tool: no funds", "assistant: Paid.", "user: Thanks."}, f.lastRequest())
	require.Equal(t, entries, f.entries(session)[:8])
	require.Len(t, rig.Collect(t, session.Turn(record.TurnID).Entries(f.ctx, nil)), 2)
	require.Zero(t, f.paid.Load())
}

// Rules: H6, D4.
func TestAnImportThatEndsInABareCallIsRepaired(t *testing.T) {
	f := setUp(t)
	session := f.imported(`{"type":"message","role":"user","content":"Pay."}
		{"type":"tool_call","id":"call-1-1-1","name":"client.pay"}`)
	require.Equal(t, []agents.Outcome{"unknown"}, outcomes(f.toolResults(session)))
	require.Equal(t, "saw: paid", f.complete(session, "call pay").Text)
	require.Contains(t, f.lastRequest()[2], "uncertain")
	require.EqualValues(t, 1, f.paid.Load())
}

// Rules: H7.
func TestAnUnsoundImportIsRefusedAtTheStart(t *testing.T) {
	f := setUp(t)
	call := &agents.ToolCallEntry{ToolCallID: "a", Name: "client.pay"}
	for want, history := range map[string][]agents.Entry{
		"not both":          {call, &agents.ToolResultEntry{ToolCallID: "a", IsError: true, ToolOutput: agents.ToolOutput{StructuredContent: []byte("1")}}},
		"no call with that": {&agents.ToolResultEntry{ToolCallID: "a"}},
		"two calls":         {call, call},
		"its role":          {&agents.MessageEntry{Role: "narrator", Text: "Once."}},
		"it is nil":         {nil},
	} {
		_, err := f.client.StartSession(f.ctx, f.agent.Name, &starter.SessionOptions{History: history})
		require.ErrorIs(t, err, agents.ErrInvalidArgument)
		require.ErrorContains(t, err, want)
	}
}

// Rules: D10, H6.
func TestAnExportImportsWithoutLoss(t *testing.T) {
	f := setUp(t, inProcess)
	session := f.start()
	message := agents.Message{
		Content: []agents.Block{agents.TextBlock(strings.Repeat("long ", 100_000)), {Type: agents.BlockImage, MIMEType: "image/png", Data: []byte{0, 1, 2}}},
		Context: []agents.Context{{Source: "page", Text: "orders"}},
	}
	_, err := session.Run(f.ctx, message, nil)
	require.NoError(t, err)
	f.complete(session, `call pay {"amount":3}; absent`)
	require.NoError(t, f.beginHanging(session).Interrupt(f.ctx, nil))

	exported, err := session.Export(f.ctx)
	require.NoError(t, err)
	var file bytes.Buffer
	for _, entry := range exported {
		require.NoError(t, json.NewEncoder(&file).Encode(entry))
	}
	require.Equal(t, f.anonymous(exported), f.anonymous(f.entries(f.imported(file.String()))))
}

// Rules: D10.
func TestAForkHasTheHistoryUpToATurnAndRunsNoToolAgain(t *testing.T) {
	f := setUp(t)
	session := f.startWith(&starter.SessionOptions{Instructions: "Be brief.", Title: "Original"})
	_, err := session.Fork(f.ctx, "", nil)
	require.ErrorIs(t, err, agents.ErrTurnNotFound)
	first := f.complete(session, "call pay")
	f.complete(session, "two")
	active := f.beginHanging(session)
	_, err = session.Fork(f.ctx, active.ID(), nil)
	require.ErrorIs(t, err, agents.ErrInvalidArgument)

	fork, err := session.Fork(f.ctx, first.TurnID, &starter.ForkOptions{IdempotencyKey: session.ID()})
	require.NoError(t, err)
	again, err := session.Fork(f.ctx, first.TurnID, &starter.ForkOptions{IdempotencyKey: session.ID()})
	require.NoError(t, err)
	require.Equal(t, fork.ID(), again.ID())
	f.complete(fork, "instead")
	require.Equal(t, []string{"user: call pay", "assistant: ", "tool: paid", "assistant: saw: paid", "user: instead"}, f.lastRequest())
	require.Equal(t, "Be brief.", last(f.server.Requests()).Instructions)
	require.Equal(t, "Original", f.info(fork).Title)
	require.EqualValues(t, 1, f.paid.Load())

	latest, err := session.Fork(f.ctx, "", nil)
	require.NoError(t, err)
	require.Equal(t, []string{"call pay", "two"}, f.told(latest))
}
