package agents_test

import (
	"fmt"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/models/anthropic"
	"github.com/perdure-run/agents/models/chat"
)

// A hosted model, and a local one for when that is unavailable. Neither is contacted before a turn needs it.
func ExampleModel() {
	hosted := anthropic.New("claude-sonnet-4-6", nil)
	ollama := chat.New("qwen3:8b", &chat.Options{BaseURL: "http://localhost:11434/v1"})
	agent := &agents.Agent{Name: "helpdesk", Model: hosted, Fallbacks: []agents.Model{ollama}}
	fmt.Println(agent.Validate())
	// Output: <nil>
}
