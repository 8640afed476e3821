package soak_test

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// A provider is the scripted model, with its outages.
type provider struct {
	down atomic.Bool
	// met holds the steps "down" that have had their outage.
	met sync.Map
}

// script follows the plan in the last user message, which reads "NAME: STEP STEP…".
// A step is "hang", a reply that never ends; or tools to call at once, as in
// "pay+put"; or "sub>" and a step for a subagent. A tool with "!" loses its first answer, and
// one with "?" its first request. "down>" before a step makes its first request fail.
// "bg>" is "sub>" in the background. The words of builtinCall follow a tool that has the place in the plan.
//
// After the last step the model quotes the message. Like a real one, it repeats a call
// whose outcome is unknown, unless it has been told that the call happened.
func (p *provider) script(_ context.Context, req *agents.ModelRequest) agentstest.Reply {
	reply := agentstest.Reply{Delay: 20 * time.Millisecond}
	message, done := placeInPlan(req.Messages)
	name, plan, _ := strings.Cut(message, ":")
	var step string
	if steps := strings.Fields(plan); done < len(steps) {
		step = steps[done]
	}
	step, down := strings.CutPrefix(step, "down>")
	if down {
		_, met := p.met.LoadOrStore(fmt.Sprint(message, done), true)
		down = !met
	}
	call := func(toolID string, in toolArguments) {
		in.Millis = int(crc32.ChecksumIEEE(fmt.Append(nil, in.Message, in.Step, toolID)) % 300)
		arguments, _ := json.Marshal(in) // strings and numbers always encode
		reply.ToolCalls = append(reply.ToolCalls, agents.ModelToolCall{ToolID: toolID, Arguments: arguments})
	}

	switch uncertain := uncertainCalls(req.Messages); {
	case down || p.down.Load():
		reply.Status = http.StatusServiceUnavailable
	case rig.WantsSummary(req):
		places := placeLine.FindAllString(agents.JoinText(req.Messages[0].Content), -1)
		reply.Text = "<summary>Plans were followed.\n" + strings.Join(places[max(0, len(places)-1):], "") + "</summary>"
	case len(uncertain) > 0:
		for _, earlier := range uncertain {
			var in toolArguments
			_ = json.Unmarshal(earlier.Arguments, &in) // placeInPlan has read them
			call(earlier.ToolID, toolArguments{Message: in.Message, Step: in.Step})
		}
	case step == "":
		reply.Chunks = []string{"I ", "have ", "read ", message}
	case step == "hang":
		reply.Chunks, reply.Wait = []string{"Let ", "me ", "think"}, make(chan struct{})
	case strings.Contains(step, ">"):
		how, task, _ := strings.Cut(step, ">")
		call(agents.SpawnTool, toolArguments{Message: message, Step: done, Agent: "clerk", Task: fmt.Sprintf("%s/%d: %s", name, done, task), Background: how == "bg"})
	default:
		if done == 0 {
			reply.Chunks = []string{"On ", "it."}
		}
		for word := range strings.SplitSeq(step, "+") {
			if builtin, ok := builtinCall(word, name); ok {
				reply.ToolCalls = append(reply.ToolCalls, builtin)
				continue
			}
			tool := strings.TrimRight(word, "!?")
			id := "client." + tool
			if tool == "wire" {
				id = "bank.wire"
			}
			call(id, toolArguments{Message: message, Step: done, Lose: loss(word[len(tool):])})
		}
	}
	return reply
}

// builtinCall waits for events about the root's message, whose name has two parts.
func builtinCall(word, name string) (_ agents.ModelToolCall, ok bool) {
	about := fmt.Sprintf(`{"names": ["news"], "subject": %q, `, strings.Join(strings.Split(name, "/")[:2], "/"))
	call, ok := map[string][2]string{
		"sleep":  {"sleep", `{"seconds": 1.5}`},
		"ask":    {"ask_user", `{"question": "Which?"}`},
		"event":  {"wait_for_event", about + `"timeout_seconds": 200}`},
		"event?": {"wait_for_event", about + `"timeout_seconds": 1}`},
	}[word]
	return agents.ModelToolCall{ToolID: "agents." + call[0], Arguments: json.RawMessage(call[1])}, ok
}

// placeLine finds a message or a call in what is to be summarized. The summary keeps the last.
var placeLine = regexp.MustCompile(`(?m)^\[(?:user\] (` + sessionPrefix + `.*)|calls \S+\] (.*"step".*))$`)

// placeInPlan reads the latest call if that is newer than the message, which a compaction may have replaced.
func placeInPlan(messages []agents.ModelMessage) (message string, done int) {
	for _, m := range slices.Backward(messages) {
		text, arguments := agents.JoinText(m.Content), ""
		if summarized := placeLine.FindStringSubmatch(text); summarized != nil {
			text, arguments = summarized[1], summarized[2]
		} else if len(m.ToolCalls) > 0 {
			arguments = string(m.ToolCalls[0].Arguments)
		}
		var in toolArguments
		if m.Role == agents.RoleUser && strings.HasPrefix(text, sessionPrefix) {
			return text, 0
		} else if json.Unmarshal([]byte(arguments), &in) == nil {
			return in.Message, in.Step + 1
		}
	}
	return "", 0
}

// uncertainCalls returns those of the latest reply that may not have happened, as far as the model has been told.
func uncertainCalls(messages []agents.ModelMessage) (uncertain []agents.ModelToolCall) {
	results, findings := map[string]string{}, ""
	for _, m := range slices.Backward(messages) {
		switch text := agents.JoinText(m.Content); {
		case m.Role == agents.RoleTool:
			results[m.ToolCallID] = text
		case m.Role == agents.RoleUser && !strings.HasPrefix(text, sessionPrefix):
			findings += text
		default:
			for _, call := range m.ToolCalls {
				happened := strings.Contains(findings, fmt.Sprintf("%s with %s: it did happen", call.ToolID, call.Arguments))
				if call.ToolID != agents.SpawnTool && strings.HasPrefix(results[call.ID], "The outcome is unknown") && !happened {
					uncertain = append(uncertain, call)
				}
			}
			return uncertain
		}
	}
	return nil
}
