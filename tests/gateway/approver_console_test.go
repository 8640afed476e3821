package gateway_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/starter"
)

func TestAnApproverSeesWhatTheySign(t *testing.T) {
	f := setUp(t, func(f *fixture) {
		f.agent.Approvals = agents.ApprovalTerms{Approvers: []string{f.treasurer.name, f.auditor.name}, Quorum: 2, Timeout: time.Hour, Editable: []string{"amount"}}
		f.script = agentstest.Sequence(agentstest.Reply{Text: "The parcel was lost, so I will refund it.", ToolCalls: []agents.ModelToolCall{
			{ToolID: "client.pay", Arguments: []byte(`{"amount":900,"to":"customer"}`)}, {ToolID: "client.pay", Arguments: []byte(`{"amount":7}`)},
		}}, agentstest.Say("Done."))
	})
	session := f.session("Order 7")
	asked := record[*agents.Blocked](f.owner.post(pathOf(session)+"/turns?wait=1m", object("text", "Please refund order 7."))).Callbacks
	b := f.browse()
	b.visit(linkTo(asked[0]))
	b.signIn(f.treasurer)
	for _, text := range []string{f.owner.name + " wrote", "Please refund order 7.", "The parcel was lost", "only staff see"} {
		b.sees(".approval", text)
	}
	b.sees(".heading", "Order 7")
	// Other tests' approvals may name nobody, and are then the treasurer's too.
	badgeCounts := func(own int) {
		b.until(fmt.Sprintf(`(due => due.filter(e => e.innerText.includes(%q)).length === %d && document.querySelector(".badge").innerText === String(due.length))(
			%s.filter(e => !e.innerText.includes("For others")))`, f.agent.Name, own, shown(".row")))
	}
	badgeCounts(2)
	f.owner.post(pathOf(session)+"/messages", object("text", "Stop, wrong payment")).is(200)
	b.sees(".since", "Stop, wrong payment")
	b.sees(".row", "New message")
	b.look("background")

	b.click(".edit")
	b.write(".arguments textarea", `{"amount": "ninety", "to": "customer"}`)
	b.click(".allow")
	b.sees(".approval .error", "amount: it must be a whole number, not text")
	b.write(".arguments textarea", `{"amount": 90, "to": "customer"}`)
	b.write("input[name=reason]", "A typo.")
	b.click(`[aria-label="Sign out"]`)
	b.signIn(f.treasurer)
	b.until(`document.querySelector("input[name=reason]")?.value === "A typo." && document.querySelector(".arguments textarea").value.includes("90,")`)
	b.click(".allow")
	b.sees(".edit-made", "Edited by "+f.treasurer.name)
	b.sees(".edit-made", "A typo.")
	b.sees(".edit-made", `"amount": 900`)
	b.until(`document.querySelector("input[name=reason]").value === ""`)
	b.misses(".error")
	badgeCounts(1)
	b.until(`document.querySelector(".onward a")?.hash === ` + encode(linkTo(asked[1])))
	b.look("edited")

	f.auditor.post(pathTo(asked[0])+"/answer", `{"decision":"allow","revision":1}`).is(200)
	b.sees(".verdict", "Allowed by "+f.treasurer.name+" and "+f.auditor.name)
	b.sees(".verdict", "The call ran.")
	b.look("settled")

	// Another tab signs in between two of this page's requests.
	b.click(".onward a")
	b.sees(".arguments", `"amount": 7`)
	evaluate[bool](b, `(() => {
		const signIn = new XMLHttpRequest();
		signIn.open("POST", "auth/sign-in", false);
		signIn.setRequestHeader("Authorization", "Bearer `+f.auditor.token+`");
		signIn.setRequestHeader("Content-Type", "application/json");
		signIn.send();
		return document.querySelector(".allow").click() ?? true;
	})()`)
	b.sees(".switched", f.auditor.name)
	b.sees(".who", f.auditor.name)
	b.look("switched")
	require.Empty(t, decode[starter.CallbackState](f.operator.get(pathTo(asked[1]))).Callback.Allows)
}

func TestTheConsoleShowsAQueuedAnswerReassignsAndWithdraws(t *testing.T) {
	f := setUp(t, forTreasurer, func(f *fixture) { f.waits.Pending = 2 * time.Second })
	f.client = f.patientClient()
	paid, withdrawn := f.block(f.session("A refund"), payFive), f.block(f.session("Another refund"), payFive)
	b := f.browse()
	b.visit(linkTo(withdrawn))
	b.signIn(f.operator)
	b.click(".reassign")
	b.write("dialog input", f.auditor.name)
	b.look("reassign")
	b.press("\r")
	b.sees(".votes", f.auditor.name)
	b.sees(".approval", "You are not among those who may answer")

	f.worker.Close()
	f.treasurer.post(pathTo(paid)+"/answer", `{"decision":"allow"}`).refused(504, "pending")
	b.goTo(linkTo(paid))
	b.sees(".queued", "An allow by "+f.treasurer.name+" is queued")
	b.click(".deny")
	b.sees(".approval .error", "behind an earlier answer")
	b.look("queued")
	f.connect(f.agent)
	b.sees(".verdict", "Allowed by "+f.treasurer.name)
	b.misses(".error, .queued")

	b.click(`[aria-label="Sign out"]`)
	b.signIn(f.owner)
	b.goTo("#/sessions/" + withdrawn.SessionID)
	b.sees(".approval", "someone else must allow it")
	b.misses(".allow")
	b.look("own-request")
	b.click(".deny")
	b.sees(".verdict", "Withdrawn by "+f.owner.name)
	b.sees(".verdict", "The call did not run.")
}
