package behaviour_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/order"
	"github.com/perdure-run/agents/tests/internal/rig"
)

var floodTaskTimeout = signals.TaskTimeout

// Rules: D5, X5.
func TestAFloodDuringALongToolIsTurnedAwayBeforeItFillsTheHistory(t *testing.T) {
	f := setUp(t, laborious)
	session := f.client.Session(rand.Text())
	_, err := f.conn.Temporal().ExecuteWorkflow(f.ctx, client.StartWorkflowOptions{
		ID: signals.SessionWorkflowID(session.ID()), TaskQueue: signals.TaskQueue(f.agent.Name), WorkflowTaskTimeout: floodTaskTimeout,
	}, signals.SessionWorkflow)
	require.NoError(t, err)
	turn, _ := f.beginSlow(session)
	for range 17 {
		f.signal(session, signals.MessageSignal, `{"mode": "start", "text": "`+strings.Repeat("x", 1<<20)+`"}`)
	}
	_, err = f.newClient().Session(session.ID()).SendMessage(f.ctx, agents.Text("more"), nil)
	require.ErrorIs(t, err, agents.ErrSessionBusy)
	f.readUntil(session.Events(f.ctx, nil), has[*agents.Notice](17))

	firstRun := f.runID(session)
	close(f.release)
	require.Equal(t, "saw: released", f.result(turn).Info().Text)
	f.eventually("the session rolls over", func() bool { return f.runID(session) != firstRun })
	require.Equal(t, "echo: more", f.complete(session, "more").Text)
	require.NoError(t, order.Check(f.stored(session)))
}

// Rules: X8, D1, S10, S11.
func TestAPendingRunTakesEffectWhole(t *testing.T) {
	f := setUp(t)
	f.worker.Close()
	// One poll is what a killed worker leaves behind. Temporal remembers it for some minutes, so a start is tried.
	poll, abandon := context.WithCancel(f.ctx)
	time.AfterFunc(time.Second, abandon)
	_, _ = f.conn.Temporal().WorkflowService().PollWorkflowTaskQueue(poll, &workflowservice.PollWorkflowTaskQueueRequest{
		Namespace: f.namespace, Identity: "killed", TaskQueue: &taskqueuepb.TaskQueue{Name: signals.TaskQueue(f.agent.Name)},
	})
	_, err := f.impatientClient().Run(f.ctx, f.agent.Name, agents.Text("call pay"), nil)
	pending := errorAs[*agents.PendingError](f, err)

	f.startWorker()
	f.readUntil(f.client.Session(pending.SessionID).Events(f.ctx, nil), has[*agents.TurnEnded](1))
	record, err := f.client.Run(f.ctx, f.agent.Name, agents.Text("call pay"), &starter.FirstRunOptions{RunOptions: starter.RunOptions{IdempotencyKey: pending.Key}})
	require.NoError(t, err)
	require.Equal(t, "turn-1", record.Info().TurnID)
	require.EqualValues(t, 1, f.paid.Load())
}

// Rules: S11, S13.
func TestARefusedStartCanBeCorrected(t *testing.T) {
	f := setUp(t, with(agents.NewTool("whose", "", func(context.Context, none) (string, error) { return "", nil }, &agents.ToolOptions{Inputs: []string{"user"}})))
	for _, opts := range []starter.SessionOptions{{ID: rand.Text()}, {IdempotencyKey: rand.Text()}} {
		_, err := f.client.StartSession(f.ctx, f.agent.Name, &opts)
		require.ErrorIs(t, err, agents.ErrInvalidArgument)
		opts.Inputs = map[string]json.RawMessage{"user": []byte("7")}
		f.complete(f.startWith(&opts), "hello")
	}
}

// Rules: A13, L1.
func TestAnAnswerSentPastItsDeadlineDuringAnOutageDoesNotCount(t *testing.T) {
	f := setUp(t, asking, func(f *fixture) { f.agent.Approvals.Timeout = 5 * time.Second })
	session := f.start()
	turn, blocked := f.block(session, "call pay")
	f.worker.Close()
	time.Sleep(time.Until(blocked.Callbacks[0].Deadline))
	f.signal(session, signals.AnswerSignal, `{"callback_id": "`+blocked.Callbacks[0].ID+`", "decision": "allow"}`)
	f.startWorker()
	require.Contains(t, f.end(turn).Info().Text, "expired")
	require.Zero(t, f.paid.Load())
}

// Rules: D4, X2.
func TestAMessageThatTheProviderRefusesDoesNotFailLaterTurns(t *testing.T) {
	f := setUp(t, scripted(func(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
		if slices.ContainsFunc(req.Messages, func(m agents.ModelMessage) bool { return len(agents.JoinText(m.Content)) > 10_000 }) {
			return agentstest.Reply{Status: 400, ErrorCode: "context_length_exceeded"}
		} else if rig.WantsSummary(req) {
			return agentstest.Say("<summary>The user typed many letters.</summary>")
		}
		return rig.Puppet(ctx, req)
	}))
	session, huge := f.start(), strings.Repeat("x", 20_000)
	require.Equal(t, agents.CodeCompletionContextTooLarge, rig.As[*agents.Failed](t, f.run(session, huge)).Error.Code)
	require.Equal(t, "echo: shorter", f.complete(session, "shorter").Text)
	require.Contains(t, f.lastRequest()[0], "The user typed many letters.")
	require.Equal(t, []string{huge, "shorter"}, f.told(session))
}

// Rules: D4, D10, H6.
func TestAForkRecoversFromWhatTheProviderRefusedInItsOriginal(t *testing.T) {
	f := setUp(t, scripted(func(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
		for _, message := range req.Messages {
			if text := agents.JoinText(message.Content); len(text) > 10_000 || text == "refuse" {
				return agentstest.Reply{Status: 400, ErrorCode: "string_above_max_length"}
			}
		}
		return rig.Puppet(ctx, req)
	}))
	session := f.start()
	require.Equal(t, agents.CodeCompletionRejected, rig.As[*agents.Failed](t, f.run(session, strings.Repeat("x", 20_000))).Error.Code)
	require.Equal(t, "echo: shorter", f.complete(session, "shorter").Text)
	require.Equal(t, "echo: first in the fork", f.complete(f.forkOf(session), "first in the fork").Text)
	require.Contains(t, f.lastRequest()[0], "The rest cannot be shown")

	// Once the provider has taken an import, no later refusal is blamed on it.
	long := strings.Repeat("y", 5000)
	session = f.start()
	f.complete(session, long)
	session = f.forkOf(session)
	f.complete(session, "taken")
	for range 2 {
		rig.As[*agents.Failed](t, f.run(session, "refuse"))
	}
	f.complete(session, "harmless")
	require.Equal(t, "user: "+long, f.lastRequest()[0])
}

// Rules: O10.
func TestAToolMayHaveAnyTimeout(t *testing.T) {
	f := setUp(t, with(agents.NewTool("patient", "", func(context.Context, none) (string, error) { return "done", nil }, &agents.ToolOptions{Timeout: math.MaxInt64})))
	require.Equal(t, "saw: done", f.complete(f.start(), "call patient").Text)
}
