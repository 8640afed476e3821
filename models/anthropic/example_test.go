package anthropic_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/models/anthropic"
)

// Text is handed over as it arrives, and the usage says how much came from the cache.
func ExampleNew() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `data: {"type":"message_start","message":{"usage":{"input_tokens":12,"cache_read_input_tokens":2000}}}`, "\n\n")
		fmt.Fprint(w, `data: {"type":"content_block_start","content_block":{"type":"text"}}`, "\n\n")
		fmt.Fprint(w, `data: {"type":"content_block_delta","delta":{"type":"text_delta","text":"It has shipped."}}`, "\n\n")
		fmt.Fprint(w, `data: {"type":"message_stop"}`, "\n\n")
	}))
	defer server.Close()

	// With nil options, it reaches Anthropic with the key in ANTHROPIC_API_KEY.
	model := anthropic.New("claude-sonnet-4-6", &anthropic.Options{BaseURL: server.URL, APIKey: "example"})
	reply, err := model.Complete(context.Background(), &agents.ModelRequest{
		Messages: []agents.ModelMessage{{Role: agents.RoleUser, Content: agents.Text("Where is order 7?").Content}},
	}, func(text string) { fmt.Println(text) })
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println(reply.Usage.Cached, "of", reply.Usage.Input, "input tokens were cached")
	// Output:
	// It has shipped.
	// 2000 of 2012 input tokens were cached
}
