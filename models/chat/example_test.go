package chat_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/models/chat"
)

// A failure says whether to try again, and when. The runtime does so for an agent.
func ExampleNew() {
	server := agentstest.NewServer(agentstest.Sequence(agentstest.Reply{Status: http.StatusTooManyRequests, RetryAfter: 7 * time.Second}))
	defer server.Close()

	// For a local Ollama, the base URL is http://localhost:11434/v1.
	model := chat.New("qwen3:8b", &chat.Options{BaseURL: server.URL()})
	question := agents.ModelMessage{Role: agents.RoleUser, Content: agents.Text("Hello").Content}
	_, err := model.Complete(context.Background(), &agents.ModelRequest{Messages: []agents.ModelMessage{question}}, nil)
	if failure, ok := errors.AsType[*agents.ModelError](err); ok {
		fmt.Println(failure.Code, failure.Retryable, failure.RetryAfter)
	}
	// Output: completion_rate_limited true 7s
}
