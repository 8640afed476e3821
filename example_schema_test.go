package agents_test

import (
	"context"
	"fmt"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"github.com/perdure-run/agents"
)

func ExampleNewTool_bounds() {
	type refund struct {
		Order  uuid.UUID       `json:"order"`
		Amount decimal.Decimal `json:"amount" jsonschema:"minimum=0.01; maximum=500; multipleOf=0.01; in euros"`
		Reason string          `json:"reason" jsonschema:"enum=broken|late|wrong item"`
	}
	tool := agents.NewTool("refund", "Refund an order.", func(context.Context, refund) (string, error) { return "done", nil }, nil)
	fmt.Println(string(tool.Spec().InputSchema))
	// Output:
	// {"type":"object","properties":{"order":{"type":"string","format":"uuid"},"amount":{"type":"number","description":"in euros","maximum":500,"minimum":0.01,"multipleOf":0.01},"reason":{"type":"string","enum":["broken","late","wrong item"]}},"required":["order","amount","reason"],"additionalProperties":false}
}
