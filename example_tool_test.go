package agents_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"sync/atomic"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/starter"
)

// callAndRepeat returns a scripted model that calls a tool, and then says what the tool said.
func callAndRepeat(toolID, arguments string) agents.Model {
	return agentstest.NewModel(func(_ context.Context, request *agents.ModelRequest) agentstest.Reply {
		if last := request.Messages[len(request.Messages)-1]; last.Role == agents.RoleTool {
			return agentstest.Say(agents.JoinText(last.Content))
		}
		return agentstest.CallTool(toolID, arguments)
	})
}

// The model calls a Go function, and reads its result.
func ExampleAgent_tools() {
	type order struct {
		ID string `json:"order_id"`
	}
	track := agents.NewTool("track", "Say where an order is.", func(_ context.Context, in order) (string, error) {
		return "Order " + in.ID + " is in transit.", nil
	}, &agents.ToolOptions{ReadOnly: true})
	kit := agentstest.Start(&agents.Agent{Name: "helpdesk", Model: callAndRepeat("client.track", `{"order_id":"A7"}`), Tools: []agents.Tool{track}}, nil)
	defer kit.Close()

	record, err := kit.Client().Run(context.Background(), "helpdesk", agents.Text("Where is order A7?"), nil)
	if err != nil {
		log.Panic(err)
	}
	completed := record.(*agents.Completed)
	fmt.Println(completed.ToolCalls[0].Name, string(completed.ToolCalls[0].Arguments))
	fmt.Println(completed.Text)
	// Output:
	// client.track {"order_id":"A7"}
	// Order A7 is in transit.
}

// Two approvers must agree. An edit voids the allows before it.
func ExampleApprovalTerms() {
	type payment struct {
		Euros int `json:"euros"`
	}
	pay := agents.NewTool("pay", "Pay the invoice.", func(_ context.Context, in payment) (string, error) {
		return fmt.Sprintf("Paid %d euros.", in.Euros), nil
	}, nil)
	kit := agentstest.Start(&agents.Agent{
		Name: "payer", Model: callAndRepeat("client.pay", `{"euros":900}`), Tools: []agents.Tool{pay},
		PermissionMode: agents.PermissionAsk,
		Approvals:      agents.ApprovalTerms{Approvers: []string{"treasurer", "controller"}, Quorum: 2},
	}, nil)
	defer kit.Close()

	ctx := context.Background()
	record, err := kit.Client().Run(ctx, "payer", agents.Text("Pay the invoice."), nil)
	if err != nil {
		log.Panic(err)
	}
	approval := record.(*agents.Blocked).Callbacks[0]
	turn := kit.Client().Session(approval.SessionID).Turn(approval.TurnID)
	for _, answer := range []agents.Answer{
		{By: "treasurer", Decision: agents.DecisionAllow},
		{By: "controller", Decision: agents.DecisionAllow, Arguments: json.RawMessage(`{"euros":750}`)},
		{By: "treasurer", Decision: agents.DecisionAllow, Revision: 1}, // having seen the edit
	} {
		result, err := turn.Answer(ctx, approval.ID, answer, nil)
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(answer.By, result.Status)
	}
	record, err = turn.Result(ctx, nil)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(record.Info().Text)
	// Output:
	// treasurer counted
	// controller counted
	// treasurer answered
	// [An approver changed this call's arguments to: {"euros":750}]
	// Paid 750 euros.
}

// The tool runs in the application that waits for the turn, and not on the worker.
func ExampleNewClientTool() {
	selection := agents.NewClientTool[struct{}, string]("selection", "Read the text that the user has selected.", nil)
	kit := agentstest.Start(&agents.Agent{Name: "editor", Model: callAndRepeat("client.selection", `{}`), Tools: []agents.Tool{selection}}, nil)
	defer kit.Close()

	ctx := context.Background()
	session, err := kit.Client().StartSession(ctx, "editor", nil)
	if err != nil {
		log.Panic(err)
	}
	record, err := session.Run(ctx, agents.Text("What have I selected?"), &starter.RunOptions{
		Handlers: starter.Handlers{agents.CallbackClientTool: func(_ context.Context, call agents.Callback) (agents.Answer, error) {
			fmt.Println("Running", call.Tool.ID)
			return agents.ToolResult("The second paragraph."), nil
		}},
	})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(record.Info().Text)
	// Output:
	// Running client.selection
	// The second paragraph.
}

// A tool asks for the user's authorization, and is called again once it has it.
func ExampleSignInError() {
	var connected atomic.Bool // stands for the application's store of credentials
	agenda := agents.NewTool("agenda", "Read today's agenda.", func(context.Context, struct{}) (string, error) {
		if !connected.Load() {
			return "", &agents.SignInError{Sources: []agents.SignInSource{{ID: "calendar", Name: "Calendar", Mode: agents.SignInConnect}}}
		}
		return "One meeting, at ten.", nil
	}, nil)
	kit := agentstest.Start(&agents.Agent{Name: "planner", Model: callAndRepeat("client.agenda", `{}`), Tools: []agents.Tool{agenda}}, nil)
	defer kit.Close()

	ctx := context.Background()
	session, err := kit.Client().StartSession(ctx, "planner", nil)
	if err != nil {
		log.Panic(err)
	}
	record, err := session.Run(ctx, agents.Text("What is on today?"), &starter.RunOptions{
		Handlers: starter.Handlers{agents.CallbackSignIn: func(_ context.Context, signIn agents.Callback) (agents.Answer, error) {
			fmt.Println("Signing in to", signIn.Sources[0].Name)
			connected.Store(true)
			return agents.SignedIn([]string{signIn.Sources[0].ID}, nil), nil
		}},
	})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(record.Info().Text)
	// Output:
	// Signing in to Calendar
	// One meeting, at ten.
}
