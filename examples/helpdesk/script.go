package main

import (
	"context"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
)

// script stands in for a model. It asks to refund order A7, and then repeats the call's result.
func script(_ context.Context, request *agents.ModelRequest) agentstest.Reply {
	if last := request.Messages[len(request.Messages)-1]; last.Role == agents.RoleTool {
		return agentstest.Say("(scripted) " + agents.JoinText(last.Content))
	}
	return agentstest.CallTool("client.refund", `{"order_id":"A7"}`)
}
