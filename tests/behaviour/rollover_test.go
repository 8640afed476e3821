package behaviour_test

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// rollingOver makes a session roll over about every other turn, and a turn about every other step.
func rollingOver(f *fixture) { f.tuning.RollOverEvents = 30 }

func (f *fixture) runID(session *starter.Session) string {
	description, err := f.conn.Temporal().DescribeWorkflowExecution(f.ctx, signals.SessionWorkflowID(session.ID()), "")
	require.NoError(f, err)
	return description.GetWorkflowExecutionInfo().GetExecution().GetRunId()
}

func (f *fixture) runs(session *starter.Session, filter string) []*workflowpb.WorkflowExecutionInfo {
	list, err := f.conn.Temporal().ListWorkflow(f.ctx, &workflowservice.ListWorkflowExecutionsRequest{
		Query: fmt.Sprintf("%s = '%s' AND %s", signals.SessionAttribute, session.ID(), filter),
	})
	require.NoError(f, err)
	return list.GetExecutions()
}

// expire deletes a session's closed runs, as retention does.
func (f *fixture) expire(session *starter.Session, filter string) {
	f.eventually("the runs are deleted", func() bool {
		runs := f.runs(session, filter)
		for _, run := range runs {
			// A run that is going already gives an error.
			_, _ = f.conn.Temporal().WorkflowService().DeleteWorkflowExecution(f.ctx, &workflowservice.DeleteWorkflowExecutionRequest{
				Namespace: f.namespace, WorkflowExecution: &commonpb.WorkflowExecution{WorkflowId: run.GetExecution().GetWorkflowId(), RunId: run.GetExecution().GetRunId()},
			})
		}
		return len(runs) == 0
	})
}

// Rules: D5, D6, C2, T10, S6, S11.
func TestReadersKeysAndCursorsOutliveRolloversAndRetention(t *testing.T) {
	f := setUp(t, rollingOver)
	session := f.start()
	const readers, turns = 15, 20
	clients := []*starter.Client{f.client, f.newClient(), f.newClient()}
	seen := make(chan []agents.Event, readers)
	for i := range readers {
		go func() { seen <- rig.Durable(f.watch(clients[i%3].Session(session.ID()))) }()
	}
	run := func(s *starter.Session, i int) agents.Record {
		record, err := s.Run(f.ctx, agents.Text(fmt.Sprint(i)), &starter.RunOptions{IdempotencyKey: fmt.Sprint("key-", i)})
		require.NoError(t, err)
		return record
	}

	first, runIDs := run(session, 0), map[string]bool{}
	for i := 1; i < turns; i++ {
		require.Equal(t, fmt.Sprint("echo: ", i), run(session, i).Info().Text)
		runIDs[f.runID(session)] = true
		if i == turns/2 {
			f.expire(session, "ExecutionStatus = 'Completed'")
		}
	}
	require.GreaterOrEqual(t, len(runIDs), turns/3)
	require.Len(t, f.lastRequest(), 2*turns-1)
	require.Equal(t, first, run(session, 0))
	require.NoError(t, session.Cancel(f.ctx, nil))
	all := f.stored(session)
	require.Len(t, rig.Only[*agents.TurnEnded](all), turns)
	for range readers {
		require.Equal(t, all, receive(f, seen))
	}

	f.expire(session, "StartTime IS NOT NULL")
	_, err := f.conn.Temporal().DescribeWorkflowExecution(f.ctx, signals.SessionWorkflowID(session.ID()), "")
	require.Error(t, err)
	afterwards := f.newClient().Session(session.ID())
	end := slices.IndexFunc(all, func(e agents.Event) bool { return e.Position() == first.Position() })
	require.Equal(t, all[end+1:], rig.Collect(t, afterwards.Events(f.ctx, &starter.EventsOptions{After: first})))
	require.Equal(t, first, run(afterwards, 0))
	require.Equal(t, agents.CauseCancelled, f.info(afterwards).Termination.Cause)
	_, err = f.newClient().StartSession(f.ctx, f.agent.Name, &starter.SessionOptions{ID: session.ID()})
	require.ErrorIs(t, err, agents.ErrSessionExists)
}

// Rules: D6, U4.
func TestATerminatedSessionReadsTheSameAfterRetention(t *testing.T) {
	f := setUp(t)
	session := f.start()
	f.complete(session, "one")
	f.beginHanging(session)
	require.NoError(t, f.conn.Temporal().TerminateWorkflow(f.ctx, signals.SessionWorkflowID(session.ID()), "", "stuck"))
	events := rig.Durable(rig.Collect(t, session.Events(f.ctx, nil)))
	f.expire(session, "StartTime IS NOT NULL")
	require.Equal(t, events, f.stored(f.newClient().Session(session.ID())))
	require.Equal(t, "half a", last(rig.Only[*agents.TurnEnded](events)).State.Info().Text)
}

// Rules: D5, R5, D2.
func TestALongTurnGoesOnInSegments(t *testing.T) {
	const steps = 12
	f := setUp(t, rollingOver, scripted(func(_ context.Context, req *agents.ModelRequest) agentstest.Reply {
		if len(req.Messages) <= 2*steps {
			return agentstest.CallTool("client.pay", fmt.Sprintf(`{"amount":%d,"to":"%01000d"}`, len(req.Messages)/2, 0))
		}
		return agentstest.Say("done")
	}))
	session := f.start()
	record := f.complete(session, "go")
	require.Len(t, record.ToolCalls, steps)
	require.EqualValues(t, steps, f.paid.Load())
	got, err := session.Turn(record.TurnID).Get(f.ctx)
	require.NoError(t, err)
	require.Equal(t, record, got)
	require.Less(t, len(f.history(signals.TurnWorkflowID(session.ID(), 1, 3))), 60)
}

// Rules: D5, T4, A4, T6.
func TestABlockedTurnOutlastsItsSessionsRollovers(t *testing.T) {
	f := setUp(t, rollingOver, asking)
	session := f.start()
	for _, approve := range []bool{true, false} {
		turn, blocked := f.block(session, "call pay")
		for runIDs := map[string]bool{}; len(runIDs) < 4; runIDs[f.runID(session)] = true {
			_, err := session.StartTurn(f.ctx, agents.Text("again?"), nil)
			require.Equal(t, turn.ID(), errorAs[*starter.BusyError](f, err).ActiveTurnID)
		}
		require.Equal(t, blocked, f.result(f.newClient().Session(session.ID()).Turn(turn.ID())))
		if approve {
			require.Equal(t, starter.Answered, f.answer(turn, blocked.Callbacks[0], agents.Allow()).Status)
			rig.As[*agents.Completed](t, f.result(turn))
		} else {
			require.NoError(t, turn.Interrupt(f.ctx, nil))
			rig.As[*agents.Interrupted](t, f.result(turn))
		}
	}
	require.EqualValues(t, 1, f.paid.Load())
}

// Rules: D5, D1.
func TestASteadyFlowOfMessagesDoesNotStopARollover(t *testing.T) {
	f := setUp(t, rollingOver)
	session := f.start()
	firstRun := f.runID(session)
	var sent []string
	pace := time.NewTicker(time.Second / 50)
	defer pace.Stop()
	for range 150 {
		<-pace.C
		sent = append(sent, fmt.Sprint(len(sent)))
		f.signal(session, signals.MessageSignal, `{"text": "`+last(sent)+`"}`)
	}
	f.eventually("all are journalled", func() bool { return len(f.told(session)) >= len(sent) })
	f.eventually("the session rolls over", func() bool { return f.runID(session) != firstRun })
	require.Equal(t, sent, f.told(session))
}

// Rules: D1, X5.
func TestABacklogIsTakenInOrderUpToTheLimit(t *testing.T) {
	f := setUp(t, asking, inProcess, laborious)
	session := f.start()
	turn, blocked := f.block(session, "call pay")
	f.worker.Close()
	sent := []string{"call pay"}
	for i := range 1000 {
		sent = append(sent, fmt.Sprint(i))
		f.signal(session, signals.MessageSignal, `{"text": "`+last(sent)+`"}`)
	}
	f.startWorker()
	_, err := session.SendMessage(f.ctx, agents.Text("one too many"), nil)
	require.ErrorIs(t, err, agents.ErrSessionBusy)
	require.ErrorContains(t, err, "1000 messages")
	f.answer(turn, blocked.Callbacks[0], agents.Allow())
	require.Equal(t, "echo: 999", f.end(turn).Info().Text)
	require.Equal(t, sent, f.told(session))
}

// With no room in a history, every request meets a rollover of the session or of its turn.
//
// Rules: D5, D1, T6, T10, T15, A4.
func TestRequestsThatMeetARolloverTakeEffectOnce(t *testing.T) {
	f := setUp(t, asking, func(f *fixture) { f.tuning.RollOverEvents = 1 })
	session := f.start()
	var sent []string
	for i := range 2 {
		record, err := session.Run(f.ctx, agents.Text("call pay"), &starter.RunOptions{IdempotencyKey: fmt.Sprint(i)})
		require.NoError(t, err)
		turn := session.Turn(record.Info().TurnID)
		require.NoError(t, turn.Steer(f.ctx, agents.Text("then stop"), nil))
		require.Equal(t, starter.Answered, f.answer(turn, rig.As[*agents.Blocked](t, record).Callbacks[0], agents.Allow()).Status)
		require.Equal(t, "echo: then stop", rig.As[*agents.Completed](t, f.end(turn)).Text)

		stopped := f.begin(session, "hang")
		require.NoError(t, stopped.Interrupt(f.ctx, nil))
		require.Equal(t, agents.CauseInterrupted, rig.As[*agents.Interrupted](t, f.result(stopped)).Cause)

		again, err := session.StartTurn(f.ctx, agents.Text("call pay"), key(fmt.Sprint(i)))
		require.NoError(t, err)
		require.Equal(t, turn.ID(), again.ID())
		sent = append(sent, "call pay", "then stop", "hang")
	}
	require.Equal(t, sent, f.told(session))
	require.EqualValues(t, 2, f.paid.Load())
	f.eventually("there was a rollover for each message", func() bool { return len(f.runs(session, "ExecutionStatus = 'ContinuedAsNew'")) >= len(sent) })
}

// Rules: D12, D6, E14, C2.
func TestAStalledReaderHoldsUpNobodyAndMissesNothing(t *testing.T) {
	f := setUp(t, rollingOver)
	session := f.start()
	next, stop := iter.Pull2(session.Events(f.ctx, nil))
	defer stop()
	first, err, _ := next()
	require.NoError(t, err)

	// Both readers are of one client, and so share its follower.
	other := make(chan []agents.Event, 1)
	go func() { other <- f.watch(session) }()
	for i := range 6 {
		f.complete(session, fmt.Sprint(i))
	}
	require.NoError(t, session.Cancel(f.ctx, nil))
	all := f.stored(session)
	require.Equal(t, all, rig.Durable(receive(f, other)))
	f.expire(session, "StartTime IS NOT NULL")

	late := []agents.Event{first}
	for event, err, more := next(); more; event, err, more = next() {
		require.NoError(t, err)
		late = append(late, event)
	}
	require.Equal(t, all, rig.Durable(late))
}
