package cli_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
)

// Rules: T6, T17, S4, S5, S6, S8.
func TestInterruptCancelAndList(t *testing.T) {
	t.Parallel()
	id := newID()
	message, _ := held(t)
	perdure(t, "run", "echo", message, "--session", id, "--timeout", "0").exits(5)
	perdure(t, "interrupt", id).exits(0).prints("turn-1 stopped: interrupted\n")
	perdure(t, "result", id).exits(6).says("interrupted")
	perdure(t, "interrupt", id).exits(1).says("nothing was interrupted")

	perdure(t, "send", id, message).exits(0)
	perdure(t, "interrupt", id, "--turn", "turn-1").exits(1).says("turn-2 is")
	require.IsType(t, &agents.Interrupted{}, perdure(t, "interrupt", id, "--json").exits(0).record())

	perdure(t, "send", id, message).exits(0)
	require.Regexp(t, `^SESSION +AGENT +STATUS(?s:.*)\n`+id+` +echo +`, eventually(t, id, "sessions").out)
	require.NotContains(t, perdure(t, "sessions", "--agent", "payment-reviewer").exits(0).out, id)
	listed := objects[agents.SessionInfo](perdure(t, "sessions", "--json").exits(0))
	require.True(t, slices.ContainsFunc(listed, func(s agents.SessionInfo) bool { return s.ID == id && s.Agent == "echo" }))

	perdure(t, "cancel", id).exits(0).prints("session " + id + " terminated (cancelled)\n")
	ended := objects[agents.SessionInfo](perdure(t, "cancel", id, "--json").exits(0))
	require.Equal(t, agents.TerminationCancelled, ended[0].Termination.Kind)
	require.Equal(t, agents.CauseCancelled, perdure(t, "result", id, "--json").exits(6).record().(*agents.Interrupted).Cause)
	perdure(t, "run", "echo", "more", "--session", id).exits(1).says("session has ended", "Start a new session")
	perdure(t, "send", id, "more").exits(1).says("session has ended")
}

type event struct {
	Type   string `json:"type"`
	ID     string `json:"id"`
	TurnID string `json:"turn_id"`
}

// Rules: E2, E13, E14, E15, C2, C4.
func TestEvents(t *testing.T) {
	t.Parallel()
	id := newID()
	first := perdure(t, "run", "echo", "one", "--session", id, "--json").exits(0).record()

	stored := objects[event](perdure(t, "events", id, "--turn", "turn-1", "--json").exits(0))
	var types []string
	for _, e := range stored {
		if e.TurnID == "turn-1" {
			types = append(types, e.Type)
		}
	}
	require.Equal(t, []string{"entry_added", "entry_completed", "turn_started", "entry_added", "entry_completed", "turn_ended"}, types)
	require.Equal(t, string(first.Position()), stored[len(stored)-1].ID)

	follower := background(t, "turn completed", "events", id, "--follow")
	require.Equal(t, 0, follower.Stop(os.Interrupt))
	require.Regexp(t, `(?m)^\w+  turn-1 +assistant: 1: one$`, follower.Output())

	live := background(t, "turn completed", "events", id, "--follow")
	perdure(t, "run", "echo", "two", "--session", id).exits(0)
	waitFor(t, live, "assistant: 2: two")

	// Once the session has ended, following stops by itself.
	perdure(t, "cancel", id).exits(0)
	resumed := paste(t, follower.Output(), "events").exits(0).out
	require.NotContains(t, resumed, "turn-1")
	require.Contains(t, resumed, "assistant: 2: two")
	require.True(t, strings.HasSuffix(resumed, "session terminated (cancelled)\n"), resumed)
}

// Rules: S9, C9, X5.
func TestWrongIDs(t *testing.T) {
	t.Parallel()
	id := newID()
	perdure(t, "run", "echo", "one", "--session", id).exits(0)
	foreign := perdure(t, "run", "echo", "one", "--json").exits(0).record().Position()

	for _, args := range [][]string{
		{"send", "absent", "hello"}, {"result", "absent"}, {"events", "absent"}, {"interrupt", "absent"},
		{"cancel", "absent"}, {"approve", "absent", "a"}, {"deny", "absent", "a"},
	} {
		perdure(t, args...).exits(1).prints("").says("session not found", "absent", "perdure sessions")
	}
	for _, command := range []string{"result", "events"} {
		perdure(t, command, id, "--turn", "turn-7").exits(1).prints("").says(`no turn "turn-7"`, "perdure events")
		perdure(t, command, id, "--after", "nonsense").exits(1).prints("").says("invalid cursor", "--after takes")
		perdure(t, command, id, "--after", string(foreign)).exits(1).prints("").says("invalid cursor")
	}
	perdure(t, "run", "nobody", "hello").exits(1).says(`no worker hosts an agent named "nobody"`, "perdure worker --agent")
	perdure(t, "run", "no body", "hello").exits(2).says("an agent's name")
	perdure(t, "send", id, "hello", "--key", strings.Repeat("k", 257)).exits(2).says("1 to 256 characters")
}
