package completions

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/models/internal/wire"
)

// The scripted server in agentstest recognises these two, to give its script
// the conversation as the runtime wrote it.
const (
	// bridgeText stands between tool results and a user message.
	bridgeText = "(Tool results received.)"
	// errorPrefix stands in for the error flag that tool messages lack.
	errorPrefix = "Tool error: "
)

type request struct {
	Model               string         `json:"model"`
	Messages            []message      `json:"messages"`
	Tools               []tool         `json:"tools,omitempty"`
	Stream              bool           `json:"stream"`
	StreamOptions       *streamOptions `json:"stream_options,omitempty"`
	Temperature         *float64       `json:"temperature,omitempty"`
	MaxTokens           int            `json:"max_tokens,omitempty"`
	MaxCompletionTokens int            `json:"max_completion_tokens,omitempty"`
	ReasoningEffort     string         `json:"reasoning_effort,omitempty"`
	PromptCacheKey      string         `json:"prompt_cache_key,omitempty"`
}

type streamOptions struct {
	IncludeUsage bool `json:"include_usage"`
}

type tool struct {
	Type     string       `json:"type"`
	Function toolFunction `json:"function"`
}

type toolFunction struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters"`
}

type message struct {
	Role             agents.Role `json:"role"`
	Content          content     `json:"content"`
	ToolCalls        []toolCall  `json:"tool_calls,omitempty"`
	ToolCallID       string      `json:"tool_call_id,omitempty"`
	Reasoning        string      `json:"reasoning,omitempty"`
	ReasoningContent *string     `json:"reasoning_content,omitempty"`
	ReasoningDetails []detail    `json:"reasoning_details,omitempty"`
}

type toolCall struct {
	ID       string       `json:"id"`
	Type     string       `json:"type"`
	Function callFunction `json:"function"`
}

type callFunction struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

func (m *Model) encode(name string, req *agents.ModelRequest) *request {
	out := &request{
		Model:           name,
		Messages:        m.messages(name, req),
		Stream:          true,
		Temperature:     req.Temperature,
		ReasoningEffort: req.ReasoningEffort,
	}
	if m.Dialect.MaxCompletionTokens {
		out.MaxCompletionTokens = req.MaxOutputTokens
	} else {
		out.MaxTokens = req.MaxOutputTokens
	}
	if !m.Dialect.OmitStreamOptions {
		out.StreamOptions = &streamOptions{IncludeUsage: true}
	}
	if m.Dialect.PromptCacheKey {
		out.PromptCacheKey = wire.CacheKey(req.SessionID)
	}
	for _, t := range req.Tools {
		schema := t.InputSchema
		if len(schema) == 0 {
			schema = json.RawMessage(`{"type":"object","properties":{}}`)
		}
		out.Tools = append(out.Tools, tool{"function", toolFunction{wire.ToolName(t.ID), t.Description, schema}})
	}
	return out
}

func (m *Model) messages(name string, req *agents.ModelRequest) []message {
	var out []message
	if req.Instructions != "" {
		out = append(out, message{Role: agents.RoleSystem, Content: textContent(req.Instructions)})
	}
	for _, in := range req.Messages {
		switch in.Role {
		case agents.RoleAssistant:
			// Servers refuse a reply with nothing in it, such as one that ended in mid-thought.
			if len(in.ToolCalls) > 0 || strings.TrimSpace(flatten(in.Content)) != "" {
				out = append(out, m.assistantMessage(name, in))
			}
		case agents.RoleTool:
			out = append(out, toolMessage(in))
		default:
			out = m.appendUser(out, m.Dialect.userContent(in.Content))
		}
	}
	return out
}

func (m *Model) appendUser(out []message, parts content) []message {
	if m.Dialect.AlternateRoles && len(out) > 0 {
		switch last := &out[len(out)-1]; last.Role {
		case agents.RoleTool:
			out = append(out, message{Role: agents.RoleAssistant, Content: textContent(bridgeText)})
		case agents.RoleUser:
			// Mistral's API joins them itself.
			if !m.Dialect.Mistral {
				last.Content = append(last.Content, parts...)
				return out
			}
		}
	}
	return append(out, message{Role: agents.RoleUser, Content: parts})
}

func (m *Model) assistantMessage(name string, in agents.ModelMessage) message {
	out := message{Role: agents.RoleAssistant, Content: textContent(flatten(in.Content))}
	for _, call := range in.ToolCalls {
		function := callFunction{wire.ToolName(call.ToolID), cmp.Or(string(call.Arguments), "{}")}
		out.ToolCalls = append(out.ToolCalls, toolCall{wire.CallID(call.ID), "function", function})
	}
	if m.Dialect.OmitReasoning {
		return out
	}
	if m.Dialect.NeedReasoningContent {
		out.ReasoningContent = new("")
	}
	if s := in.State; s != nil && s.Provider == m.Provider && s.Model == name {
		m.Dialect.replay(&out, in.Reasoning, s.Data)
	}
	return out
}

func toolMessage(in agents.ModelMessage) message {
	text := cmp.Or(flatten(in.Content), "(no output)")
	if in.IsError {
		text = errorPrefix + text
	}
	return message{Role: agents.RoleTool, ToolCallID: wire.CallID(in.ToolCallID), Content: textContent(text)}
}
