package main

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/perdure-run/agents"
)

// A Report is the researcher's answer.
type Report struct {
	Summary  string    `json:"summary" jsonschema:"the answer, in a sentence or two"`
	Findings []Finding `json:"findings"`
}

// A Finding is one fact, and where it stands.
type Finding struct {
	Claim  string `json:"claim"`
	Source string `json:"source" jsonschema:"the id of the document, such as doc-1"`
}

func newResearcher(model agents.Model) *agents.Agent {
	// The reader takes its model and the guardrail from the researcher.
	reader := &agents.Agent{
		Name:         "reader",
		Description:  "Looks up one subject in the library.",
		Instructions: "Search the library for your subject. Report what it says, with the id of each document, and nothing else.",
		Tools:        []agents.Tool{agents.NewTool("search", "Find the documents that hold a word.", search, &agents.ToolOptions{ReadOnly: true})},
		Subagents:    []*agents.Agent{}, // nil would inherit the researcher's
	}
	return &agents.Agent{
		Name:          "researcher",
		Model:         model,
		Instructions:  "Split the question into subjects, and hand each to a reader, all at once. Answer only from what they report.",
		Subagents:     []*agents.Agent{reader},
		Guardrails:    []agents.Hook{{Name: "real_sources", PostModelCall: checkSources}},
		OutputType:    agents.OutputTypeOf[Report](),
		Hooks:         []agents.Hook{agents.ValidateOutput(nil)},
		MaxIterations: 8,
		TurnBudget:    100_000,
	}
}

var documentID = regexp.MustCompile(`doc-\d+`)

// checkSources sends back a reply that cites a document which does not exist.
func checkSources(_ context.Context, reply *agents.HookedReply) (*agents.Verdict, error) {
	for _, id := range documentID.FindAllString(reply.Text, -1) {
		if !slices.ContainsFunc(library, func(d document) bool { return d.ID == id }) {
			fmt.Println("Guardrail: there is no", id)
			return agents.Retry("The library has no " + id + ". Answer again, and cite only documents that were found."), nil
		}
	}
	return nil, nil
}
