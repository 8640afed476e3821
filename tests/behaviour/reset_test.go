package behaviour_test

import (
	"crypto/rand"
	"testing"

	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// resetPoints returns the workflow tasks that an operator can reset a workflow to, and a function that does.
func (f *fixture) resetPoints(workflowID string) (points []int64, reset func(point int64)) {
	events := f.history(workflowID)
	for _, event := range events {
		if event.GetEventType() == enumspb.EVENT_TYPE_WORKFLOW_TASK_COMPLETED {
			points = append(points, event.GetEventId())
		}
	}
	return points, func(point int64) {
		_, err := f.conn.Temporal().ResetWorkflowExecution(f.ctx, &workflowservice.ResetWorkflowExecutionRequest{
			Namespace: f.namespace, Reason: "an operator's try", RequestId: rand.Text(), WorkflowTaskFinishEventId: point,
			WorkflowExecution: &commonpb.WorkflowExecution{WorkflowId: workflowID, RunId: events[0].GetWorkflowExecutionStartedEventAttributes().GetOriginalExecutionRunId()},
		})
		require.NoError(f, err)
	}
}

// Rules: D13, D2.
func TestResettingATurnEntersNoToolAgain(t *testing.T) {
	f := setUp(t)
	session := f.start()
	turn := f.begin(session, "call slow; pay")
	receive(f, f.inSlow)
	f.eventually("pay has its result", func() bool { return len(f.toolResults(session)) == 1 })
	before := f.stored(session)

	workflowID := signals.TurnWorkflowID(session.ID(), 1, 1)
	points, reset := f.resetPoints(workflowID)
	// The last point lies after slow was scheduled, so Temporal dispatches it again.
	reset(last(points))
	require.Equal(t, agents.CauseOperator, rig.As[*agents.Interrupted](t, f.result(turn)).Cause)
	for _, point := range points {
		reset(point)
		f.eventually("the reset run has given up", func() bool { return f.status(workflowID) == enumspb.WORKFLOW_EXECUTION_STATUS_FAILED })
	}

	f.complete(session, "go on")
	require.Equal(t, before, f.stored(f.newClient().Session(session.ID()))[:len(before)])
	require.Equal(t, []agents.Outcome{"ran", "unknown"}, outcomes(f.toolResults(session)))
	require.True(t, f.paid.Load() == 1 && len(f.inSlow) == 0)
}

// Rules: D13, D2.
func TestResettingASessionEntersNoToolAgain(t *testing.T) {
	f := setUp(t)
	session, err := f.client.StartSession(f.ctx, f.agent.Name, nil)
	require.NoError(t, err)
	f.signal(session, signals.MessageSignal, `{"text": "call pay"}`)
	f.readUntil(session.Events(f.ctx, nil), has[*agents.TurnEnded](1))

	points, reset := f.resetPoints(signals.SessionWorkflowID(session.ID()))
	reset(points[0])
	session = f.newClient().Session(session.ID())
	f.readUntil(session.Events(f.ctx, nil), has[*agents.TurnEnded](1))
	record, err := session.Run(f.ctx, agents.Text("go on"), &starter.RunOptions{})
	require.NoError(t, err)
	require.Equal(t, "echo: go on", record.Info().Text)
	require.EqualValues(t, 1, f.paid.Load())
}
