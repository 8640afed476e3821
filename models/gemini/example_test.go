package gemini_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/models/gemini"
)

// A call comes back under the id of its tool, whatever that is called on the wire.
func ExampleNew() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `data: {"candidates":[{"content":{"parts":[{"functionCall":{"name":"shop__find","args":{"order":7}}}]},"finishReason":"STOP"}]}`, "\n\n")
	}))
	defer server.Close()

	// With nil options, it reaches Google with the key in GEMINI_API_KEY.
	model := gemini.New("gemini-2.5-flash", &gemini.Options{BaseURL: server.URL, APIKey: "example"})
	reply, err := model.Complete(context.Background(), &agents.ModelRequest{
		Tools:    []agents.ModelTool{{ID: "shop.find", Description: "Find an order."}},
		Messages: []agents.ModelMessage{{Role: agents.RoleUser, Content: agents.Text("Where is order 7?").Content}},
	}, nil)
	if err != nil {
		log.Print(err)
		return
	}
	for _, call := range reply.ToolCalls {
		fmt.Println(call.ToolID, string(call.Arguments))
	}
	// Output:
	// shop.find {"order":7}
}
