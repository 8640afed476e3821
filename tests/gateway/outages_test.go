package gateway_test

import (
	"context"
	"io"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

const refundFive = `call refund {"amount":5,"to":"customer"}`

// troubled has the provider give a status while there is one, and adds the tool refund, which loses every answer.
func troubled(status *atomic.Int32) func(*fixture) {
	return func(f *fixture) {
		f.agent.Tools = append(f.agent.Tools, agents.NewTool("refund", "", func(context.Context, payment) (string, error) { return "", io.ErrUnexpectedEOF }, nil))
		f.script = func(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
			if status := status.Load(); status != 0 {
				return agentstest.Reply{Status: int(status), ErrorMessage: "The provider is <b>unwell</b>."}
			}
			return rig.Puppet(ctx, req)
		}
	}
}

// Rules: X2, X3, D11.
func TestPausesResumesAndUsageOverHTTP(t *testing.T) {
	var status atomic.Int32
	f := setUp(t, troubled(&status))
	one, other := f.session(""), f.session("")
	status.Store(http.StatusServiceUnavailable)
	f.owner.post(pathOf(one)+"/turns", hello).is(200)
	f.eventually("it is paused", func() bool { return len(record[*agents.Running](f.owner.get(pathOf(one)+"/turns/latest")).Waits) == 1 })
	status.Store(http.StatusUnauthorized)
	record[*agents.Failed](f.owner.get(pathOf(one) + "/turns/latest?wait=1m"))
	f.run(other, "hello")
	status.Store(0)

	for range 2 {
		resumed := record[*agents.Completed](f.owner.post(pathOf(one)+"/turns/turn-1/resume?wait=1m", ""))
		require.Equal(t, []string{"turn-2", "echo: hello"}, []string{resumed.TurnID, resumed.Text})
	}
	f.owner.post(pathOf(one)+"/turns/latest/resume", "").refused(409, "not_resumable")
	f.eventually("the other is resumed", func() bool {
		return len(decode[page[agents.RecordInfo]](f.operator.post("/v1/resume", object("agent", f.agent.Name, "code", "completion_unauthorized"))).Items) == 1
	})
	require.Equal(t, "echo: hello", record[*agents.Completed](f.owner.get(pathOf(other)+"/turns/turn-2?wait=1m")).Text)

	f.run(one, "again")
	attempts, pages := all[agents.Attempt](f.owner, pathOf(one)+"/usage?limit=1")
	require.True(t, len(attempts) == 2 && pages >= 2 && attempts[1].TurnID == "turn-3" && attempts[1].Input == 10, "%+v", attempts)
	require.Contains(t, f.owner.get(pathOf(one)+"/events").body, `"wait_started"`)
}

// Rules: O9, L4, L6.
func TestOnlyANamedApproverSettlesADoubtOverHTTP(t *testing.T) {
	f := setUp(t, troubled(new(atomic.Int32)), forTreasurer)
	session := f.session("")
	doubt := f.run(session, refundFive).Info().Doubts[0]
	f.eventually("it is listed", func() bool {
		return len(decode[page[agents.Callback]](f.treasurer.get("/v1/callbacks?agent="+f.agent.Name)).Items) == 1
	})
	f.owner.post(pathTo(doubt)+"/answer", `{"happened":false}`).refused(403, "not_approver")
	f.auditor.post(pathTo(doubt)+"/answer", `{"happened":false}`).refused(404, "callback_not_found")
	f.treasurer.post(pathTo(doubt)+"/answer", `{"decision":"allow"}`).refused(400, "invalid_argument", "doubt")
	result := decode[starter.AnswerResult](f.treasurer.post(pathTo(doubt)+"/answer", object("kind", "doubt", "happened", true, "by", agents.ByReconciler)))
	require.Equal(t, f.treasurer.name, result.Answer.By)
	require.Contains(t, f.owner.get(pathOf(session)+"/audit").is(200).body, f.treasurer.name)
}

// Rules: O9, X2, X3.
func TestTheConsoleShowsAPauseResumesAndSettlesDoubts(t *testing.T) {
	var status atomic.Int32
	f := setUp(t, troubled(&status))
	session := f.session("A refund")
	b := f.browse()
	b.visit("#/sessions/" + session.ID())
	b.signIn(f.owner)
	status.Store(http.StatusServiceUnavailable)
	b.say(refundFive)
	b.sees(".wait", "Paused for the model.")
	b.sees(".wait", "<b>unwell</b>")
	b.look("paused")
	status.Store(http.StatusUnauthorized)
	b.sees(".notice", "The turn failed.")
	b.misses(".wait")
	b.look("resumable")
	status.Store(0)
	b.click(".resume")
	b.sees(".doubt", `"amount": 5`)
	b.misses(".resume")

	b.until(`document.querySelectorAll(".reply").length === 1`)
	b.say(refundFive)
	b.sees(".tool", "Held")
	b.sees(".wait", "client.refund is held")
	b.sees(".row", "In doubt")
	b.look("held")
	b.write(".doubt input[name=result]", "Refund R-77.")
	b.click(".not-happened")
	b.sees(".doubt .error", "has no result")
	b.click(".happened")
	b.sees(".verdict", "It happened, says "+f.owner.name)
	b.sees(".reply", "Refund R-77.")
	b.sees(".tool", "Not run")
	b.look("settled")

	b.say(refundFive)
	b.click(`.tabs a[href="#/approvals"]`)
	b.sees(".row", "refund")
	b.click("a.row")
	b.sees(".doubt", "Did client.refund happen?")
	b.look("doubt")
	b.click(".not-happened")
	b.sees(".verdict", "It did not happen")
	b.sees(".rows", "All clear")
}
