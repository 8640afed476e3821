package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/models/mistral"
)

func chooseModel() (_ agents.Model, label string) {
	if strings.TrimSpace(os.Getenv(mistral.DefaultAPIKeyEnv)) != "" {
		return mistral.New("mistral-medium-latest", nil), "Mistral"
	}
	return agentstest.NewModel(script), "scripted model (set " + mistral.DefaultAPIKeyEnv + " to use Mistral)"
}

// script plays the buyer: it orders what it is asked for, and reports what the tool said.
func script(_ context.Context, request *agents.ModelRequest) agentstest.Reply {
	last := request.Messages[len(request.Messages)-1]
	text := agents.JoinText(last.Content)
	var goods Goods
	if _, err := fmt.Sscanf(text, "Obtain %d of %q.", &goods.Quantity, &goods.Item); err == nil {
		return agentstest.CallTool("client.restock", encode(goods))
	}
	return agentstest.Say(encode(Purchase{InStock: last.Role == agents.RoleTool && !last.IsError, Note: text}))
}

func encode[T any](value T) string {
	data, _ := json.Marshal(value) // the script's values always encode
	return string(data)
}
