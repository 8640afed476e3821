package cli_test

import (
	"encoding/json"
	"os/user"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/examples/reviewer"
)

func toolNames(record agents.Record) (names []string) {
	for _, call := range record.(*agents.Completed).ToolCalls {
		names = append(names, call.Name)
	}
	return names
}

func systemUser(t *testing.T) string {
	current, err := user.Current()
	require.NoError(t, err)
	return current.Username
}

// withoutBackground leaves out what a list tells an approver, and the requester's own command does not repeat.
func withoutBackground(listed string) string {
	return regexp.MustCompile(`(?m)^  (For|Request|Agent): .*\n`).ReplaceAllString(listed, "")
}

// Rules: G21, G19, G20, A1, A4, L5, L7.
func TestApproveFromAnotherProcess(t *testing.T) {
	t.Parallel()
	unique := newID()
	id := "-it's $HOME " + unique // the printed commands must survive this id
	blocked := perdure(t, "run", "payment-reviewer", reviewer.ReviewMessage, "--session", id, "--data", sharedData).exits(3)

	listed := objects[agents.Callback](eventually(t, unique, "approvals", "--json"))
	callback := listed[slices.IndexFunc(listed, func(c agents.Callback) bool { return c.SessionID == id })]
	require.Equal(t, "client.open_case", callback.Tool.ID)
	_, rest, _ := strings.Cut(blocked.out, "Arguments:")
	var shown json.RawMessage
	require.NoError(t, json.NewDecoder(strings.NewReader(rest)).Decode(&shown))
	require.JSONEq(t, string(callback.Input), string(shown))
	require.Contains(t, withoutBackground(perdure(t, "approvals", "--data", sharedData).exits(0).out), blocked.out)
	perdure(t, "approvals", "--agent", "echo").exits(0).prints("").says("No approval")

	paste(t, blocked.out, "approve").exits(0).prints(callback.ID + " approved by " + systemUser(t) + "\n")
	require.Contains(t, paste(t, blocked.log, "result").exits(0).out, "CASE-4711")
	require.Equal(t, []string{"client.get_alert", "client.open_case"}, toolNames(perdure(t, "result", "--json", "--", id).exits(0).record()))

	paste(t, blocked.out, "deny").exits(1).prints("").says("did not count", "already approved")
	perdure(t, "run", "payment-reviewer", reviewer.FollowUpMessage, "--session", id).exits(0).prints("CASE-4711\n")
}

// Rules: G21, A4, A5, A8, L4.
func TestDeny(t *testing.T) {
	t.Parallel()
	blocked := perdure(t, "run", "payment-reviewer", reviewer.ReviewMessage, "--json").exits(3).record().(*agents.Blocked)
	require.Len(t, blocked.Callbacks, 1)
	id, callback := blocked.SessionID, blocked.Callbacks[0].ID
	answer := func(status string) string {
		return `{"type":"` + status + `","resolution":"answered","answer":{"kind":"approval","decision":"deny","by":"auditor","reason":"known customer"},` +
			`"session_id":"` + id + `","callback_id":"` + callback + `"}`
	}

	timeless := func(o outcome) string {
		at := regexp.MustCompile(`,"at":"20[^"]+Z"`).FindString(o.out)
		require.NotEmpty(t, at, o.out)
		return strings.Replace(o.out, at, "", 1)
	}

	require.JSONEq(t, `{"type":"not_found","session_id":"`+id+`","callback_id":"approval-9"}`,
		perdure(t, "deny", id, "approval-9", "--json").exits(1).says("has no callback", "perdure approvals").out)
	for range 2 {
		require.JSONEq(t, answer("answered"), timeless(perdure(t, "deny", id, callback, "--by", "auditor", "--reason", "known customer", "--key", "k", "--json").exits(0)))
	}
	require.JSONEq(t, answer("already_settled"), timeless(perdure(t, "approve", id, callback, "--json").exits(1).says("already denied by auditor: known customer")))

	reply := perdure(t, "result", id).exits(0).out
	require.Contains(t, reply, "no case was opened")
	require.Contains(t, reply, "known customer")
}

// Rules: A2, A7, S12.
func TestPermissionModeAskAndSessionScope(t *testing.T) {
	t.Parallel()
	id := newID()
	// This alert needs only get_alert, which the agent's own policy allows.
	blocked := perdure(t, "run", "payment-reviewer", "Review alert 4712.", "--session", id, "--permission-mode", "ask", "--json").exits(3)
	callback := blocked.record().(*agents.Blocked).Callbacks[0]
	require.Equal(t, "client.get_alert", callback.Tool.ID)

	perdure(t, "approve", id, callback.ID, "--scope", "session", "--by", "auditor").exits(0).prints(callback.ID + " approved for the session by auditor\n")
	perdure(t, "result", id).exits(0)
	again := perdure(t, "run", "payment-reviewer", "Review alert 4712.", "--session", id, "--json").exits(0)
	require.Equal(t, []string{"client.get_alert"}, toolNames(again.record()))
}
