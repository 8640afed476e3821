package agents_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/starter"
)

// A subagent works in a session of its own, and its answer is the call's result.
func ExampleAgent_subagents() {
	translator := &agents.Agent{
		Name: "translator", Description: "Translates into French.", Instructions: "Translate the task into French.",
		Model: agentstest.NewModel(agentstest.Sequence(agentstest.Say("Bonjour."))),
	}
	kit := agentstest.Start(&agents.Agent{
		Name: "editor", Model: callAndRepeat(agents.SpawnTool, `{"agent":"translator","task":"Good morning."}`), Subagents: []*agents.Agent{translator},
	}, nil)
	defer kit.Close()

	ctx := context.Background()
	record, err := kit.Client().Run(ctx, "editor", agents.Text("Greet our readers in Paris."), nil)
	if err != nil {
		log.Panic(err)
	}
	children, err := kit.Client().Session(record.Info().SessionID).Subagents(ctx)
	if err != nil {
		log.Panic(err)
	}
	child, err := children[0].Info(ctx)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(child.Agent, child.Termination.Kind)
	fmt.Println(record.Info().Text)
	// Output:
	// translator completed
	// Bonjour.
}

// Past the threshold the model reads a summary of the older messages. The history keeps them all.
func ExampleAgent_compaction() {
	model := agentstest.NewModel(func(_ context.Context, request *agents.ModelRequest) agentstest.Reply {
		if strings.Contains(request.Instructions, "<summary>") {
			return agentstest.Say("<summary>The user sent a long report.</summary>")
		}
		return agentstest.Say("Noted.")
	})
	kit := agentstest.Start(&agents.Agent{Name: "reader", Model: model, AutoCompactThreshold: 2000}, nil)
	defer kit.Close()

	ctx := context.Background()
	session, err := kit.Client().StartSession(ctx, "reader", nil)
	if err != nil {
		log.Panic(err)
	}
	for range 2 {
		if _, err := session.Run(ctx, agents.Text(strings.Repeat("Sales rose. ", 400)), nil); err != nil {
			log.Panic(err)
		}
	}
	for entry, err := range session.Entries(ctx, nil) {
		if err != nil {
			log.Panic(err)
		}
		switch e := entry.(type) {
		case *agents.MessageEntry:
			fmt.Printf("%s: %.11s\n", e.Role, e.Text)
		case *agents.CheckpointEntry:
			fmt.Printf("%s: %s\n", e.Kind, e.Summary)
		}
	}
	// Output:
	// user: Sales rose.
	// assistant: Noted.
	// user: Sales rose.
	// compaction: The user sent a long report.
	// assistant: Noted.
}

// A model that would search for ever is not called again once the budget is spent.
func ExampleAgent_budget() {
	search := agents.NewTool("search", "Search the archive.", func(context.Context, struct{}) (string, error) { return "Nothing.", nil }, nil)
	again := agentstest.CallTool("client.search", `{}`)
	again.Usage = agents.Usage{Input: 350, Output: 50}
	kit := agentstest.Start(&agents.Agent{
		Name: "searcher", Model: agentstest.NewModel(agentstest.Sequence(again)), Tools: []agents.Tool{search}, TurnBudget: 1000,
	}, nil)
	defer kit.Close()

	record, err := kit.Client().Run(context.Background(), "searcher", agents.Text("Find the contract."), nil)
	if err != nil {
		log.Panic(err)
	}
	completed := record.(*agents.Completed)
	fmt.Println(completed.StopReason, "after", len(completed.ToolCalls), "calls and", completed.Usage.Total(), "tokens")
	// Output: budget_limit after 3 calls and 1200 tokens
}

// Another model answers while the agent's own has an outage.
func ExampleAgent_fallbacks() {
	down := agentstest.NewModel(agentstest.Sequence(agentstest.Reply{Status: http.StatusServiceUnavailable}))
	spare := agentstest.NewModel(agentstest.Sequence(agentstest.Say("Hello from the spare model.")))
	kit := agentstest.Start(&agents.Agent{Name: "greeter", Model: down, Fallbacks: []agents.Model{spare}}, nil)
	defer kit.Close()

	ctx := context.Background()
	session, err := kit.Client().StartSession(ctx, "greeter", nil)
	if err != nil {
		log.Panic(err)
	}
	record, err := session.Run(ctx, agents.Text("Hello."), &starter.RunOptions{OnEvent: func(event agents.Event) error {
		if notice, ok := event.(*agents.Notice); ok {
			fmt.Println(notice.Level, notice.Details["code"])
		}
		return nil
	}})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(record.Info().Text)
	// Output:
	// warning completion_unavailable
	// Hello from the spare model.
}
