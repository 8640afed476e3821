package behaviour_test

import (
	"crypto/rand"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	temporalworker "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
	"github.com/perdure-run/agents/worker"
)

// settle is a user's own workflow, which waits to be told how to end.
func settle(ctx workflow.Context, p payment) (place, error) {
	var how string
	told := workflow.GetSignalChannel(ctx, "end")
	if err := workflow.Await(ctx, func() bool { return told.Len() > 0 }); err != nil {
		return place{}, err
	}
	switch told.Receive(ctx, &how); how {
	case "refuse":
		return place{}, &agents.ToolError{Message: "No such account."}
	case "break":
		return place{}, errors.New("the password is hunter2")
	}
	return place{City: p.To}, nil
}

type errand struct{ Agent, Queue, Session, Text string }

// delegate is a user's own workflow, which runs a turn.
func delegate(ctx workflow.Context, e errand) (string, error) {
	record, err := worker.RunTurn(ctx, e.Agent, agents.Text(e.Text), &worker.TurnOptions{SessionID: e.Session, TaskQueue: e.Queue})
	if err != nil {
		return "", err
	}
	return record.Info().Text, nil
}

// ownWorker runs a user's Temporal worker, with any agents registered on it.
func (f *fixture) ownWorker(queue string, hosted ...*agents.Agent) {
	w := temporalworker.New(f.conn.Temporal(), queue, temporalworker.Options{})
	w.RegisterWorkflow(settle)
	w.RegisterWorkflow(delegate)
	w.RegisterWorkflow(witness)
	if len(hosted) > 0 {
		require.NoError(f, worker.Register(f.ctx, w, f.conn.Temporal(), &worker.Options{Archive: f.bucket()}, hosted...))
	}
	require.NoError(f, w.Start())
	f.Cleanup(w.Stop)
}

func (f *fixture) delegate(queue string, e errand) client.WorkflowRun {
	run, err := f.conn.Temporal().ExecuteWorkflow(f.ctx, client.StartWorkflowOptions{TaskQueue: queue}, delegate, e)
	require.NoError(f, err)
	return run
}

// Rules: S3.
func TestAgentsShareAUsersOwnWorker(t *testing.T) {
	f := setUp(t, delegating)
	queue, other := rand.Text(), *f.agent
	other.Name, other.Instructions = "other", "Be other."
	f.worker.Close()
	f.ownWorker(queue, f.agent, &other)
	c, err := starter.New(f.ctx, f.conn.Temporal(), &starter.Options{Archive: f.bucket(), Namespace: f.namespace, TaskQueue: queue, Timeouts: starter.Timeouts{Pending: patience}})
	require.NoError(t, err)
	record, err := c.Run(f.ctx, f.agent.Name, agents.Text(rig.Spawn("helper", "call pay")), nil)
	require.NoError(t, err)
	require.Equal(t, "saw: saw: paid", record.Info().Text)

	var said string
	require.NoError(t, f.delegate(queue, errand{Agent: "other", Queue: queue, Text: "hello"}).Get(f.ctx, &said))
	require.Equal(t, []string{"echo: hello", "Be other."}, []string{said, last(f.server.Requests()).Instructions})
	_, err = c.StartSession(f.ctx, "third", nil)
	require.ErrorContains(t, err, `hosts no agent "third"`)
}

// Rules: T3, T6.
func TestAUsersWorkflowRunsATurnThroughItsApproval(t *testing.T) {
	f := setUp(t, askingToPay)
	queue, session := rand.Text(), f.start()
	f.ownWorker(queue)
	earlier, blocked := f.block(session, "call pay")
	run := f.delegate(queue, errand{Agent: f.agent.Name, Session: session.ID(), Text: "call pay"})
	f.answer(earlier, blocked.Callbacks[0], agents.Deny(""))
	opened := f.readUntil(session.Events(f.ctx, nil), has[*agents.CallbackOpened](2))
	f.answer(earlier, rig.As[*agents.CallbackOpened](t, last(opened)).Callback, agents.Allow())
	var said string
	require.NoError(t, run.Get(f.ctx, &said))
	require.Equal(t, "saw: paid", said)

	run = f.delegate(queue, errand{Agent: f.agent.Name, Session: session.ID(), Text: "call slow"})
	receive(f, f.inSlow)
	require.NoError(t, f.conn.Temporal().CancelWorkflow(f.ctx, run.GetID(), ""))
	require.True(t, temporal.IsCanceledError(run.Get(f.ctx, nil)))
	rig.As[*agents.Interrupted](t, f.result(session.Turn("turn-3")))
	require.ErrorContains(t, f.delegate(queue, errand{Agent: f.agent.Name, Text: " "}).Get(f.ctx, nil), "the message is empty")
}

// Rules: O6, O7, D2, D3, D5, T18.
func TestAUsersWorkflowIsATool(t *testing.T) {
	queue := rand.Text()
	f := setUp(t, rollingOver, hostedHere("its tool is a workflow"), with(worker.NewWorkflowTool("settle", "Settle.", settle, &worker.WorkflowToolOptions{TaskQueue: queue})))
	f.ownWorker(queue)
	session := f.start()
	launch := func(n string) (*starter.Turn, string) {
		turn, id := f.begin(session, `call settle {"to":"Lyon"}`), journal.ToolWorkflowID(session.ID(), "call-"+n+"-1-1")
		f.eventually("the workflow runs", func() bool { return f.conn.Temporal().SignalWorkflow(f.ctx, id, "", "probe", nil) == nil })
		return turn, id
	}
	end := func(turn *starter.Turn, id, how string) string {
		require.NoError(t, f.conn.Temporal().SignalWorkflow(f.ctx, id, "", "end", how))
		return f.result(turn).Info().Text
	}

	turn, id := launch("1")
	for run := f.runID(session); run == f.runID(session); {
		_, err := session.StartTurn(f.ctx, agents.Text("hello?"), nil)
		require.ErrorAs(t, err, new(*starter.BusyError))
	}
	f.worker.Close()
	f.startWorker()
	require.Equal(t, `saw: {"city":"Lyon"}`, end(turn, id, "well"))
	turn, id = launch("2")
	require.Equal(t, "saw: No such account.", end(turn, id, "refuse"))
	turn, id = launch("3")
	require.Equal(t, "saw: The tool failed.", end(turn, id, "break"))
	turn, id = launch("4")
	require.NoError(t, turn.Interrupt(f.ctx, nil))
	f.eventually("the workflow is cancelled", func() bool { return f.status(id) == enumspb.WORKFLOW_EXECUTION_STATUS_CANCELED })
	require.Equal(t, []agents.Outcome{"ran", "ran", "ran", "unknown"}, outcomes(f.toolResults(session)))
}
