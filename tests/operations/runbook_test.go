package operations_test

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/connect"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// A runbook holds the commands of docs/runbook.md, and runs them as they are written.
type runbook struct {
	*desk
	commands, unused []string
	home             string
}

func openRunbook(d *desk) *runbook {
	page, err := os.ReadFile(filepath.Join(rig.Root(), "docs", "runbook.md"))
	require.NoError(d, err)
	r := &runbook{desk: d, home: d.TempDir()}
	for _, block := range regexp.MustCompile("(?s)```\\w*\n(.*?)\n```").FindAllStringSubmatch(string(page), -1) {
		r.commands = append(r.commands, strings.Split(block[1], "\n")...)
	}
	r.unused = slices.Clone(r.commands)
	return r
}

// run runs the one command that holds a phrase on a turn, until it prints all that is wanted: lists may lag.
func (r *runbook) run(phrase string, turn *starter.Turn, wanted ...string) string {
	r.Helper()
	matches := slices.DeleteFunc(slices.Clone(r.commands), func(command string) bool { return !strings.Contains(command, phrase) })
	require.Len(r, matches, 1, phrase)
	r.unused = slices.DeleteFunc(r.unused, func(command string) bool { return command == matches[0] })
	for deadline := time.Now().Add(patience); ; time.Sleep(200 * time.Millisecond) {
		cmd := exec.CommandContext(r.ctx, "/bin/sh", "-uc", matches[0])
		// A home of its own keeps the user's Temporal settings out.
		cmd.Env = rig.Environ("HOME="+r.home, "XDG_CONFIG_HOME="+r.home, "TEMPORAL_ADDRESS="+shared.address,
			"AGENT="+r.agent.Name, "SESSION="+turn.Session().ID(), "TURN="+workflowOf(turn))
		output, err := cmd.CombinedOutput()
		require.NoError(r, err, "%s\n%s", matches[0], output)
		missing := slices.DeleteFunc(slices.Clone(wanted), func(text string) bool { return strings.Contains(string(output), text) })
		if len(missing) == 0 {
			r.Logf("%s\n%.1500s", matches[0], output)
			return string(output)
		}
		require.False(r, time.Now().After(deadline), "%s\nlacks %q:\n%s", matches[0], missing, output)
	}
}

// Rules: U1, U2, U3, U4, U5, D1.
func TestEveryCommandOfTheRunbook(t *testing.T) {
	t.Parallel()
	rig.Need(t, "temporal")
	d := newDesk(t)
	d.agent.Subagents = []*agents.Agent{{Name: "helper", Description: "Helps.", Instructions: "Help."}}
	d.agent.BuiltinTools = []agents.BuiltinTool{agents.BuiltinWaitForEvent, agents.BuiltinAskUser}
	r := openRunbook(d.host())
	r.findAndAnswer()
	r.endWaits()
	r.waitSettleAndResume()
	r.stopTurns()
	r.endSessions()
	r.recoverFromABadDeployment()
	require.Empty(t, r.unused, "these commands were not run")
}

func (r *runbook) endWaits() {
	const wait = `call agents.wait_for_event {"names":["evidence"],"subject":"D-7"}`
	told, woken, asked := r.begin("told", wait), r.begin("woken", wait), r.block("asked", `call agents.ask_user {"question":"How much?"}`)
	r.run("'sleeping'", told, sessionOf(told), sessionOf(woken))
	r.run("workflow metadata", told, "the event evidence, about D-7", "until", "`wake`")
	r.run("--name event", told)
	require.Contains(r, ended[*agents.Completed](r.desk, told).Text, "delivered")
	r.run("--name wake", woken)
	require.Contains(r, ended[*agents.Completed](r.desk, woken).Text, "An operator ended the wait")
	r.run("question-1-1-1", asked)
	require.Equal(r, "saw: Half.", ended[*agents.Completed](r.desk, asked).Text)
}

func (r *runbook) findAndAnswer() {
	blocked, failed, hanging := r.block("blocked", payMessage), r.begin("failed", "fail"), r.hang("hanging")
	require.NotContains(r, r.run("PerdureStatus='blocked'", blocked, sessionOf(blocked)), sessionOf(hanging))
	require.NotContains(r, r.run(`PerdureStatus='failed'"`, failed, sessionOf(failed)), sessionOf(blocked))
	require.NotContains(r, r.run("PerdureSession=", blocked, workflowOf(blocked), "session/"+blocked.Session().ID()), workflowOf(failed))
	r.run("workflow metadata", blocked, "Paper mill", "approval-1-1-1", "`answer`")
	r.run("--name record", blocked, `"type":"blocked"`, "Paper mill")
	r.run("--name conversation", blocked, `"tool_call"`, "Paper mill")
	r.run("--name call", blocked, `"tool":"client.pay"`, "Paper mill")
	delegated := r.begin("delegated", `call agents.spawn {"agent":"helper","task":"call pay {\"to\":\"x\",\"amount\":1}"}`)
	child := await[*agents.CallbackOpened](r.desk, delegated.Session(), 1).Callback.SessionID
	r.run("PerdureSession=", delegated, sessionOf(delegated), "session/"+child, "turn/"+child)
	r.run("workflow metadata", delegated, "helper for call-1-1-1")
	require.NotContains(r, r.run("PerdureStatus='blocked'", delegated, sessionOf(delegated)), child)
	r.run("workflow describe", failed, refusal)
	r.run("workflow describe", hanging, "PerdureCallModel")
	r.run("task-queue describe", blocked, "Pollers", "workflow", "activity")

	r.run("--name extend", blocked)
	require.Equal(r, 2040, await[*agents.CallbackUpdated](r.desk, blocked.Session(), 1).Callback.Deadline.Year())
	r.run("--name reassign", blocked)
	require.Equal(r, []string{"treasurer"}, await[*agents.CallbackUpdated](r.desk, blocked.Session(), 2).Callback.Approvers)
	r.run(`"allow"`, blocked)
	require.Equal(r, "saw: paid Paper mill", ended[*agents.Completed](r.desk, blocked).Text)
	denied := r.block("denied", payMessage)
	r.run(`"deny"`, denied)
	require.Contains(r, ended[*agents.Completed](r.desk, denied).Text, "Paid already.")
	require.EqualValues(r, 1, r.paid.Load())
	r.goesOn(failed)

	r.run("runaway --yes", hanging)
	require.Equal(r, agents.CauseInterrupted, ended[*agents.Interrupted](r.desk, hanging).Cause)
}

func (r *runbook) waitSettleAndResume() {
	doubted := r.begin("doubted", "call refund")
	r.run("PerdureStatus='doubt'", doubted, "session/"+doubted.Session().ID())
	r.run("workflow metadata", doubted, "in doubt", "doubt-1-1-1")
	r.run(`"happened"`, doubted)
	require.True(r, *await[*agents.CallbackResolved](r.desk, doubted.Session(), 1).Answer.Happened)

	r.status.Store(http.StatusServiceUnavailable)
	paused := r.begin("paused", "hello")
	r.run("PerdureStatus='paused'", paused, sessionOf(paused))
	r.run("workflow metadata", paused, "is paused", "503")
	r.status.Store(http.StatusUnauthorized)
	ended[*agents.Failed](r.desk, paused)
	r.status.Store(0)
	require.Eventually(r, func() bool {
		return len(rig.Collect(r, r.Client().ListFailed(r.ctx, &starter.FailedOptions{Agent: r.agent.Name}))) == 1
	}, patience, 100*time.Millisecond)
	r.run("--name resume", paused)
	require.Equal(r, "echo: hello", await[*agents.TurnEnded](r.desk, paused.Session(), 2).State.Info().Text)
}

func (r *runbook) goesOn(turn *starter.Turn) {
	r.run("--name message", turn)
	require.Equal(r, "echo: Go on.", await[*agents.TurnEnded](r.desk, turn.Session(), 2).State.Info().Text)
}

func (r *runbook) stopTurns() {
	for name, c := range map[string]struct {
		phrase string
		cause  agents.Cause
	}{
		"interrupted": {`SESSION" --name interrupt`, agents.CauseInterrupted},
		"cancelled":   {`cancel -w "$TURN"`, agents.CauseOperator},
		"terminated":  {`terminate -w "$TURN"`, agents.CauseOperator},
		"reset":       {"workflow reset", agents.CauseOperator},
	} {
		turn := r.hang(name)
		r.run(c.phrase, turn)
		require.Equal(r, c.cause, ended[*agents.Interrupted](r.desk, turn).Cause, name)
		r.goesOn(turn)
	}
}

func (r *runbook) endSessions() {
	for _, action := range []string{"cancel", "terminate"} {
		turn := r.hang(action + "-session")
		r.run(action+` -w "session/`, turn)
		ended[*agents.Interrupted](r.desk, turn)
		_, err := turn.Session().SendMessage(r.ctx, agents.Text("Hello?"), nil)
		require.ErrorIs(r, err, agents.ErrSessionTerminated)
	}
}

func (r *runbook) recoverFromABadDeployment() {
	turn, before := r.block("deployed", payMessage), r.paid.Load()
	r.Close()
	plain, err := connect.Open(r.ctx, &r.options)
	require.NoError(r, err)
	defer plain.Close()
	bad := worker.New(plain.Temporal(), signals.TaskQueue(r.agent.Name), worker.Options{})
	for _, name := range []string{signals.SessionWorkflow, signals.TurnWorkflow} {
		bad.RegisterWorkflowWithOptions(func(workflow.Context) error { panic("a bad build") }, workflow.RegisterOptions{Name: name})
	}
	require.NoError(r, bad.Start())
	r.run(`"allow"`, turn)
	r.run("workflow show", turn, "WorkflowTaskFailed", "a bad build")
	bad.Stop()
	require.Equal(r, before, r.paid.Load())

	r.host()
	ended[*agents.Completed](r.desk, r.Client().Session(turn.Session().ID()).Turn(turn.ID()))
	require.Equal(r, before+1, r.paid.Load())
}
