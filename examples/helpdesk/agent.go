package main

import (
	"context"
	"fmt"
	"time"

	"github.com/perdure-run/agents"
)

type order struct {
	ID string `json:"order_id" jsonschema:"the order to refund"`
}

func refund(_ context.Context, in order) (string, error) {
	fmt.Printf("Refunding order %q.\n", in.ID) // a shop would call its payment service here
	return "Order " + in.ID + " is refunded.", nil
}

func helpdesk(model agents.Model) *agents.Agent {
	return &agents.Agent{
		Name:           "helpdesk",
		Model:          model,
		Instructions:   "You help a shop's customers. Refund an order that arrived broken.",
		Tools:          []agents.Tool{agents.NewTool("refund", "Refund one order.", refund, nil)},
		PermissionMode: agents.PermissionAsk,
		Approvals:      agents.ApprovalTerms{Timeout: 7 * 24 * time.Hour},
	}
}
