package soak_test

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// script follows the plan in the last user message, which reads "NAME: STEP STEP…".
// A step is "hang", a reply that never ends; or tools to call at once, as in
// "pay+put"; or "sub>" and a step for a subagent. After the last step the model
// quotes the message. It keeps no state, so a repeated request gets the same reply.
func script(_ context.Context, req *agents.ModelRequest) agentstest.Reply {
	reply := agentstest.Reply{Delay: 20 * time.Millisecond}
	message, done := placeInPlan(req.Messages)
	name, plan, _ := strings.Cut(message, ":")
	steps := strings.Fields(plan)
	call := func(toolID string, in toolArguments) {
		in.Message, in.Step, in.Millis = message, done, int(crc32.ChecksumIEEE(fmt.Append(nil, message, done, toolID))%300)
		arguments, _ := json.Marshal(in) // strings and numbers always encode
		reply.ToolCalls = append(reply.ToolCalls, agents.ModelToolCall{ToolID: toolID, Arguments: arguments})
	}

	switch {
	case rig.WantsSummary(req):
		reply.Text = "<summary>Plans were followed.</summary>"
	case done >= len(steps):
		reply.Chunks = []string{"I ", "have ", "read ", message}
	case steps[done] == "hang":
		reply.Chunks, reply.Wait = []string{"Let ", "me ", "think"}, make(chan struct{})
	case strings.HasPrefix(steps[done], "sub>"):
		call(agents.SpawnTool, toolArguments{Agent: "clerk", Task: fmt.Sprintf("%s/%d: %s", name, done, strings.TrimPrefix(steps[done], "sub>"))})
	default:
		if done == 0 {
			reply.Chunks = []string{"On ", "it."}
		}
		for tool := range strings.SplitSeq(steps[done], "+") {
			if tool == "wire" {
				call("bank.wire", toolArguments{})
			} else {
				call("client."+tool, toolArguments{})
			}
		}
	}
	return reply
}

// placeInPlan reads the latest call if that is newer than the message, which a compaction may have replaced.
func placeInPlan(messages []agents.ModelMessage) (message string, done int) {
	for _, m := range slices.Backward(messages) {
		var in toolArguments
		if text := agents.JoinText(m.Content); m.Role == agents.RoleUser && strings.HasPrefix(text, sessionPrefix) {
			return text, 0
		} else if len(m.ToolCalls) > 0 && json.Unmarshal(m.ToolCalls[0].Arguments, &in) == nil {
			return in.Message, in.Step + 1
		}
	}
	return "", 0
}
