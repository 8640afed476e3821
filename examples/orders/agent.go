package main

import (
	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/worker"
)

const buyerName = "buyer"

// A Purchase is the buyer's answer.
type Purchase struct {
	InStock bool   `json:"in_stock" jsonschema:"whether all of the goods have arrived"`
	Note    string `json:"note" jsonschema:"what happened, in one sentence"`
}

func newBuyer(model agents.Model) *agents.Agent {
	return &agents.Agent{
		Name:          buyerName,
		Model:         model,
		Instructions:  "You obtain goods for an order. Call restock once, for the whole quantity, and report whether they arrived.",
		Tools:         []agents.Tool{worker.NewWorkflowTool("restock", "Order goods from the supplier, and wait for them.", Restock, nil)},
		OutputType:    agents.OutputTypeOf[Purchase](),
		Hooks:         []agents.Hook{agents.ValidateOutput(nil)},
		MaxIterations: 5,
	}
}
