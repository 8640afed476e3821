package behaviour_test

import (
	"crypto/rand"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// signal sends JSON as an operator types it into the Temporal UI.
func (f *fixture) signal(session *starter.Session, name, typed string) {
	f.Helper()
	var payload any
	if typed != "" {
		payload = json.RawMessage(typed)
	}
	require.NoError(f, f.conn.Temporal().SignalWorkflow(f.ctx, signals.SessionWorkflowID(session.ID()), "", name, payload))
}

func (f *fixture) query(workflowID string) (answer signals.Record) {
	f.Helper()
	value, err := f.conn.Temporal().QueryWorkflow(f.ctx, workflowID, "", signals.RecordQuery)
	require.NoError(f, err)
	require.NoError(f, value.Get(&answer))
	return answer
}

func (f *fixture) status(workflowID string) enumspb.WorkflowExecutionStatus {
	description, err := f.conn.Temporal().DescribeWorkflowExecution(f.ctx, workflowID, "")
	require.NoError(f, err)
	return description.GetWorkflowExecutionInfo().GetStatus()
}

// Rules: U3, R1.
func TestSignalsAndQueriesAreEnoughToDriveASession(t *testing.T) {
	f := setUp(t, asking)
	session := f.client.Session(rand.Text())
	workflowID := signals.SessionWorkflowID(session.ID())
	_, err := f.conn.Temporal().ExecuteWorkflow(f.ctx, client.StartWorkflowOptions{ID: workflowID, TaskQueue: signals.TaskQueue(f.agent.Name)}, signals.SessionWorkflow)
	require.NoError(t, err)
	same := func(want agents.Record, answer signals.Record) {
		got, err := agents.UnmarshalRecord(answer.Record)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}

	f.signal(session, "message", `{"text": "call pay"}`)
	f.readUntil(session.Events(f.ctx, nil), has[*agents.CallbackOpened](1))
	turn := session.Turn("turn-1")
	blocked := rig.As[*agents.Blocked](t, f.result(turn))
	same(blocked, f.query(f.query(workflowID).Ask))
	f.signal(session, "answer", `{"callback_id": "`+blocked.Callbacks[0].ID+`", "decision": "Allow"}`)
	same(rig.As[*agents.Completed](t, f.end(turn)), f.query(workflowID))

	// A history has only the hash of this reply.
	stored := f.run(session, strings.Repeat("x", 20_000))
	same(stored, f.query(workflowID))

	long := strings.Repeat("x", 1_000_000)
	f.signal(session, "message", `{"text": "`+long+`"}`)
	ended := rig.As[*agents.TurnEnded](t, last(f.readUntil(session.Events(f.ctx, nil), has[*agents.TurnEnded](3))))
	require.True(t, ended.State.Info().Text == "echo: "+long)
	require.True(t, f.query(workflowID).Partial)

	hanging := f.beginHanging(session)
	f.signal(session, "interrupt", "")
	rig.As[*agents.Interrupted](t, f.result(hanging))
}

// Rules: U3.
func TestMalformedSignalsYieldNoticesAndChangeNothing(t *testing.T) {
	f := setUp(t, asking)
	session := f.start()
	rubbish := [][2]string{
		{"message", ""}, {"message", `"just text"`}, {"message", `{"txet": "hello"}`}, {"message", `{"text": 1}`},
		{"message", `{"text": "x", "mode": "shout"}`}, {"message", `{"stored": "../../archive-id"}`},
		{"answer", `{"callback_id": "approval-1-1-1"}`}, {"answer", `{"callback_id": "none", "decision": "allow"}`},
		{"interrupt", `{"turn_id": "turn-99"}`}, {"interrupt", `[]`}, {"aprove", `{}`},
	}
	send := func(round int) {
		for _, s := range rubbish {
			f.signal(session, s[0], s[1])
		}
		f.signal(session, "perdure.progress", `{"at": "soon"}`)
		f.readUntil(session.Events(f.ctx, nil), has[*agents.Notice](round*len(rubbish)))
	}
	send(1)
	turn, blocked := f.block(session, "call pay")
	send(2)
	require.Equal(t, blocked.Callbacks, rig.As[*agents.Blocked](t, f.result(turn)).Callbacks)
	f.answer(turn, blocked.Callbacks[0], agents.Allow())
	rig.As[*agents.Completed](t, f.result(turn))
	require.Equal(t, []string{"user: call pay", "assistant: ", "tool: paid"}, f.lastRequest())
}

// Rules: U4, R9, O9, D3, D4.
func TestATurnEndedFromOutsideKeepsItsEntries(t *testing.T) {
	f := setUp(t)
	session := f.start()
	temporal := f.conn.Temporal()
	for i, end := range []func(string) error{
		func(id string) error { return temporal.TerminateWorkflow(f.ctx, id, "", "stuck") },
		func(id string) error { return temporal.CancelWorkflow(f.ctx, id, "") },
	} {
		turn := f.begin(session, "call pay; slow")
		tool := receive(f, f.inSlow)
		f.eventually("pay has its result", func() bool { return len(f.toolResults(session)) == 2*i+1 })
		require.NoError(t, end(signals.TurnWorkflowID(session.ID(), journal.TurnNumber(turn.ID()), 1)))
		require.Equal(t, agents.CauseOperator, rig.As[*agents.Interrupted](t, f.result(turn)).Cause)
		receive(f, tool.Done())
		require.Equal(t, []agents.Outcome{"ran", "unknown"}, outcomes(f.toolResults(session)[2*i:]))
		f.answer(turn, f.complete(session, "go on").Doubts[0], agents.DidNotHappen())
	}
}

// Rules: U4, S6, S7, E15.
func TestATerminatedSessionLeavesNothingRunningAndNoReaderHanging(t *testing.T) {
	f := setUp(t)
	idle, working := f.start(), f.start()
	f.complete(idle, "one")
	turn, tool := f.beginSlow(working)
	for _, session := range []*starter.Session{idle, working} {
		require.NoError(t, f.conn.Temporal().TerminateWorkflow(f.ctx, signals.SessionWorkflowID(session.ID()), "", "stuck"))
		events := rig.Durable(rig.Collect(t, session.Events(f.ctx, nil)))
		require.Equal(t, agents.CauseOperator, rig.As[*agents.SessionUpdated](t, last(events)).Termination.Cause)
		require.Equal(t, events, f.stored(f.newClient().Session(session.ID())))
		_, err := session.SendMessage(f.ctx, agents.Text("hello?"), nil)
		require.ErrorIs(t, err, agents.ErrSessionTerminated)
	}
	receive(f, tool.Done())
	record, err := turn.Get(f.ctx)
	require.NoError(t, err)
	require.Equal(t, agents.CauseOperator, rig.As[*agents.Interrupted](t, record).Cause)
	require.Equal(t, enumspb.WORKFLOW_EXECUTION_STATUS_CANCELED, f.status(signals.TurnWorkflowID(working.ID(), 1, 1)))
}
