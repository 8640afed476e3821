package agents_test

import (
	"context"
	"fmt"
	"log"
	"regexp"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
)

// A guardrail keeps a message from the model, and a hook hides part of a tool's result.
func ExampleHook() {
	noCards := agents.Hook{Name: "no_cards", PreAgentTurn: func(_ context.Context, message *agents.HookedMessage) (*agents.Verdict, error) {
		if regexp.MustCompile(`\d{16}`).MatchString(agents.JoinText(message.Content)) {
			return agents.Skip("Please leave out the card number."), nil
		}
		return nil, nil
	}}
	redact := agents.Hook{Name: "redact", PostToolCall: func(_ context.Context, result *agents.HookedResult) error {
		text := regexp.MustCompile(`\S+@\S+`).ReplaceAllString(agents.JoinText(result.Output.Content), "[address]")
		result.Output.Content = []agents.Block{agents.TextBlock(text)}
		return nil
	}}
	lookUp := agents.NewTool("look_up", "Look the order up.", func(context.Context, struct{}) (string, error) {
		return "Confirmed to buyer@example.com", nil
	}, nil)
	kit := agentstest.Start(&agents.Agent{
		Name: "helpdesk", Model: callAndRepeat("client.look_up", `{}`), Tools: []agents.Tool{lookUp},
		Guardrails: []agents.Hook{noCards}, Hooks: []agents.Hook{redact},
	}, nil)
	defer kit.Close()

	for _, text := range []string{"My card is 4111111111111111.", "Was my order confirmed?"} {
		record, err := kit.Client().Run(context.Background(), "helpdesk", agents.Text(text), nil)
		if err != nil {
			log.Panic(err)
		}
		fmt.Printf("%q %s\n", record.(*agents.Completed).StopReason, record.Info().Text)
	}
	// Output:
	// "skipped" Please leave out the card number.
	// "" Confirmed to [address]
}

// The model's first answer does not fit, so it is asked again.
func ExampleOutputAs() {
	type triage struct {
		Team     string `json:"team"`
		Priority int    `json:"priority" jsonschema:"1 is the most urgent"`
	}
	kit := agentstest.Start(&agents.Agent{
		Name: "triage",
		Model: agentstest.NewModel(func(_ context.Context, request *agents.ModelRequest) agentstest.Reply {
			if len(request.Messages) == 1 {
				return agentstest.Say(`{"team": "billing", "priority": "high"}`)
			}
			return agentstest.Say(`{"team": "billing", "priority": 1}`)
		}),
		OutputType: agents.OutputTypeOf[triage](),
		Hooks:      []agents.Hook{agents.ValidateOutput(nil)},
	}, nil)
	defer kit.Close()

	record, err := kit.Client().Run(context.Background(), "triage", agents.Text("I was charged twice."), nil)
	if err != nil {
		log.Panic(err)
	}
	output, err := agents.OutputAs[triage](record.(*agents.Completed))
	if err != nil {
		log.Panic(err)
	}
	fmt.Printf("%+v\n", output)
	// Output: {Team:billing Priority:1}
}
