package agents_test

import (
	"context"
	"fmt"
	"io"
	"log"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
)

type invoice struct {
	Number string `json:"number"`
}

// losePayment pays, and loses the bank's answer.
func losePayment(_ context.Context, in invoice) (string, error) {
	fmt.Println("Paying", in.Number)
	return "", io.ErrUnexpectedEOF
}

func ExampleHappened() {
	pay := agentstest.CallTool("client.pay", `{"number":"A7"}`)
	agent := &agents.Agent{
		Tools: []agents.Tool{agents.NewTool("pay", "Pay an invoice.", losePayment, nil)},
		Model: agentstest.NewModel(agentstest.Sequence(pay, pay, agentstest.Say("It is paid."))),
	}
	kit, ctx := agentstest.Start(agent, nil), context.Background()
	defer kit.Close()
	record, err := kit.Client().Run(ctx, agent.Name, agents.Text("Pay A7."), nil)
	if err != nil {
		log.Panic(err)
	}
	session := kit.Client().Session(record.Info().SessionID)

	for _, doubt := range record.Info().Doubts {
		fmt.Println(doubt.Title, string(doubt.Input))
		_, err = session.Answer(ctx, doubt.ID, agents.Happened("Payment P-77."), nil)
	}
	if err == nil {
		record, err = session.Turn(record.Info().TurnID).Result(ctx, nil)
	}
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(record.Info().Text)
	// Output:
	// Paying A7
	// Did client.pay happen? {"number":"A7"}
	// It is paid.
}

func ExampleReconcileWith() {
	statement := map[string]string{"A7": "Payment P-77."}
	pay := agents.NewTool("pay", "Pay an invoice.", losePayment, &agents.ToolOptions{
		BusinessKey: []string{"number"},
		Reconcile: agents.ReconcileWith(func(_ context.Context, in invoice) (string, bool, error) {
			receipt, found := statement[in.Number] // a real one asks the bank
			return receipt, found, nil
		}),
	})
	result, happened, err := pay.Spec().Reconcile(context.Background(), []byte(`{"number":"A7"}`))
	fmt.Println(agents.JoinText(result.Content), happened, err)
	// Output: Payment P-77. true <nil>
}
