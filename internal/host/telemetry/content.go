package telemetry

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
)

// A collector drops a whole batch that is too large, so content is cut.
const (
	partBytes     = 8 * limits.KiB
	messagesBytes = 64 * limits.KiB
)

// A message and its parts follow the conventions' JSON schemas.
type message struct {
	Role         agents.Role `json:"role"`
	Parts        []part      `json:"parts"`
	FinishReason string      `json:"finish_reason,omitempty"`
}

type part struct {
	Type      string          `json:"type"`
	Content   string          `json:"content,omitempty"`
	MIMEType  string          `json:"mime_type,omitempty"`
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Response  *string         `json:"response,omitempty"`
}

func clip(text string) string { return limits.Clip(text, partBytes) }

func encode[T any](value T) string { return string(journal.Inline(value).JSON) }

func instructionsJSON(instructions string) string {
	if instructions == "" {
		return ""
	}
	return encode([]part{{Type: "text", Content: clip(instructions)}})
}

// inputJSON keeps the latest messages that fit, and always the last.
func inputJSON(all []agents.ModelMessage) string {
	var kept []message
	size := 0
	for _, m := range slices.Backward(all) {
		next := message{Role: m.Role, Parts: partsOf(m)}
		if size += journal.Size(next); size > messagesBytes && len(kept) > 0 {
			break
		}
		kept = append(kept, next)
	}
	slices.Reverse(kept)
	return encode(kept)
}

func outputJSON(reply *agents.ModelReply, finish string) string {
	said := agents.ModelMessage{Content: agents.Text(reply.Text).Content, Reasoning: reply.Reasoning, ToolCalls: reply.ToolCalls}
	return encode([]message{{Role: agents.RoleAssistant, Parts: partsOf(said), FinishReason: finish}})
}

// partsOf gives an attachment's type, and never its data.
func partsOf(m agents.ModelMessage) []part {
	if m.Role == agents.RoleTool {
		return []part{{Type: "tool_call_response", ID: m.ToolCallID, Response: new(clip(agents.JoinText(m.Content)))}}
	}
	parts := []part{}
	if m.Reasoning != "" {
		parts = append(parts, part{Type: "reasoning", Content: clip(m.Reasoning)})
	}
	for _, block := range m.Content {
		if block.Type != agents.BlockText || block.Text != "" {
			parts = append(parts, part{Type: string(block.Type), Content: clip(block.Text), MIMEType: block.MIMEType})
		}
	}
	for _, call := range m.ToolCalls {
		arguments := call.Arguments
		if len(arguments) > partBytes || !json.Valid(arguments) {
			arguments = journal.Inline(clip(string(arguments))).JSON
		}
		parts = append(parts, part{Type: "tool_call", ID: call.ID, Name: call.ToolID, Arguments: arguments})
	}
	return parts
}

func resultText(output agents.ToolOutput) string {
	return clip(cmp.Or(string(output.StructuredContent), agents.JoinText(output.Content)))
}
