package agentstest_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
)

// An approval expires while nobody answers, and the answer that comes late changes nothing.
func ExampleKit_Skip() {
	refund := agents.NewTool("refund", "Refund the order.", func(context.Context, struct{}) (string, error) {
		fmt.Println("refunding")
		return "refunded", nil
	}, nil)
	agent := &agents.Agent{
		Name:           "helpdesk",
		Model:          agentstest.NewModel(agentstest.Sequence(agentstest.CallTool("client.refund", `{}`), agentstest.Say("Nobody approved the refund."))),
		Tools:          []agents.Tool{refund},
		PermissionMode: agents.PermissionAsk,
		Approvals:      agents.ApprovalTerms{Timeout: 72 * time.Hour},
	}
	kit := agentstest.Start(agent, nil) // in a test: agentstest.New(t, agent, nil)
	defer kit.Close()

	ctx := context.Background()
	record, err := kit.Client().Run(ctx, agent.Name, agents.Text("Refund my order."), nil)
	if err != nil {
		log.Panic(err)
	}
	approval := record.(*agents.Blocked).Callbacks[0]
	fmt.Println(approval.Title, "Time left:", approval.Deadline.Sub(kit.Now()))

	kit.Skip(7 * 24 * time.Hour)

	turn := kit.Client().Session(approval.SessionID).Turn(approval.TurnID)
	late, err := turn.Answer(ctx, approval.ID, agents.Allow(), nil)
	if err != nil {
		log.Panic(err)
	}
	if record, err = turn.Get(ctx); err != nil {
		log.Panic(err)
	}
	fmt.Println(late.Status, late.Resolution)
	fmt.Println(record.(*agents.Completed).Text)
	// Output:
	// Allow client.refund? Time left: 72h0m0s
	// already_settled expired
	// Nobody approved the refund.
}
