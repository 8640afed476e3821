package gateway_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/gateway"
	"github.com/perdure-run/agents/notify"
)

func inSlack(t *testing.T, changes ...func(*fixture)) (w *workspace) {
	setUp(t, append(changes, func(f *fixture) {
		w = newWorkspace(f)
		notifier, err := notify.SlackApp(botToken, slackChannel, &notify.Options{SlackURL: w.server.URL})
		require.NoError(t, err)
		f.agent.Notifiers = []agents.Notifier{notifier}
		f.options.Slack = &gateway.Slack{AppToken: appToken, BotToken: botToken, URL: w.server.URL, Users: map[string]string{
			"U0OWNER": f.owner.name, "U0TREASURER": f.treasurer.name, "U0AUDITOR": f.auditor.name, "U0OPERATOR": f.operator.name,
		}}
	})...)
	return w
}

func TestSlacksButtonsKeepToTheRulesOfTheConsole(t *testing.T) {
	w := inSlack(t, spending, forTreasurer, func(f *fixture) { f.agent.Approvals.Quorum = 2 })
	callback := w.block(w.session(""), payFive)
	first := buttonsOf(w.shows("Approval needed", "100 of 100 EUR left"))["allow"]

	require.Contains(t, w.press("U0STRANGER", "allow", first), "not that of an approver")
	require.Contains(t, w.press("U0AUDITOR", "allow", first), "You may not answer")
	require.Contains(t, w.press("U0OWNER", "allow", first), "You may not answer")
	require.Contains(t, w.press("U0TREASURER", "allow", strings.Replace(first, "opened=", "opened=1", 1)), "not known here")

	w.operator.post(pathTo(callback)+"/answer", `{"decision":"allow","arguments":{"amount":7,"to":"supplier"}}`).is(200)
	edited := buttonsOf(w.shows("edited", `\"amount\":7`))["allow"]
	require.Contains(t, w.press("U0TREASURER", "allow", first), "Nothing was done")
	require.Empty(t, w.payments())
	require.Contains(t, w.press("U0TREASURER", "allow", edited), "Your answer settled it")

	require.Empty(t, buttonsOf(w.shows("The approved call ran", w.treasurer.name, w.operator.name)))
	require.Contains(t, w.press("U0TREASURER", "deny", edited), "settled before")
	require.Equal(t, []payment{{7, "supplier"}}, w.payments())
}

func TestSlackOffersNoAllowForArgumentsThatItCannotShowWhole(t *testing.T) {
	w := inSlack(t, forTreasurer)
	w.block(w.session(""), "call pay "+object("to", strings.Repeat("x", 4000), "amount", 1_000_000))
	buttons := buttonsOf(w.shows("too long to show whole"))
	require.NotContains(t, buttons, "allow")
	require.Contains(t, w.press("U0TREASURER", "deny", buttons["deny"]), "Your answer settled it")
	require.Empty(t, buttonsOf(w.shows("Approval denied", "By: "+w.treasurer.name)))
	require.Empty(t, w.payments())
}
