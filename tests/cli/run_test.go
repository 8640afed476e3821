package cli_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
)

// Rules: S1, S2, T2, W4.
func TestRunStartsASessionAndContinuesIt(t *testing.T) {
	t.Parallel()
	id := newID()
	first := perdure(t, "run", "echo", "one", "--session", id).exits(0).prints("1: one\n")
	require.Equal(t, "session "+id+", turn-1\n", first.log, "nothing else, such as a log line, belongs here")

	second := perdure(t, "run", "echo", "two", "--session", id, "--json").exits(0)
	record := second.record().(*agents.Completed)
	require.Equal(t, []string{id, "turn-2", "2: two"}, []string{record.SessionID, record.TurnID, record.Text})
	require.Contains(t, second.out, `"tool_calls":[]`)
	require.Empty(t, second.log)

	perdure(t, "result", id, "--json").exits(0).prints(second.out)
	perdure(t, "result", id, "--turn", "turn-1").exits(0).prints("1: one\n")
	perdure(t, "result", id, "--after", string(record.Cursor)).exits(0).prints("2: two\n")
}

// Rules: S11, T10, T11.
func TestRunWithAKeyCanBeRepeated(t *testing.T) {
	t.Parallel()
	id := newID()
	for _, flags := range [][]string{
		{"--key", newID()},
		{"--key", "first", "--session", id, "--permission-mode", "ask"},
		{"--key", "second", "--session", id},
	} {
		run := func(message string) outcome {
			return perdure(t, append([]string{"run", "echo", message, "--json"}, flags...)...)
		}
		first := run("hello").exits(0)
		run("hello").exits(0).prints(first.out)
		run("goodbye").exits(1).prints("").says("another --key")
	}
	perdure(t, "result", id).exits(0).prints("2: hello\n")
}

// Rules: S12.
func TestRunRefusesASessionThatItCannotHonour(t *testing.T) {
	t.Parallel()
	id := newID()
	perdure(t, "run", "echo", "one", "--session", id, "--key", "k").exits(0)

	perdure(t, "run", "payment-reviewer", "two", "--session", id).exits(1).says(`is with agent "echo"`, "another --session")
	perdure(t, "run", "echo", "two", "--session", id, "--permission-mode", "ask").exits(1).says("already exists", "Leave out --permission-mode")
	perdure(t, "run", "echo", "one", "--session", id, "--permission-mode", "ask", "--key", "k").exits(1).says("already exists")
	perdure(t, "result", id).exits(0).prints("1: one\n")
}

// Rules: T10, T13.
func TestRunReadsStandardInput(t *testing.T) {
	t.Parallel()
	run := func(input string, flags ...string) outcome {
		return invocation{stdin: strings.NewReader(input)}.run(t, append([]string{"run", "echo", "-"}, flags...)...)
	}
	key := newID()
	for _, input := range []string{"a\nb\n", "\ufeffa\r\nb\r\n", "\xff\xfea\x00\r\x00\n\x00b\x00"} {
		run(input, "--key", key).exits(0).prints("1: a\nb\n")
	}

	const limit = 10 << 20
	run(strings.Repeat("x", limit) + "\r\n").exits(0).prints("10485760 bytes\n")
	run(strings.Repeat("x", limit+1)).exits(2).says("limit of 10 MiB")
	run(" \r\n").exits(2).says("the message is empty")
	run("caf\xe9").exits(2).says("not UTF-8")
}

// Rules: T4, T5, T8, T9, W2, W3.
func TestTimeoutBusyAndSend(t *testing.T) {
	t.Parallel()
	id := newID()
	message, release := held(t)
	late := perdure(t, "run", "echo", message, "--session", id, "--timeout", "200ms").exits(5).prints("").says("still running", "--after")
	require.IsType(t, &agents.Running{}, perdure(t, "result", id, "--timeout", "0", "--json").exits(5).record())

	perdure(t, "run", "echo", "refused", "--session", id).exits(4).prints("").says("busy with turn-1", "perdure result "+id)
	require.JSONEq(t, `{"type":"busy","session_id":"`+id+`","active_turn_id":"turn-1"}`,
		perdure(t, "run", "echo", "refused", "--session", id, "--json").exits(4).out)

	require.JSONEq(t, `{"type":"sent","session_id":"`+id+`","turn_id":"turn-1","started":false}`,
		perdure(t, "send", id, "also", "--json").exits(0).out)
	release()
	paste(t, late.log, "result").exits(0).prints("2: also\n")

	sent := perdure(t, "send", id, "next", "--key", "k").exits(0).prints("turn-2\n").says("started")
	paste(t, sent.log, "result").exits(0).prints("3: next\n")
	perdure(t, "send", id, "next", "--key", "k").exits(0).prints("turn-2\n")
}

// Rules: W11.
func TestCtrlCLeavesTheTurnRunning(t *testing.T) {
	t.Parallel()
	message, release := held(t)
	run := background(t, "turn-1", "run", "echo", message)
	require.Equal(t, 5, run.Stop(os.Interrupt), run.Output())
	release()
	paste(t, run.Output(), "result").exits(0).prints("held\n")
}

// Rules: R3, X2, X4.
func TestFailedTurn(t *testing.T) {
	t.Parallel()
	id := newID()
	perdure(t, "run", "echo", "fail", "--session", id).exits(1).prints("").says("completion_rejected", "no such model")
	failed := perdure(t, "result", id, "--json").exits(1).record().(*agents.Failed)
	require.Equal(t, agents.CodeCompletionRejected, failed.Error.Code)
	perdure(t, "run", "echo", "again", "--session", id).exits(0)
}

func TestControlCharactersAreNeverPrintedRaw(t *testing.T) {
	t.Parallel()
	id := newID()
	const escaped = `a\x1b[2Jb\u009b31mc\rd\x7fe\u202ef`
	all := []outcome{
		perdure(t, "run", "echo", controls+"\n\tend", "--session", id).exits(0).prints("1: " + escaped + "\n\tend\n"),
		perdure(t, "result", id, "--json").exits(0),
		perdure(t, "run", "echo", "fail", "--session", id).exits(1),
		perdure(t, "events", id).exits(0),
		perdure(t, "events", id, "--json").exits(0),
		perdure(t, "approve", id, controls).exits(1),
		perdure(t, "run", "--"+controls).exits(2),
	}
	for _, o := range all {
		require.False(t, strings.ContainsAny(o.out+o.log, "\x1b\u009b\r\x7f\u202e"), "%q", o.out+o.log)
	}
	require.Equal(t, "1: "+controls+"\n\tend", all[1].record().Info().Text, "JSON keeps the text as it was")
}
