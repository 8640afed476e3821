package cli_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
)

// These are the last line of the chat, by what it waits for.
const (
	idle   = "Enter sends"
	asking = "Type /approve"
)

// Rules: T5, T6, T15, E5, E14, A1, L5, S2.
func TestChat(t *testing.T) {
	t.Parallel()
	clerk, id, term := hostClerk(t, nil), newID(), newTerminal(t, 80, 24)
	term.enter("perdure chat " + clerk.name + " --by treasurer --session " + id)
	term.shows("session "+id, idle)

	// The reply is on the screen before it ends, and a steer waits below it.
	term.enter("Report.")
	term.shows("› Report.", "Open invoices", "Two are overdue", "(http://ledger.test)", "│ Paper mill │ 900 │", "SELECT", "That is all", "Working…", "Enter steers")
	term.enter("Only the mill.")
	term.shows("That is all", "› Only the mill.", "Working…")
	clerk.proceed <- struct{}{}
	term.shows("That is all", "› Only the mill.", "You said: Only the mill.", idle)
	require.Equal(t, "turn-1", perdure(t, "result", id, "--json").exits(0).record().Info().TurnID)

	// A command that was begun before the question answers nothing, and nor does a yes.
	term.enter("Look, then pay.")
	term.shows("client.look_up {}", "Working…")
	term.write("/approve")
	term.shows("client.look_up {}", "› /approve")
	clerk.proceed <- struct{}{}
	term.shows("✓ client.look_up", "good standing", "┃ Tool:      client.pay", `┃   "amount": 900,`, `┃   "to": "Paper mill"`, asking)
	term.press("Enter")
	term.shows("You began that before this question came.")
	term.enter("y")
	term.shows("› y", asking, "not an answer")
	perdure(t, "result", id).exits(3)
	require.Empty(t, clerk.payments())
	term.enter("/a\t")
	term.shows("client.pay approved by treasurer", "✓ client.pay", "paid Paper mill", "You said: y", idle)
	require.Equal(t, []payment{{"Paper mill", 900}}, clerk.payments())

	term.enter("Ramble.")
	term.shows("Once upon a time", "Working…")
	term.resize(44, 16)
	term.paste("A draft that is too long for one line of so narrow a window,\r\nand a second.")
	term.shows("Once upon a time", "› A draft that is too long for one line of\n  so narrow a window,\n  and a second.")
	term.press("C-c")
	term.shows("Once upon a time", "The turn stopped: interrupted", "and a second.", idle)
	term.press("Enter")
	term.shows("You said: A draft that is too long for\n  one line", idle)
	term.resize(80, 24)

	term.enter("Pay the mill.")
	term.shows("› Pay the mill.", asking)
	term.press("C-d")
	term.shows("The turn goes on.", "perdure chat "+clerk.name+" --session "+id, "$")
	text := term.text()
	t.Logf("all of it:\n%s", text)
	for _, once := range []string{"Open invoices", "That is all", "› Only the mill.", "Once upon a time"} {
		require.Equal(t, 1, strings.Count(text, once), once)
	}
	for _, passing := range []string{"Working…", "Enter s", asking} {
		require.NotContains(t, text, passing)
	}

	term = newTerminal(t, 100, 30)
	term.enter("perdure chat " + clerk.name + " --by auditor --session " + id + "; echo status $?")
	term.shows("› Report.", "That is all", "› Only the mill.", "approved by treasurer", "interrupted", "› Pay the mill.", `┃   "amount": 900`, asking)
	require.Equal(t, 1, strings.Count(term.text(), "┃ Tool:"))
	term.enter("/deny paid already")
	term.shows("denied by auditor: paid already", "✗ client.pay", "The tool said:", "paid already", idle)
	term.enter("/help")
	term.shows("Tab completes")
	term.press("C-c")
	term.shows("Ctrl-C again")
	term.press("C-c")
	term.shows("The session is kept.", "status 0")
	require.Len(t, clerk.payments(), 1)
}

func TestChatKeepsHostileTextAsText(t *testing.T) {
	t.Parallel()
	clerk, id, term := hostClerk(t, nil), newID(), newTerminal(t, 100, 30)
	term.enter("perdure chat " + clerk.name + " --session " + id + "; echo status $?")
	term.shows(idle)
	term.enter("Be hostile.")
	term.shows(`a\x1b]8;;http://evil.test\ab \x1b]2;owned\a c (http://evil.test/\x1b[8m) \u202ed`, `"to": "\u001b]8;;http://evil.test\u0007\u202e"`, asking)
	term.enter("/approve")
	term.shows(`└ paid \x1b]8;;http://evil.test\a\u202e`, `The tool said: paid \x1b]8;;`, idle)

	perdure(t, "cancel", id).exits(0)
	term.shows("session has ended", "status 1")
	raw := term.raw()
	require.Contains(t, raw, "evil.test")
	for _, sequence := range []string{"\x1b]8;;http", "\x1b]2;owned", "\x1b[8m", "\u202e"} {
		require.NotContains(t, raw, sequence)
	}
}

func TestChatPicksUpALongSessionAtItsEnd(t *testing.T) {
	t.Parallel()
	clerk, term := hostClerk(t, nil), newTerminal(t, 80, 24)
	session, err := clerk.client.StartSession(t.Context(), clerk.name, nil)
	require.NoError(t, err)
	for i := range 21 {
		_, err := session.Run(t.Context(), agents.Text(fmt.Sprintf("Note %d.", i+1)), nil)
		require.NoError(t, err)
	}
	term.enter("perdure chat " + clerk.name + " --session " + session.ID())
	term.shows("This starts after turn 1.", "› Note 2.", "You said: Note 21.", idle)
	require.NotContains(t, term.text(), "Note 1.")
	perdure(t, "send", session.ID(), "From elsewhere.").exits(0)
	term.shows("› From elsewhere.", "You said: From elsewhere.", idle)
}

func TestChatOffATerminalSaysWhatToUse(t *testing.T) {
	t.Parallel()
	id := newID()
	perdure(t, "chat", "echo", "--session", id).exits(2).prints("").says("needs a terminal", "perdure run echo MESSAGE --session "+id)
	perdure(t, "events", id).exits(1).says("not found")
}
