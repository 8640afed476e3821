// This program reviews a payment, and opens a case once that is approved.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/connect"
)

type alert struct {
	ID string `json:"alert_id" jsonschema:"the id of the alert"`
}

func openCase(_ context.Context, in alert) (string, error) {
	fmt.Println("Opening a case for alert", in.ID)
	return "CASE-" + in.ID, nil
}

var reviewer = &agents.Agent{
	Name:           "reviewer",
	Instructions:   "You review flagged payments. Open a case for one that looks suspect.",
	Tools:          []agents.Tool{agents.NewTool("open_case", "Open a case.", openCase, nil)},
	PermissionMode: agents.PermissionAsk,
	// A scripted model needs no key. For a real one: mistral.New("mistral-medium-latest", nil)
	Model: agentstest.NewModel(agentstest.Sequence(
		agentstest.CallTool("client.open_case", `{"alert_id":"4711"}`),
		agentstest.Say("The review is done (scripted)."),
	)),
}

func main() {
	ctx := context.Background()
	runtime, err := connect.Open(ctx, nil, reviewer) // a client, and a worker for the agent
	check(err)
	defer runtime.Close()

	session, err := runtime.Client().StartSession(ctx, reviewer.Name, nil)
	check(err)
	record, err := session.Run(ctx, agents.Text("Review alert 4711: 9,800 EUR to a new beneficiary."), nil)
	check(err)

	if blocked, ok := record.(*agents.Blocked); ok {
		// Any process could answer, now or next week: it takes only the ids.
		approval := blocked.Callbacks[0]
		fmt.Println(approval.Title, string(approval.Input))
		_, err = session.Answer(ctx, approval.ID, agents.Allow(), nil)
		check(err)
		record, err = session.Turn(blocked.TurnID).Result(ctx, nil)
		check(err)
	}
	if failed, ok := record.(*agents.Failed); ok {
		log.Panic(failed.Error.Message)
	}
	fmt.Println(record.Info().Text)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
