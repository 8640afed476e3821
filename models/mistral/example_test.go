package mistral_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/models/mistral"
)

// An output schema asks for the answer as JSON.
func ExampleNew() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"{\"prime\":false}"},"finish_reason":"stop"}]}`, "\n\n")
	}))
	defer server.Close()

	// With nil options, it reaches Mistral with the key in MISTRAL_API_KEY.
	model := mistral.New("mistral-medium-latest", &mistral.Options{BaseURL: server.URL, APIKey: "example"})
	reply, err := model.Complete(context.Background(), &agents.ModelRequest{
		OutputSchema: []byte(`{"type":"object","properties":{"prime":{"type":"boolean"}}}`),
		Messages:     []agents.ModelMessage{{Role: agents.RoleUser, Content: agents.Text("Is 91 prime?").Content}},
	}, nil)
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println(reply.Text)
	// Output:
	// {"prime":false}
}
