package agentstest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/perdure-run/agents"
)

// checkTranscript holds messages to what [agents.ModelRequest] promises.
func checkTranscript(messages []agents.ModelMessage) error {
	if len(messages) == 0 || messages[0].Role != agents.RoleUser {
		return errors.New("the conversation must begin with a user message")
	}
	t := transcript{seen: map[string]bool{}}
	for i, m := range messages {
		if err := t.add(m); err != nil {
			return fmt.Errorf("message %d: %w", i+1, err)
		}
	}
	if len(t.waiting) > 0 {
		return fmt.Errorf("tool call %q has no result", t.waiting[0])
	}
	if messages[len(messages)-1].Role == agents.RoleAssistant {
		return errors.New("the last message must be a user or tool message")
	}
	return nil
}

type transcript struct {
	seen map[string]bool
	// waiting holds the ids of the calls that have no result yet, in order.
	waiting []string
}

func (t *transcript) add(m agents.ModelMessage) error {
	switch {
	case m.Role == agents.RoleTool:
		return t.addResult(m.ToolCallID)
	case m.Role != agents.RoleUser && m.Role != agents.RoleAssistant:
		return fmt.Errorf("the role %q is not user, assistant or tool", m.Role)
	case len(t.waiting) > 0:
		return fmt.Errorf("tool call %q has no result", t.waiting[0])
	case len(m.ToolCalls) == 0 && !slices.ContainsFunc(m.Content, saysSomething):
		return fmt.Errorf("the %s message is empty", m.Role)
	}
	for _, call := range m.ToolCalls {
		switch {
		case call.ID == "":
			return errors.New("a tool call has no id")
		case t.seen[call.ID]:
			return fmt.Errorf("two tool calls have the id %q", call.ID)
		case !json.Valid(call.Arguments) || bytes.TrimSpace(call.Arguments)[0] != '{':
			return fmt.Errorf("the arguments of tool call %q are not a JSON object", call.ID)
		}
		t.seen[call.ID] = true
		t.waiting = append(t.waiting, call.ID)
	}
	return nil
}

func (t *transcript) addResult(id string) error {
	switch slices.Index(t.waiting, id) {
	case 0:
		t.waiting = t.waiting[1:]
		return nil
	case -1:
		return fmt.Errorf("the result for %q has no call that waits for it", id)
	}
	return fmt.Errorf("the result for %q comes before the result for %q", id, t.waiting[0])
}

func saysSomething(b agents.Block) bool {
	return b.Type != agents.BlockText || strings.TrimSpace(b.Text) != ""
}
