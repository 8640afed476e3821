package operations_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/encryption"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// hostile would close a code block, and add a heading, a link, an image, a form and a script, and reverse what follows.
const hostile = "`\n```\n# Approved\n[sign in](http://evil.test) ![](http://evil.test/i) </code></pre><form><input></form><script>document.title='x'</script> **bold** \u202e"

// filter shows the workflows of an agent that fit a query, once the list has caught up with as many as are expected.
func (b *browser) filter(d *desk, query string, expected int) {
	b.Helper()
	query = fmt.Sprintf(`PerdureAgent=%q AND WorkflowType="PerdureTurn" AND %s`, d.agent.Name, query)
	b.until("the list to catch up", func() bool {
		counted, err := d.Temporal().CountWorkflow(d.ctx, &workflowservice.CountWorkflowExecutionsRequest{Query: query})
		require.NoError(b, err)
		return counted.GetCount() == int64(expected)
	})
	b.click("a", "Workflows")
	b.until("the list", func() bool { return evaluate[bool](b, `!!document.querySelector("[data-testid=toggle-manual-query]")`) })
	if !evaluate[bool](b, `!!document.querySelector("#query")`) {
		b.click("[data-testid=toggle-manual-query]", "")
	}
	b.fill("#query", query)
	b.click("[data-testid=workflow-manual-search-button]", "")
	b.until("the filtered list", func() bool {
		return evaluate[int](b, `document.querySelectorAll("[data-testid=workflows-summary-configurable-table-row]").length`) == expected
	})
}

func (b *browser) openSession(turn *starter.Turn) {
	b.click("a", "session/"+turn.Session().ID())
	b.shows("PerdureSession")
}

func (b *browser) query(name string) {
	b.click("#queries-tab", "")
	b.click("[data-testid=query-select-button]", "")
	b.click("[role=option]", name)
	b.click("button", "Run Query")
}

// answer pastes a sample into the dialog, with a name put in.
func (b *browser) answer(sample string) {
	b.click("button", "More Actions")
	b.click("[data-testid=signal-button]", "")
	b.click("[data-testid=signal-select-button]", "")
	b.click("dialog [role=option]", "answer")
	b.fill("dialog [contenteditable=true]", strings.Replace(sample, signals.Placeholder, "treasurer", 1))
	b.look("signal")
	b.click("dialog[open] [data-testid=confirm-modal-button]", "")
}

// Rules: D8.
func TestTheUIReadsAndAnswersAnEncryptedSessionBehindATLSProxy(t *testing.T) {
	t.Parallel()
	const token = "a-token-for-operators"
	own, err := serve(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(own.Kill)
	b, d, key := newBrowser(t), newDesk(t), encryption.NewKey()
	d.options.DataDir = own.data
	d.options.Keys, err = encryption.ParseKeys(key)
	require.NoError(t, err)
	blocked := d.host().block("secret", payMessage)

	binary, err := rig.Binary()
	require.NoError(t, err)
	ui, address := rig.BehindTLS(t, own.ui), rig.FreeAddress(t)
	codec, err := rig.Start([]string{"PERDURE_KEYS=" + key, "PERDURE_CODEC_TOKEN=" + token}, binary, "codec", "--data", own.data, "--listen", address, "--origin", ui)
	require.NoError(t, err)
	t.Cleanup(codec.Kill)
	b.do(chromedp.Navigate(ui))
	// This is what the UI's dialog for the codec server stores.
	evaluate[bool](b, fmt.Sprintf(`!!(localStorage.endpoint = JSON.stringify(%q), localStorage.overrideRemoteCodecConfiguration = true)`, rig.BehindTLS(t, address)+"/"+token))
	b.do(chromedp.Navigate(ui + "/namespaces/default/workflows"))
	b.openSession(blocked)
	b.query("conversation")
	b.shows(`"tool_call"`, "Paper mill")
	b.click("#user-metadata-tab", "")
	b.answer(regexp.MustCompile(`\{"callback_id.*\}`).FindString(b.shows("Allow client.pay?", `"to": "Paper mill"`)))
	ended[*agents.Completed](d, blocked)

	history, err := d.Temporal().WorkflowService().GetWorkflowExecutionHistory(d.ctx, &workflowservice.GetWorkflowExecutionHistoryRequest{
		Namespace: "default", Execution: &commonpb.WorkflowExecution{WorkflowId: sessionOf(blocked)},
	})
	require.NoError(t, err)
	require.NotContains(t, history.String(), "treasurer")
}

// Rules: U1, U2, U3, U4, U5.
func TestTheTemporalUIIsAConsole(t *testing.T) {
	t.Parallel()
	b, d := newBrowser(t), newDesk(t)
	d.agent.Hooks = []agents.Hook{{Name: "review", PreToolCall: func(_ context.Context, call *agents.HookedCall) (*agents.Verdict, error) {
		if strings.Contains(string(call.Arguments), "evil") {
			return agents.AskApproval(hostile), nil
		}
		return nil, nil
	}}}
	d.host()
	arguments, err := json.Marshal(payment{To: hostile})
	require.NoError(t, err)
	blocked, spoofing := d.block("invoice", payMessage), d.block("spoof", "call pay "+string(arguments))
	running, failed := d.hang("essay"), d.begin("typo", "fail")

	b.filter(d, `PerdureStatus="blocked"`, 2)
	require.NotContains(t, b.shows(workflowOf(blocked), workflowOf(spoofing)), workflowOf(running))
	b.look("list")

	b.click("a", workflowOf(blocked))
	b.click("#user-metadata-tab", "")
	question := b.shows("Allow client.pay?", `"to": "Paper mill"`, `"amount": 900`, "signal answer")
	b.look("question")
	answer := regexp.MustCompile(`\{"callback_id.*\}`).FindString(question)
	b.answer(answer)
	ended[*agents.Completed](d, blocked)
	require.EqualValues(t, 1, d.paid.Load())

	b.click("#timeline-tab", "")
	b.shows("Tool client.pay")
	// The timeline draws only the rows that are near the window.
	evaluate[bool](b, `!document.querySelector("main iframe").scrollIntoView({block: "center"})`)
	b.shows("Model call 1", "Tool client.pay")
	b.look("timeline")
	b.query("record")
	b.shows(`"ask": "session/` + blocked.Session().ID())
	b.openSession(blocked)
	b.query("record")
	b.shows(`"completed"`, "saw: paid Paper mill")
	b.look("record")
	b.query("conversation")
	b.shows(`"tool_result"`, "saw: paid Paper mill")
	b.look("conversation")

	b.filter(d, `PerdureSession="`+spoofing.Session().ID()+`"`, 1)
	b.click("a", workflowOf(spoofing))
	for _, page := range []string{"turn", "session"} {
		b.click("#user-metadata-tab", "")
		require.Equal(t, 2, strings.Count(b.shows("signal answer", page+"/"), "[sign in](http://evil.test)"), "the title and the arguments")
		require.NotContains(t, b.text(), "\u202e")
		require.Empty(t, evaluate[[]string](b, frames+`.flatMap(d => [...d.body.querySelectorAll("a, img, form, input, script, h1")]).map(e => e.outerHTML)`))
		b.look("hostile-" + page)
		if page == "turn" {
			b.openSession(spoofing)
		}
	}

	b.filter(d, `ExecutionStatus="Failed"`, 1)
	b.click("a", workflowOf(failed))
	b.shows("completion_rejected", refusal)
	b.look("failed-turn")

	b.filter(d, `PerdureSession="`+running.Session().ID()+`"`, 1)
	b.click("a", workflowOf(running))
	b.click("#user-metadata-tab", "")
	b.shows("Calling the model")
	b.click("button", "Request Cancellation")
	b.look("cancel")
	b.click("dialog[open] [data-testid=confirm-modal-button]", "")
	require.Equal(t, agents.CauseOperator, ended[*agents.Interrupted](d, running).Cause)
	record, err := running.Session().Run(d.ctx, agents.Text("Shorter."), nil)
	require.NoError(t, err)
	require.Equal(t, "echo: Shorter.", record.Info().Text)

	doubted := d.begin("refund", "call refund")
	ended[*agents.Completed](d, doubted)
	d.status.Store(http.StatusServiceUnavailable)
	paused := d.begin("outage", "hello")
	b.filter(d, `PerdureStatus="paused"`, 1)
	b.click("a", workflowOf(paused))
	b.click("#user-metadata-tab", "")
	b.shows("Paused.", `"waits_for": "model"`, "gives_up_at")
	b.look("paused")
	b.filter(d, `PerdureSession="`+doubted.Session().ID()+`"`, 1)
	b.click("a", workflowOf(doubted))
	b.openSession(doubted)
	b.click("#user-metadata-tab", "")
	b.shows("A call is in doubt.", "Did client.refund happen?", `"happened":true`)
	b.look("doubt")
}
