package cli_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
)

func TestAnOwnersRequestIsShownToOthersAndReassigned(t *testing.T) {
	t.Parallel()
	c, id := hostClerk(t, func(agent *agents.Agent) { agent.Approvals.Approvers = []string{"buyer", "treasurer"} }), newID()
	const approval = "approval-1-1-1"
	perdure(t, "run", c.name, "Pay the mill.", "--session", id, "--owner", "buyer", "--by", "buyer").exits(3)
	perdure(t, "approve", id, approval, "--by", "Buyer").exits(1).says("owner_may_answer")
	perdure(t, "send", id, "Stop, wrong payment", "--by", "buyer").exits(0)
	listed := eventually(t, "buyer wrote: Stop, wrong payment", "approvals", "--agent", c.name)
	require.Contains(t, listed.out, "  For:       buyer\n  Request:   Pay the mill.\n")

	perdure(t, "reassign", id, approval).exits(2).says("--to")
	perdure(t, "reassign", id, approval, "--to", "buyer").exits(1).says("other than the session's owner")
	perdure(t, "reassign", id, approval, "--to", "controller,auditor", "--by", "operator", "--reason", "On leave.").exits(0).prints(approval + " reassigned\n")
	perdure(t, "approve", id, approval, "--by", "treasurer").exits(1).says("controller, auditor")
	perdure(t, "deny", id, approval, "--by", "buyer").exits(0)
	require.Contains(t, perdure(t, "audit", id).exits(0).out, "reassigned to controller, auditor by operator")
	require.Equal(t, agents.OutcomeNotRun, perdure(t, "result", id, "--json").exits(0).record().Info().ToolCalls[0].Outcome)
}
