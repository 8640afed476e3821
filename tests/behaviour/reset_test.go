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

// Rules: U4, D13.
func TestResettingABlockedTurnEndsItAtOnce(t *testing.T) {
	f := setUp(t, asking)
	session := f.start()
	turn, blocked := f.block(session, "call pay")
	points, reset := f.resetPoints(signals.TurnWorkflowID(session.ID(), 1, 1))
	reset(last(points))
	require.Equal(t, agents.CauseOperator, rig.As[*agents.Interrupted](t, f.end(turn)).Cause)
	late := f.answer(turn, blocked.Callbacks[0], agents.Allow())
	require.True(t, late.Status == starter.AlreadySettled && late.Resolution == agents.ResolutionClosed, "%+v", late)
	f.complete(session, "go on")
	require.Zero(t, f.paid.Load())
}

// Rules: D13, D2, C2, U4.
func TestResettingASessionEndsItAsItStoodAndItCanBeForked(t *testing.T) {
	for name, pick := range map[string]func([]int64) int64{"to its start": func(p []int64) int64 { return p[0] }, "to its last task": last[int64]} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			session := f.start()
			f.signal(session, signals.MessageSignal, `{"text": "call pay"}`)
			f.readUntil(session.Events(f.ctx, nil), has[*agents.TurnEnded](1))
			_, tool := f.beginSlow(session)
			before, watched := f.stored(session), make(chan []agents.Event)
			go func() { watched <- rig.Durable(f.watch(session)) }()
			workflowID := signals.SessionWorkflowID(session.ID())
			points, reset := f.resetPoints(workflowID)
			reset(pick(points))

			receive(f, tool.Done())
			all := receive(f, watched)
			require.Equal(t, before, all[:len(before)])
			require.Equal(t, all, f.stored(f.newClient().Session(session.ID())))
			require.Contains(t, f.info(session).Termination.Reason, "was reset")
			_, err := f.newClient().Session(session.ID()).SendMessage(f.ctx, agents.Text("go on"), nil)
			require.ErrorIs(t, err, agents.ErrSessionTerminated)
			f.eventually("the reset run has given up", func() bool { return f.status(workflowID) == enumspb.WORKFLOW_EXECUTION_STATUS_FAILED })

			fork := f.forkOf(session)
			_, held := f.block(fork, "call slow")
			require.Equal(t, agents.CallbackDoubt, held.Callbacks[0].Kind, "the call that the reset cut off is in doubt in the fork too")
			require.True(t, f.paid.Load() == 1 && len(f.inSlow) == 0)
		})
	}
}

// Rules: U4, D1, D6, C2.
func TestMessagesThatATerminatedSessionNeverTookAreNamedForGood(t *testing.T) {
	f := setUp(t)
	session := f.start()
	f.signal(session, signals.MessageSignal, `{"text": "same"}`)
	f.readUntil(session.Events(f.ctx, nil), has[*agents.TurnEnded](1))
	_, err := session.Run(f.ctx, agents.Text("keyed"), &starter.RunOptions{IdempotencyKey: "used"})
	require.NoError(t, err)
	f.worker.Close()
	for _, typed := range []string{`{"text": "same"}`, `{"text": "keyed", "key": "used"}`, `{"txet": 1}`, `{"text": "Refund order 7.", "key": "order:7"}`} {
		f.signal(session, signals.MessageSignal, typed)
	}
	require.NoError(t, f.conn.Temporal().TerminateWorkflow(f.ctx, signals.SessionWorkflowID(session.ID()), "", "test"))

	all := rig.Durable(f.watch(session))
	var dropped []map[string]string
	for _, notice := range rig.Only[*agents.Notice](all) {
		dropped = append(dropped, notice.Details)
	}
	require.Equal(t, []map[string]string{{"text": "same"}, {"text": "Refund order 7.", "key": "order:7"}}, dropped)
	f.expire(session, "ExecutionStatus != 'Running'")
	require.Equal(t, all, f.stored(f.newClient().Session(session.ID())), "the end outlasts Temporal's retention")
}

// Rules: U4, D1.
func TestAMessageSentToATurnThatIsThenTerminatedIsNamed(t *testing.T) {
	f := setUp(t, asking)
	session := f.start()
	turn, _ := f.block(session, "call pay")
	f.worker.Close()
	workflowID := signals.TurnWorkflowID(session.ID(), 1, 1)
	require.NoError(t, f.conn.Temporal().SignalWorkflow(f.ctx, workflowID, "", signals.MessageSignal, signals.Message{Text: "Stop, wrong payment."}))
	require.NoError(t, f.conn.Temporal().TerminateWorkflow(f.ctx, workflowID, "", "test"))
	f.startWorker()
	f.end(turn)
	seen := f.readUntil(session.Events(f.ctx, nil), has[*agents.Notice](1))
	require.Contains(t, rig.Only[*agents.Notice](seen)[0].Message, "Stop, wrong payment.")
}
