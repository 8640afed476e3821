package mcptools_test

import (
	"context"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/mcptools"
	"github.com/perdure-run/agents/signals"
)

// A worker connects to each server, or starts it, when a turn first needs its tools.
func Example() {
	agent := &agents.Agent{Name: "helpdesk"}
	agent.ToolSources = []agents.ToolSource{
		mcptools.HTTP("shop", "https://shop.example/mcp", &mcptools.Options{AuthEnv: "SHOP_TOKEN"}),
		mcptools.Command("files", []string{"mcp-server-filesystem", "./docs"}, nil),
	}
}

// Each user signs in to the server for themselves.
func ExampleOptions_auth() {
	agent := &agents.Agent{Name: "helpdesk"}
	tokenOf := func(string) (token string, ok bool) { return "", false } // the application's store, by session

	shop := mcptools.HTTP("shop", "https://shop.example/mcp", &mcptools.Options{
		Reconnect: true,
		Auth: func(ctx context.Context) (string, error) {
			if token, ok := tokenOf(signals.RootOf(agents.CallFrom(ctx).SessionID)); ok {
				return token, nil
			}
			return "", &agents.SignInError{Sources: []agents.SignInSource{{ID: "shop", Name: "The shop"}}}
		},
	})
	agent.ToolSources = append(agent.ToolSources, shop)
}
