package openai_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/models/openai"
)

// A reasoning effort also asks for a summary of the reasoning.
func ExampleNew() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `data: {"type":"response.reasoning_summary_text.delta","delta":"7 times 13 is 91."}`, "\n\n")
		fmt.Fprint(w, `data: {"type":"response.output_text.delta","delta":"No."}`, "\n\n")
		fmt.Fprint(w, `data: {"type":"response.completed","response":{}}`, "\n\n")
	}))
	defer server.Close()

	// With nil options, it reaches OpenAI with the key in OPENAI_API_KEY.
	model := openai.New("gpt-5", &openai.Options{BaseURL: server.URL, APIKey: "example"})
	reply, err := model.Complete(context.Background(), &agents.ModelRequest{
		ReasoningEffort: "low",
		Messages:        []agents.ModelMessage{{Role: agents.RoleUser, Content: agents.Text("Is 91 prime?").Content}},
	}, nil)
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println(reply.Reasoning)
	fmt.Println(reply.Text)
	// Output:
	// 7 times 13 is 91.
	// No.
}
