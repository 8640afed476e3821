package agentstest_test

import (
	"context"
	"fmt"
	"log"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
)

func ExampleReplay() {
	ctx := context.Background()
	kit := agentstest.Start(&agents.Agent{Model: agentstest.NewModel(agentstest.Sequence(agentstest.Say("Hello (scripted).")))}, nil)
	defer kit.Close()
	record, err := kit.Client().Run(ctx, agents.DefaultName, agents.Text("Hi."), nil)
	if err != nil {
		log.Panic(err)
	}
	session := kit.Client().Session(record.Info().SessionID)
	changed := &agents.Agent{Model: agentstest.NewModel(agentstest.Sequence(agentstest.Say("Good day (scripted).")))}

	recording, err := agentstest.Record(ctx, session)
	if err != nil {
		log.Panic(err)
	}
	for turn, err := range agentstest.Replay(ctx, changed, recording) {
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(turn.TurnID, "calls differ:", turn.CallsDiffer, "output differs:", turn.OutputDiffers)
	}
	// Output: turn-1 calls differ: false output differs: true
}
