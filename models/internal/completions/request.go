package completions

import (
	"cmp"
	"encoding/json"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/models/internal/wire"
)

// bridgeText stands between tool results and a user message. The scripted
// server in agentstest recognises it, and keeps it from its script.
const bridgeText = "(Tool results received.)"

type request struct {
	Model               string          `json:"model"`
	Messages            []message       `json:"messages"`
	Tools               []tool          `json:"tools,omitempty"`
	Stream              bool            `json:"stream"`
	StreamOptions       *streamOptions  `json:"stream_options,omitempty"`
	Temperature         *float64        `json:"temperature,omitempty"`
	MaxTokens           int             `json:"max_tokens,omitempty"`
	MaxCompletionTokens int             `json:"max_completion_tokens,omitempty"`
	ReasoningEffort     string          `json:"reasoning_effort,omitempty"`
	PromptCacheKey      string          `json:"prompt_cache_key,omitempty"`
	ResponseFormat      *responseFormat `json:"response_format,omitempty"`
}

type responseFormat struct {
	Type   string           `json:"type"`
	Schema wire.NamedSchema `json:"json_schema"`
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
	ID       string          `json:"id"`
	Type     string          `json:"type"`
	Function callFunction    `json:"function"`
	Extra    json.RawMessage `json:"extra_content,omitempty"`
}

type callFunction struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// Encode implements [wire.Protocol].
func (c *Codec) Encode(req *agents.ModelRequest) (path string, body []byte, err error) {
	out := &request{
		Model:           req.Model,
		Messages:        c.messages(req),
		Stream:          true,
		Temperature:     req.Temperature,
		ReasoningEffort: req.ReasoningEffort,
	}
	if wire.OpenAIReasons(req.Model, req.ReasoningEffort) {
		out.Temperature = nil
	}
	if _, signing := c.signing.Load(req.Model); signing {
		signCalls(out.Messages)
	}
	if c.MaxCompletionTokens {
		out.MaxCompletionTokens = req.MaxOutputTokens
	} else {
		out.MaxTokens = req.MaxOutputTokens
	}
	if !c.OmitStreamOptions {
		out.StreamOptions = &streamOptions{IncludeUsage: true}
	}
	if c.PromptCacheKey {
		out.PromptCacheKey = wire.CacheKey(req.SessionID)
	}
	for _, t := range req.Tools {
		out.Tools = append(out.Tools, tool{"function", toolFunction{wire.ToolName(t.ID), t.Description, t.InputSchema}})
	}
	if len(req.OutputSchema) > 0 {
		out.ResponseFormat = &responseFormat{"json_schema", wire.NameSchema(req.OutputSchema)}
	}
	body, err = json.Marshal(out)
	return "chat/completions", body, err
}

func (d Dialect) messages(req *agents.ModelRequest) []message {
	var out []message
	if req.Instructions != "" {
		out = append(out, message{Role: agents.RoleSystem, Content: textContent(req.Instructions)})
	}
	for _, in := range req.Messages {
		switch in.Role {
		case agents.RoleAssistant:
			out = append(out, d.assistantMessage(in))
		case agents.RoleTool:
			out = append(out, toolMessage(in))
		default:
			out = d.appendUser(out, d.userContent(in.Content))
		}
	}
	return out
}

func (d Dialect) appendUser(out []message, parts content) []message {
	if d.AlternateRoles && len(out) > 0 {
		switch last := &out[len(out)-1]; last.Role {
		case agents.RoleTool:
			out = append(out, message{Role: agents.RoleAssistant, Content: textContent(bridgeText)})
		case agents.RoleUser:
			// Mistral's API joins them itself.
			if !d.Mistral {
				last.Content = append(last.Content, parts...)
				return out
			}
		}
	}
	return append(out, message{Role: agents.RoleUser, Content: parts})
}

func (d Dialect) assistantMessage(in agents.ModelMessage) message {
	out := message{Role: agents.RoleAssistant, Content: textContent(wire.Flatten(in.Content))}
	for _, call := range in.ToolCalls {
		function := callFunction{wire.ToolName(call.ToolID), cmp.Or(string(call.Arguments), "{}")}
		out.ToolCalls = append(out.ToolCalls, toolCall{ID: wire.CallID(call.ID), Type: "function", Function: function})
	}
	state := stateOf(in)
	for i, extra := range state.Calls[:min(len(state.Calls), len(out.ToolCalls))] {
		if extra != nil {
			out.ToolCalls[i].Extra = *extra
		}
	}
	if d.OmitReasoning {
		return out
	}
	if d.NeedReasoningContent {
		out.ReasoningContent = new("")
	}
	d.replay(&out, in.Reasoning, state)
	return out
}

// signCalls gives Google's placeholder to replies that have no signature. Of parallel calls, only the first needs one.
func signCalls(messages []message) {
	for _, m := range messages {
		if len(m.ToolCalls) > 0 && m.ToolCalls[0].Extra == nil {
			m.ToolCalls[0].Extra = json.RawMessage(`{"google":{"thought_signature":"` + wire.Unsigned + `"}}`)
		}
	}
}

func toolMessage(in agents.ModelMessage) message {
	text := cmp.Or(wire.Flatten(in.Content), wire.NoOutput)
	if in.IsError {
		text = wire.ErrorPrefix + text
	}
	return message{Role: agents.RoleTool, ToolCallID: wire.CallID(in.ToolCallID), Content: textContent(text)}
}
