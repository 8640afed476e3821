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
	"github.com/perdure-run/agents/models/chat"
	"github.com/perdure-run/agents/tests/soak/check"
)

// newAgent has three tools: pay runs at most once and needs an approval, mail
// runs at most once, and put is idempotent.
func newAgent(modelURL string, book ledger) *agents.Agent {
	return &agents.Agent{
		Model:        chat.New("scripted", &chat.Options{BaseURL: modelURL}),
		ContextTurns: 3,
		Tools: []agents.Tool{
			newTool("pay", book, check.Effect{AtMostOnce: true, NeedsApproval: true}),
			newTool("mail", book, check.Effect{AtMostOnce: true}),
			newTool("put", book, check.Effect{}),
		},
		Permissions: &agents.PermissionPolicy{
			Rules:   []agents.PermissionRule{{Tools: []string{"client.pay"}, Decision: agents.DecisionAsk}},
			Default: agents.DecisionAllow,
		},
	}
}

type toolArguments struct {
	// Millis keeps the tool running for long enough that kills and interrupts hit it.
	Millis int `json:"millis"`
}

func newTool(name string, book ledger, declared check.Effect) agents.Tool {
	return agents.NewTool(name, "", func(ctx context.Context, in toolArguments) (string, error) {
		call, effect := agents.CallFrom(ctx), declared
		effect.SessionID, effect.ToolCallID = call.SessionID, call.ToolCallID
		if err := book.add(effect); err != nil {
			return "", err
		}
		return "done", sleep(ctx, time.Duration(in.Millis)*time.Millisecond)
	}, &agents.ToolOptions{Idempotent: !declared.AtMostOnce})
}

// script follows the plan in the last user message, which reads "NAME: STEP STEP…".
// A step is "hang", a reply that never ends, or tools to call at once, as in
// "pay+put". After the last step the model quotes the message. It keeps no
// state, so a repeated request gets the same reply.
func script(_ context.Context, req *agents.ModelRequest) agentstest.Reply {
	var message string
	done := 0
	for _, m := range slices.Backward(req.Messages) {
		if m.Role == agents.RoleUser {
			message = agents.JoinText(m.Content)
			break
		} else if m.Role == agents.RoleAssistant {
			done++
		}
	}
	_, plan, _ := strings.Cut(message, ":")
	steps := strings.Fields(plan)

	reply := agentstest.Reply{Delay: 20 * time.Millisecond}
	switch {
	case done >= len(steps):
		reply.Chunks = []string{"I ", "have ", "read ", message}
	case steps[done] == "hang":
		reply.Chunks, reply.Wait = []string{"Let ", "me ", "think"}, make(chan struct{})
	default:
		if done == 0 {
			reply.Chunks = []string{"On ", "it."}
		}
		for name := range strings.SplitSeq(steps[done], "+") {
			millis := crc32.ChecksumIEEE(fmt.Append(nil, message, done, name)) % 300
			reply.ToolCalls = append(reply.ToolCalls, agents.ModelToolCall{
				ToolID: "client." + name, Arguments: json.RawMessage(fmt.Sprintf(`{"millis":%d}`, millis)),
			})
		}
	}
	return reply
}
