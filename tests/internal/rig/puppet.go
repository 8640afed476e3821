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
//	call NAME ARGUMENTS; NAME ARGUMENTS   calls tools of the client namespace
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
		reply.ToolCalls = append(reply.ToolCalls, agents.ModelToolCall{ToolID: "client." + name, Arguments: json.RawMessage(arguments)})
	}
	return reply
}
