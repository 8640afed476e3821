package starter_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/starter"
)

// Each wait goes on from the record of the last, so no event is shown twice.
func ExampleTurn_Result() {
	kit := agentstest.Start(&agents.Agent{Name: "parrot", Model: agentstest.NewModel(parrot)}, nil)
	defer kit.Close()
	show := func(event agents.Event) error {
		if ended, ok := event.(*agents.TurnEnded); ok {
			fmt.Println(ended.TurnID, "ended")
		}
		return nil
	}

	ctx := context.Background()
	session, err := kit.Client().StartSession(ctx, "parrot", nil)
	if err != nil {
		log.Panic(err)
	}
	turn, err := session.StartTurn(ctx, agents.Text("Hello."), nil)
	if err != nil {
		log.Panic(err)
	}
	var record agents.Record
	for running := true; running; _, running = record.(*agents.Running) {
		record, err = turn.Result(ctx, &starter.ResultOptions{After: record, Timeout: new(30 * time.Second), OnEvent: show})
		if err != nil {
			log.Panic(err)
		}
	}
	fmt.Println(record.Info().Text)
	// Output:
	// turn-1 ended
	// Hello.
}
