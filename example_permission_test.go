package agents_test

import (
	"fmt"

	"github.com/perdure-run/agents"
)

// A lead allows a refund above 100 euros, and two directors one above 100,000.
func ExamplePermissionPolicy_Explain() {
	refund := []string{"shop.refund"}
	policy := &agents.PermissionPolicy{
		Default: agents.DecisionDeny,
		Rules: []agents.PermissionRule{
			{Tools: refund, When: []agents.ArgumentPattern{{Argument: "euros", Max: "100"}}, Decision: agents.DecisionAllow},
			{
				Tools: refund, When: []agents.ArgumentPattern{{Argument: "euros", Max: "100000"}},
				Decision: agents.DecisionAsk, Approvals: &agents.ApprovalTerms{Approvers: []string{"lead"}},
			},
			{Tools: refund, Decision: agents.DecisionAsk, Approvals: &agents.ApprovalTerms{Approvers: []string{"director-1", "director-2"}, Quorum: 2}},
		},
	}
	ruling := policy.Explain("shop.refund", []byte(`{"euros": 5e3}`))
	fmt.Println(ruling.Reason, ruling.Terms[0].Approvers)
	// Output: rule 2: its decision is ask [lead]
}
