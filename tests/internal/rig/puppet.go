package rig

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
)

// Puppet is a scripted model that does what the last message tells it:
//
//	call NAME ARGUMENTS; NAME ARGUMENTS   calls tools, by default of the client namespace
//	hang                                  says "half a", and never finishes
//
// It answers tool results with "saw: " and their text, and anything else with "echo: " and that.
func Puppet(_ context.Context, req *agents.ModelRequest) agentstest.Reply {
	last := len(req.Messages) - 1
	text := agents.JoinText(req.Messages[last].Content)
	if req.Messages[last].Role == agents.RoleTool {
		for i := last - 1; req.Messages[i].Role == agents.RoleTool; i-- {
			text = agents.JoinText(req.Messages[i].Content) + " | " + text
		}
		return agentstest.Say("saw: " + text)
	}
	if text == "hang" {
		return agentstest.Reply{Chunks: []string{"half", " a"}, Wait: make(chan struct{})}
	}
	calls, ok := strings.CutPrefix(text, "call ")
	if !ok {
		return agentstest.Reply{Text: "echo: " + text, Usage: agents.Usage{Input: 10, Output: 2}}
	}
	var reply agentstest.Reply
	for call := range strings.SplitSeq(calls, "; ") {
		name, arguments, _ := strings.Cut(call, " ")
		if !strings.Contains(name, ".") {
			name = "client." + name
		}
		reply.ToolCalls = append(reply.ToolCalls, agents.ModelToolCall{ToolID: name, Arguments: json.RawMessage(arguments)})
	}
	return reply
}

// Spawn returns the message that has Puppet hand each task to a subagent, in one reply.
func Spawn(subagent string, tasks ...string) string { return spawn(subagent, false, tasks) }

// InBackground is [Spawn] for an agent that has background tasks.
func InBackground(subagent string, tasks ...string) string { return spawn(subagent, true, tasks) }

func spawn(subagent string, background bool, tasks []string) string {
	var calls []string
	for _, task := range tasks {
		arguments, _ := json.Marshal(struct {
			Agent      string `json:"agent"`
			Task       string `json:"task"`
			Background bool   `json:"background,omitempty"`
		}{subagent, task, background}) // strings always encode
		calls = append(calls, agents.SpawnTool+" "+strings.ReplaceAll(string(arguments), ";", `\u003b`))
	}
	return "call " + strings.Join(calls, "; ")
}

// WantsSummary reports whether a request is a compaction's.
func WantsSummary(req *agents.ModelRequest) bool {
	return strings.Contains(req.Instructions, "<summary>")
}
