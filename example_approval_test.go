package agents_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
)

// The director may answer only once the approval has escalated, and one denial decides.
func ExampleEscalation() {
	pay := agents.NewTool("pay", "Pay the invoice.", func(context.Context, struct{}) (string, error) { return "Paid.", nil }, nil)
	agent := &agents.Agent{Name: "payer", Model: callAndRepeat("client.pay", `{}`), Tools: []agents.Tool{pay}, PermissionMode: agents.PermissionAsk}
	agent.Approvals = agents.ApprovalTerms{
		Timeout:     7 * 24 * time.Hour,
		Reminders:   []time.Duration{2 * 24 * time.Hour},
		Escalations: []agents.Escalation{{After: 5 * 24 * time.Hour, To: []string{"director"}}},
		Approvers:   []string{"treasurer", "controller", "auditor"},
		Quorum:      2,
	}
	kit := agentstest.Start(agent, nil)
	defer kit.Close()

	ctx := context.Background()
	record, err := kit.Client().Run(ctx, "payer", agents.Text("Pay the invoice."), nil)
	if err != nil {
		log.Panic(err)
	}
	callback := record.(*agents.Blocked).Callbacks[0]
	session := kit.Client().Session(callback.SessionID)
	kit.Skip(6 * 24 * time.Hour)

	answer := agents.Answer{Decision: agents.DecisionDeny, By: "director", Reason: "Over the limit."}
	result, err := session.Answer(ctx, callback.ID, answer, nil)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(result.Status, result.Answer.By, result.Answer.Decision)
	// Output: answered director deny
}
