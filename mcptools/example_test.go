package mcptools_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/mcptools"
)

func ExampleHTTP() {
	server := httptest.NewServer(shopServer())
	defer server.Close()

	shop := mcptools.HTTP("shop", server.URL, &mcptools.Options{DisabledTools: []string{"delete_*"}})
	defer shop.Close()

	// With shop among an agent's ToolSources, the runtime does the rest.
	tools, err := shop.Tools(context.Background())
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, tool := range tools {
		output, err := tool.Call(context.Background(), json.RawMessage(`{"id":"4711"}`))
		if err != nil {
			fmt.Println(err)
			return
		}
		fmt.Println(tool.Spec().ID, "says:", agents.JoinText(output.Content))
	}
	// Output: shop.get_order says: Order 4711 has shipped.
}

func shopServer() http.Handler {
	type order struct {
		ID string `json:"id"`
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "shop"}, nil)
	for name, state := range map[string]string{"get_order": "has shipped", "delete_order": "is deleted"} {
		mcp.AddTool(server, &mcp.Tool{Name: name}, func(_ context.Context, _ *mcp.CallToolRequest, in order) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "Order " + in.ID + " " + state + "."}}}, nil, nil
		})
	}
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
}
