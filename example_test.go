package agents_test

import (
	"context"
	"fmt"

	"github.com/perdure-run/agents"
)

func ExampleNewTool() {
	type order struct {
		ID string `json:"order_id" jsonschema:"the order to refund"`
	}
	refund := agents.NewTool("refund", "Refund one order.", func(ctx context.Context, in order) (string, error) {
		return "refunded " + in.ID + " under the key " + agents.CallFrom(ctx).Key(), nil
	}, nil)
	fmt.Println(refund.Spec().ID, string(refund.Spec().InputSchema))

	ctx := agents.WithCall(context.Background(), agents.Call{SessionID: "s1", ToolCallID: "call-1-1-1"})
	output, _ := refund.Call(ctx, []byte(`{"order_id": "A7"}`))
	fmt.Println(agents.JoinText(output.Content))
	// Output:
	// client.refund {"type":"object","properties":{"order_id":{"type":"string","description":"the order to refund"}},"required":["order_id"],"additionalProperties":false}
	// refunded A7 under the key s1/call-1-1-1
}

func ExamplePermissionPolicy() {
	policy := &agents.PermissionPolicy{
		Default: agents.DecisionDeny,
		Rules: []agents.PermissionRule{
			{Tools: []string{"client.get_*"}, Decision: agents.DecisionAllow},
			{Tools: []string{"client.pay"}, Allowlist: []agents.ArgumentPattern{{Argument: "euros", Pattern: `\d{1,2}`}}},
		},
	}
	fmt.Println(policy.Decide("client.pay", []byte(`{"euros": 40}`)))
	fmt.Println(policy.Decide("client.pay", []byte(`{"euros": 400}`)))
	fmt.Println(policy.Decide("client.close_account", []byte(`{}`)))
	// Output:
	// allow
	// ask
	// deny
}
