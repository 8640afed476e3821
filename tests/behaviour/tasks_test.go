package behaviour_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

func multitasking(f *fixture) {
	delegating(f)
	f.agent.BuiltinTools = []agents.BuiltinTool{agents.BuiltinBackgroundTasks, agents.BuiltinWaitForEvent, agents.BuiltinSleep}
}

// beginTasks returns once the parent has had its receipts, and has said so.
func (f *fixture) beginTasks(session *starter.Session, tasks ...string) (_ *starter.Turn, ids []string) {
	f.Helper()
	turn, record := f.doze(session, rig.InBackground("helper", tasks...))
	for _, call := range record.ToolCalls {
		ids = append(ids, call.ID)
	}
	require.Len(f, ids, len(tasks))
	return turn, ids
}

// taskResults returns what the model was last told of tasks that ended.
func (f *fixture) taskResults() []string {
	return slices.DeleteFunc(f.lastRequest(), func(line string) bool { return !strings.HasPrefix(line, "user: [The background task") })
}

func TestATurnGoesOnBesideItsTasksAndEndsAfterThem(t *testing.T) {
	f := setUp(t, multitasking, func(f *fixture) { f.agent.SubagentPolicy.MaxRunning = 1 })
	session := f.start()
	turn, ids := f.beginTasks(session, waitFor("a"), waitFor("b"))
	require.Contains(t, text(f.toolResults(session)[0]), "as the task "+ids[0])
	require.NoError(t, turn.Steer(f.ctx, agents.Text("call pay"), nil))
	f.eventually("the parent works on", func() bool { return f.paid.Load() == 1 })

	f.send(session, event("paid", "b", `"second"`))
	f.readUntil(turn.Events(f.ctx, nil), func(seen []agents.Event) bool { return strings.Contains(rig.Said(seen), "second") })
	rig.As[*agents.Running](t, f.resultWith(turn, &starter.ResultOptions{UntilDormant: true}))
	f.send(session, event("paid", "a", `"first"`))
	require.Contains(t, rig.As[*agents.Completed](t, f.end(turn)).Text, "first")

	results := f.taskResults()
	require.Len(t, results, 2)
	require.Contains(t, results[0], ids[1])
	require.Contains(t, results[1], ids[0])
	require.Len(t, rig.Only[*agents.TurnEnded](f.stored(session)), 1)
}

func TestAParentSteersCancelsAndWaitsForTasks(t *testing.T) {
	f := setUp(t, multitasking)
	session := f.start()
	turn, ids := f.beginTasks(session, sleepADay, sleepADay, waitFor(""))
	order := func(format, id, until string) {
		require.NoError(t, turn.Steer(f.ctx, agents.Text("call agents."+fmt.Sprintf(format, id)), nil))
		f.readUntil(turn.Events(f.ctx, nil), func(seen []agents.Event) bool { return strings.Contains(rig.Said(seen), until) })
	}
	order(`steer_task {"task": %q, "message": "change of plan"}`, ids[0], "echo: change of plan")
	order(`cancel_task {"task": %q}`, ids[1], "The background task "+ids[1])
	order(`cancel_task {"task": %q}`, ids[0], fmt.Sprintf("no task %q is at work", ids[0]))
	order(`wait_for_tasks {"tasks": [%q], "timeout_seconds": 0}`, ids[2], "still at work: ["+ids[2])

	require.NoError(t, turn.Steer(f.ctx, agents.Text("call agents.wait_for_tasks {}"), nil))
	f.eventually("it waits for the last", func() bool {
		record, err := turn.Get(f.ctx)
		require.NoError(t, err)
		return slices.ContainsFunc(rig.As[*agents.Running](t, record).Waits, func(w agents.Wait) bool { return w.Kind == agents.WaitTasks })
	})
	f.send(session, event("paid", "", "1"))
	rig.As[*agents.Completed](t, f.end(turn))
	require.Contains(t, text(last(f.toolResults(session))), "The tasks have ended.")
	require.Len(t, f.taskResults(), 3)
}

func TestAnInterruptStopsTasks(t *testing.T) {
	f := setUp(t, multitasking)
	session := f.start()
	turn, _ := f.beginTasks(session, rig.InBackground("helper", sleepADay))
	require.NoError(t, turn.Interrupt(f.ctx, nil))
	rig.As[*agents.Interrupted](t, f.end(turn))
	f.awaitNothingOpenUnder(session)
	require.Equal(t, "echo: next", f.complete(session, "next").Text)
	require.Len(t, f.taskResults(), 1)
}

func TestATaskOutlastsRolloversAndReportsAtOnce(t *testing.T) {
	f := setUp(t, multitasking, rollingOver)
	session := f.start()
	turn, _ := f.beginTasks(session, waitFor(""))
	for i := range 4 {
		require.NoError(t, turn.Steer(f.ctx, agents.Text("call pay"), nil))
		f.eventually("it has paid", func() bool { return int(f.paid.Load()) > i })
	}
	require.NotEmpty(t, f.history(signals.TurnWorkflowID(session.ID(), 1, 3)))
	f.redeploy()
	f.send(session, event("paid", "", `"at last"`))
	require.Contains(t, f.end(turn).Info().Text, "at last")
	require.Len(t, f.taskResults(), 1)
}

func TestATaskOutlastsACompaction(t *testing.T) {
	f := setUp(t, multitasking, func(f *fixture) { f.agent.AutoCompactThreshold = 3000 }, scripted(func(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
		if rig.WantsSummary(req) {
			return agentstest.Say("<summary>Work began.</summary>")
		}
		return rig.Puppet(ctx, req)
	}))
	session := f.start()
	turn, ids := f.beginTasks(session, waitFor(""))
	for i := 0; len(rig.Only[*agents.CheckpointEntry](f.entries(session))) == 0; i++ {
		require.Less(t, i, 20)
		require.NoError(t, turn.Steer(f.ctx, agents.Text(strings.Repeat("word ", 800)), nil))
		f.resultWith(turn, &starter.ResultOptions{UntilDormant: true, Timeout: new(time.Minute)})
	}
	f.send(session, event("paid", "", `"at last"`))
	require.Contains(t, f.end(turn).Info().Text, "at last")
	require.Contains(t, strings.Join(f.lastRequest(), "\n"), "still at work: ["+ids[0])
}
