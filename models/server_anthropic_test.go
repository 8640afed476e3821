package models_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/models/anthropic"
)

var anthropicAPI = provider{
	name: "anthropic", model: "claude-sonnet-4-5",
	connect: func(model, baseURL string, client *http.Client) agents.Model {
		return anthropic.New(model, &anthropic.Options{BaseURL: baseURL, APIKey: apiKey, HTTPClient: client})
	},
	judge: judgeAnthropic, stream: streamAnthropic,
	refusal:      `{"type":"error","error":{"type":"invalid_request_error","message":%s}}`,
	badSignature: "messages.3.content.0: Invalid `signature` in `thinking` block",
}

type claudeRequest struct {
	Model     string
	MaxTokens int `json:"max_tokens"`
	Stream    bool
	System    []claudeBlock
	Tools     []struct {
		Name, Description string
		Schema            json.RawMessage        `json:"input_schema"`
		Cache             *struct{ Type string } `json:"cache_control"`
	}
	ToolChoice  struct{ Type string } `json:"tool_choice"`
	Messages    []claudeMessage
	Temperature *float64
	Thinking    struct {
		Type, Display string
		Budget        int `json:"budget_tokens"`
	}
	Output struct {
		Effort string
		Format *struct {
			Type   string
			Schema json.RawMessage
		}
	} `json:"output_config"`
}

type claudeMessage struct {
	Role    string
	Content []claudeBlock
}

type claudeBlock struct {
	Type, Text, Signature, Data, ID, Name string
	Thinking                              *string
	Input                                 map[string]json.RawMessage
	Source                                struct {
		Type      string
		MediaType string `json:"media_type"`
		Data      []byte
	}
	ToolUseID string `json:"tool_use_id"`
	Content   []claudeBlock
	IsError   bool                   `json:"is_error"`
	Cache     *struct{ Type string } `json:"cache_control"`
}

var claudeID = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

func judgeAnthropic(r *http.Request, body []byte) ([]string, error) {
	var v verdict
	req, err := exactly[claudeRequest](body)
	v.need(err == nil, "extra inputs are not permitted: %v", err)
	v.need(r.URL.RequestURI() == "/v1/messages", "no such path")
	v.need(r.Header.Get("X-Api-Key") == apiKey && r.Header.Get("Anthropic-Version") == "2023-06-01", "a header is missing")
	v.need(req.Model != "" && req.MaxTokens > 0 && req.Stream, "a required field is missing")
	v.need(strings.Count(string(body), `"cache_control"`) <= 4, "at most 4 blocks may have cache_control")
	v.need(req.Tools != nil || !strings.Contains(string(body), `"tool_use"`), "a request with tool_use blocks must define tools")
	for _, tool := range req.Tools {
		v.tool(tool.Name, tool.Schema)
	}
	if f := req.Output.Format; f != nil {
		v.need(f.Type == "json_schema" && !strings.Contains(req.Model, "claude-3"), "the model does not support this output format")
		v.closed(f.Schema, false)
	}
	v.claudeBlocks(req.System)
	round := v.claudeTurns(req.Messages)

	budgeted := regexp.MustCompile(`claude-3|-4-5|-4-2025`).MatchString(req.Model)
	sampled := budgeted || strings.Contains(req.Model, "-4-6")
	switch req.Thinking.Type {
	case "enabled":
		v.need(budgeted && req.Thinking.Budget >= 1024 && req.Thinking.Budget < req.MaxTokens, "the budget is invalid")
		v.need(round == nil || strings.HasSuffix(round[0].Type, "thinking"), "a final assistant message must start with a thinking block")
		sampled = false
	case "adaptive":
		v.need(!budgeted && slices.Contains([]string{"low", "medium", "high", "xhigh", "max"}, req.Output.Effort), "the effort is invalid")
		sampled = false
	}
	v.need(req.Temperature == nil || sampled && *req.Temperature <= 1, "the temperature is invalid")
	return v.result()
}

// claudeTurns returns the reply that began the round of tool calls under way, if one is.
func (v *verdict) claudeTurns(messages []claudeMessage) (round []claudeBlock) {
	var turns []claudeMessage
	for _, m := range messages {
		v.need(len(m.Content) > 0, "all messages must have non-empty content")
		v.claudeBlocks(m.Content)
		if n := len(turns); n > 0 && turns[n-1].Role == m.Role {
			turns[n-1].Content = slices.Concat(turns[n-1].Content, m.Content)
		} else {
			turns = append(turns, m)
		}
	}
	v.need(len(turns)%2 == 1 && turns[0].Role == "user", "the conversation must begin and end with the user")
	var waiting, seen []string
	for _, turn := range turns {
		if turn.Role == "user" && len(waiting) == 0 {
			round = nil
		} else if round == nil {
			round = turn.Content
		}
		for i, b := range turn.Content {
			if turn.Role == "user" && len(waiting) > 0 || b.Type == "tool_result" {
				v.need(b.Type == "tool_result" && slices.Contains(waiting, b.ToolUseID), "results must come first, and each have a call")
				waiting = slices.DeleteFunc(waiting, func(id string) bool { return id == b.ToolUseID })
			}
			if b.Type == "tool_use" {
				v.need(!slices.Contains(seen, b.ID), "tool_use ids must be unique")
				waiting, seen = append(waiting, b.ID), append(seen, b.ID)
			}
			v.need(i < len(turn.Content)-1 || !strings.HasSuffix(b.Type, "thinking"), "the final block cannot be thinking")
		}
		v.need(turn.Role != "user" || len(waiting) == 0, "tool_use ids were found without tool_result blocks")
	}
	return round
}

func (v *verdict) claudeBlocks(blocks []claudeBlock) {
	for _, b := range blocks {
		switch b.Type {
		case "text":
			v.need(strings.TrimSpace(b.Text) != "", "text content blocks must contain non-whitespace text")
		case "image", "document":
			v.need(b.Source.Type == "base64" && http.DetectContentType(b.Source.Data) == b.Source.MediaType, "the data does not match the media type")
		case "thinking", "redacted_thinking":
			v.need((b.Thinking != nil) == (b.Type == "thinking") && b.Signature+b.Data != "" && b.Cache == nil, "the thinking block is incomplete")
			v.signatures = append(v.signatures, b.Signature+b.Data)
		case "tool_use":
			v.need(claudeID.MatchString(b.ID) && toolName.MatchString(b.Name) && b.Input != nil, "the tool_use block is invalid")
		case "tool_result":
			onlyText := !slices.ContainsFunc(b.Content, func(b claudeBlock) bool { return b.Type != "text" })
			v.need(!b.IsError || len(b.Content) > 0 && onlyText, "an error must have text, and only text")
			v.claudeBlocks(b.Content)
		default:
			v.need(false, "the block type %q is unknown", b.Type)
		}
	}
}

// claudeEvents writes a block from its start to its stop.
func claudeEvents(index int, start string, deltas ...string) string {
	out := events(fmt.Sprintf(`{"type":"content_block_start","index":%d,"content_block":{%s}}`, index, start))
	for _, delta := range deltas {
		out += events(fmt.Sprintf(`{"type":"content_block_delta","index":%d,"delta":{%s}}`, index, delta))
	}
	return out + events(fmt.Sprintf(`{"type":"content_block_stop","index":%d}`, index))
}

func claudeEnd(reason string) string {
	return events(`{"type":"message_delta","delta":{"stop_reason":"`+reason+`"},"usage":{"input_tokens":null,"output_tokens":7,"output_tokens_details":{"thinking_tokens":3}}}`,
		`{"type":"message_stop"}`)
}

func streamAnthropic(a answer) string {
	out := events(`{"type":"message_start","message":{"usage":{"input_tokens":5,"cache_read_input_tokens":80,"cache_creation_input_tokens":15,"output_tokens":1}}}`)
	if a.reasoning != "" {
		out += claudeEvents(0, `"type":"thinking","thinking":""`,
			`"type":"thinking_delta","thinking":`+quote(a.reasoning), `"type":"signature_delta","signature":`+quote(a.signature))
	}
	out += claudeEvents(1, `"type":"text","text":""`, `"type":"text_delta","text":`+quote(a.text))
	for i, call := range a.calls {
		out += claudeEvents(2+i, fmt.Sprintf(`"type":"tool_use","id":"toolu_%d","name":%q,"input":{}`, i, call.name),
			`"type":"input_json_delta","partial_json":`+quote(call.arguments))
	}
	if a.capped {
		return out + claudeEnd("max_tokens")
	}
	return out + claudeEnd("end_turn")
}
