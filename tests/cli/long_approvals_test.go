package cli_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/starter"
)

const (
	firstApproval = "approval-1-1-1"
	asked         = `{"amount":900,"to":"Paper mill"}`
	edited        = `{"amount":90,"to":"Paper mill"}`
)

func twoOfThree(a *agents.Agent) {
	a.Approvals = agents.ApprovalTerms{Timeout: 72 * time.Hour, Approvers: []string{"treasurer", "auditor", "director"}, Quorum: 2}
}

func audited(t *testing.T, id string) []starter.AuditedApproval {
	t.Helper()
	return objects[starter.AuditedApproval](perdure(t, "audit", id, "--json").exits(0))
}

// steps tells each step of an approval as its type, who took it and why.
func steps(t *testing.T, approval starter.AuditedApproval) (all []string) {
	for _, step := range approval.Steps {
		var by, why string
		switch {
		case step.Answer != nil:
			by, why = step.Answer.By, step.Answer.Reason
		case step.Extension != nil:
			by, why = step.Extension.By, step.Extension.Reason
		case step.Refusal != nil:
			by, why = step.Refusal.By, step.Refusal.Fault
		}
		if step.Refusal == nil {
			require.WithinRange(t, step.At, approval.Callback.OpenedAt, time.Now())
		}
		all = append(all, strings.TrimSpace(string(step.Change)+" "+by+" "+why))
	}
	return all
}

// Rules: L2, L4, L5, L6, L7.
func TestAQuorumWithAnEditAndItsAudit(t *testing.T) {
	t.Parallel()
	clerk, id := hostClerk(t, twoOfThree), newID()
	blocked := perdure(t, "run", clerk.name, "Pay the mill.", "--session", id).exits(3).out
	for _, fact := range []string{"by " + clerk.name, "in 2d23h", "treasurer, auditor, director", "0 of 2"} {
		require.Contains(t, blocked, fact)
	}
	eventually(t, id, "approvals", "--agent", clerk.name, "--approver", "Auditor")
	perdure(t, "approvals", "--agent", clerk.name, "--approver", "intern").exits(0).prints("")

	perdure(t, "approve", id, firstApproval).exits(1).says("not an approver", systemUser(t), "--by")
	require.Contains(t, perdure(t, "approve", id, firstApproval, "--by", "treasurer", "--reason", "due").exits(0).out, "has not run")
	require.Regexp(t, `1 of 2\n +treasurer, .*: due\n`, perdure(t, "result", id).exits(3).out)
	perdure(t, "extend", id, firstApproval, "--by", "auditor", "--for", "1d").exits(1).says("can only be moved later")
	perdure(t, "extend", id, firstApproval, "--by", "auditor", "--for", "10d", "--reason", "holiday").exits(0).prints(firstApproval + " extended\n")

	saved := "\ufeff{\r\n  \"to\": \"Paper mill\",\r\n  \"amount\": 90\r\n}\r\n"
	require.Contains(t, invocation{stdin: strings.NewReader(saved)}.run(t, "approve", id, firstApproval, "--by", "auditor", "--arguments", "-", "--json").exits(0).out, `"type":"counted"`)
	// The treasurer has not seen the edit, and the command must not suppose so.
	perdure(t, "approve", id, firstApproval, "--by", "treasurer").exits(1).says("revision 1", "perdure approvals")
	require.Empty(t, clerk.payments())
	listed := perdure(t, "approvals", "--agent", clerk.name).exits(0).out
	require.Regexp(t, `(?s)in 9d23h.*1 of 2\n +auditor, .*Revision: +1.*"amount": 90,`, listed)
	paste(t, strings.Replace(listed, "--revision 1", "--revision 1 --by director", 1), "approve").exits(0).prints(firstApproval + " approved by director\n")
	perdure(t, "result", id).exits(0)
	require.Equal(t, []payment{{"Paper mill", 90}}, clerk.payments())
	perdure(t, "extend", id, firstApproval, "--until", "2040-01-31 17:00").exits(1).says("already approved by director")
	require.Regexp(t, `(?s)approved by treasurer: due \(1 of 2 allows\).*extended to .* by auditor: holiday.*approved by auditor with the arguments`, perdure(t, "events", id).exits(0).out)

	approvals := audited(t, id)
	require.Len(t, approvals, 1)
	approval := approvals[0]
	require.Equal(t, []string{
		"refused " + systemUser(t) + " not_approver", "allowed treasurer due", "refused auditor invalid", "extended auditor holiday",
		"edited auditor", "refused treasurer invalid", "allowed director",
	}, steps(t, approval))
	require.JSONEq(t, asked, string(approval.Callback.Input))
	require.JSONEq(t, edited, string(approval.Steps[4].Answer.Arguments))
	require.JSONEq(t, edited, string(approval.ArgumentsRun))
	require.Equal(t, agents.ResolutionAnswered, approval.Resolution)
	require.Equal(t, agents.OutcomeRan, approval.Outcome)
	text := perdure(t, "audit", id).exits(0).out
	t.Logf("%s\n%s", listed, text)
	require.Regexp(t, `(?s)Shown: +`+asked+`.*needs 2 of.*approved by director\n +Run with: +`+edited+`\n +Outcome: +ran\n$`, text)
}

// Rules: L1.
func TestTheAuditOfAnApprovalThatExpires(t *testing.T) {
	t.Parallel()
	clerk, id := hostClerk(t, func(a *agents.Agent) { a.Approvals.Timeout = time.Millisecond }), newID()
	perdure(t, "run", clerk.name, "Hello.", "--session", id).exits(0)
	perdure(t, "audit", id).exits(0).prints("").says("no approval")
	perdure(t, "send", id, "Pay the mill.").exits(0)
	eventually(t, "Outcome:   not_run", "audit", id)

	approval := audited(t, id)[0]
	require.Equal(t, agents.ResolutionExpired, approval.Resolution)
	require.False(t, approval.ResolvedAt.Before(approval.Callback.Deadline))
	require.Empty(t, approval.ArgumentsRun)
	perdure(t, "approve", id, approval.Callback.ID).exits(1).says("already expired")
	perdure(t, "audit", newID()).exits(1).says("not found")
}

// Rules: L2.
func TestTheAuditOfAnApprovalThatEscalates(t *testing.T) {
	t.Parallel()
	clerk, id := hostClerk(t, func(a *agents.Agent) {
		a.Approvals = agents.ApprovalTerms{
			Reminders: []time.Duration{time.Millisecond}, Approvers: []string{"treasurer"},
			Escalations: []agents.Escalation{{After: 2 * time.Millisecond, To: []string{"director"}}},
		}
	}), newID()
	perdure(t, "run", clerk.name, "Pay the mill.", "--session", id).exits(3)
	require.Contains(t, eventually(t, "the approvers are now treasurer, director", "audit", id).out, "the approval is open")
	perdure(t, "cancel", id).exits(0)

	approval := audited(t, id)[0]
	require.Equal(t, []string{"reminded", "escalated"}, steps(t, approval))
	require.Equal(t, agents.ResolutionClosed, approval.Resolution)
	require.Equal(t, agents.OutcomeNotRun, approval.Outcome)
}

// delegating has the clerk pass each message down through two subagents.
func delegating(a *agents.Agent) {
	spawning := func(name string) agents.Model {
		return agentstest.NewModel(func(_ context.Context, req *agents.ModelRequest) agentstest.Reply {
			last := req.Messages[len(req.Messages)-1]
			if last.Role != agents.RoleUser {
				return agentstest.Say(agents.JoinText(last.Content))
			}
			arguments, _ := json.Marshal(map[string]string{"agent": name, "task": agents.JoinText(last.Content)})
			return agentstest.CallTool(agents.SpawnTool, string(arguments))
		})
	}
	payer := &agents.Agent{Name: "payer", Description: "Pays.", Instructions: "Pay.", Model: a.Model}
	a.Subagents = []*agents.Agent{{Name: "office", Description: "Delegates.", Instructions: "Delegate.", Model: spawning("payer"), Subagents: []*agents.Agent{payer}}}
	a.Model = spawning("office")
}

// Rules: G8, L4.
func TestASubagentsApprovalsAreListedAndAudited(t *testing.T) {
	t.Parallel()
	clerk, id := hostClerk(t, delegating), newID()
	blocked := perdure(t, "run", clerk.name, "Pay the mill.", "--session", id).exits(3).out
	require.Contains(t, blocked, "by the subagent payer")
	require.Equal(t, 1, strings.Count(eventually(t, id, "approvals", "--agent", clerk.name).out, "Arguments:"))
	require.Contains(t, paste(t, paste(t, blocked, "approve").exits(0).log, "result").exits(0).out, "paid Paper mill")
	paste(t, blocked, "deny").exits(1).says("no subagent", "perdure audit")

	callback := perdure(t, "run", clerk.name, "Pay the mill.", "--session", id, "--json").exits(3).record().(*agents.Blocked).Callbacks[0]
	perdure(t, "approve", id, callback.ID, "--by", "treasurer", "--arguments", `{"amount":"all"}`).exits(1).says("Nothing changed")
	perdure(t, "deny", id, callback.ID, "--by", "auditor", "--reason", "twice").exits(0)
	perdure(t, "result", id).exits(0)

	approvals := audited(t, id)
	require.Len(t, approvals, 2)
	require.Equal(t, "payer", approvals[0].Callback.Agent)
	require.JSONEq(t, asked, string(approvals[0].ArgumentsRun))
	require.Equal(t, []string{"refused treasurer invalid", "denied auditor twice"}, steps(t, approvals[1]))
	require.Equal(t, []agents.Outcome{"ran", "not_run"}, []agents.Outcome{approvals[0].Outcome, approvals[1].Outcome})
}

// Rules: L5, L6.
func TestChatEditsAndWaitsForTheQuorum(t *testing.T) {
	t.Parallel()
	clerk, id, term := hostClerk(t, twoOfThree), newID(), newTerminal(t, 100, 40)
	term.enter("perdure chat " + clerk.name + " --by treasurer --session " + id)
	term.shows(idle)
	term.enter("Pay the mill.")
	term.shows("0 of 2", asking)
	term.write("/approve")
	term.shows("› /approve")
	perdure(t, "approve", id, firstApproval, "--by", "auditor", "--arguments", `{"amount":9000,"to":"Paper mill"}`).exits(0)
	term.shows("approved by auditor", "Revision:  1", `"amount": 9000`, asking)
	term.press("Enter")
	term.shows("You began that before")

	term.enter("/edit")
	term.shows("› /approve {", `"amount": 9000`, "Enter approves them")
	for _, key := range []string{"Up", "Up", "End", "Left", "BSpace", "BSpace", "Enter"} {
		term.press(key)
	}
	term.shows("Revision:  2", `"amount": 90,`, "Waiting for other approvers: 1 of 2")
	require.Empty(t, clerk.payments())
	perdure(t, "approve", id, firstApproval, "--by", "director", "--revision", "2").exits(0)
	term.shows("approved by director", "✓ client.pay "+edited, idle)
	require.Equal(t, []payment{{"Paper mill", 90}}, clerk.payments())
}

func TestBadAnswersAreWrongUsage(t *testing.T) {
	t.Parallel()
	for phrase, args := range map[string][]string{
		"must be a JSON object": {"approve", "--arguments", "[1]"},
		"is not JSON":           {"approve", "--arguments", `{"a":1`},
		"it is empty":           {"deny", "--by", " "},
		"one of --until and":    {"extend"},
		"a date with a time":    {"extend", "--until", "2040-01-31"},
	} {
		perdure(t, append(args, "s", "c")...).exits(2).says(phrase)
	}
}
