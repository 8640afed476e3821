package models_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/models/openai"
)

var openaiAPI = provider{
	name: "responses", model: "gpt-5",
	connect: func(model, baseURL string, client *http.Client) agents.Model {
		return openai.New(model, &openai.Options{BaseURL: baseURL, APIKey: apiKey, HTTPClient: client})
	},
	judge: judgeOpenAI, stream: streamOpenAI,
	refusal:      `{"error":{"type":"invalid_request_error","code":null,"message":%s}}`,
	badSignature: "The encrypted content for item rs_1 could not be verified.",
}

type responsesRequest struct {
	Model, Instructions string
	Tools               []struct {
		Type, Name, Description string
		Parameters              json.RawMessage
		Strict                  *bool
	}
	Input       []responsesItem
	Stream      bool
	Store       *bool
	Include     []string
	Reasoning   *struct{ Effort, Summary string }
	Temperature *float64
	MaxTokens   *int   `json:"max_output_tokens"`
	CacheKey    string `json:"prompt_cache_key"`
	Text        struct {
		Format *struct {
			Type, Name string
			Schema     json.RawMessage
			Strict     bool
		}
	}
}

type responsesItem struct {
	Type, ID, Role, Status, Phase, Name, Arguments string
	Content, Output                                json.RawMessage
	CallID                                         string `json:"call_id"`
	Encrypted                                      string `json:"encrypted_content"`
	Summary                                        []struct{ Type, Text string }
}

type responsesPart struct {
	Type, Text, Detail, Filename string
	Annotations                  []json.RawMessage
	ImageURL                     string `json:"image_url"`
	FileData                     string `json:"file_data"`
}

func judgeOpenAI(r *http.Request, body []byte) ([]string, error) {
	var v verdict
	req, err := exactly[responsesRequest](body)
	v.need(err == nil, "unknown parameter: %v", err)
	v.need(r.URL.RequestURI() == "/v1/responses" && r.Header.Get("Authorization") == "Bearer "+apiKey, "the path or the key is wrong")
	v.need(req.Model != "" && req.Stream && req.Store != nil && !*req.Store, "a required field is missing")
	v.need((req.MaxTokens == nil || *req.MaxTokens >= 16) && len(req.CacheKey) <= 64, "a value is out of range")
	if strings.HasPrefix(req.Model, "gpt-4") {
		v.need(req.Reasoning == nil && req.Include == nil, "the model does not reason")
	} else {
		v.need(req.Temperature == nil || req.Reasoning != nil && req.Reasoning.Effort == "none", "the model takes no temperature")
	}
	for _, tool := range req.Tools {
		v.need(tool.Type == "function" && tool.Strict != nil, "the tool is incomplete")
		v.tool(tool.Name, tool.Parameters)
	}
	if f := req.Text.Format; f != nil {
		v.need(f.Type == "json_schema" && f.Name != "" && strings.HasPrefix(string(f.Schema), `{"type":"object"`), "the schema must be of type object")
		if f.Strict {
			v.closed(f.Schema, true)
		}
	}
	v.responsesInput(req.Input)
	return v.result()
}

func (v *verdict) responsesInput(items []responsesItem) {
	var waiting []string
	reasoned := false
	for i, item := range items {
		switch item.Type {
		case "reasoning":
			v.need(item.ID != "" && item.Summary != nil && item.Encrypted != "" && item.Status == "", "items are not persisted when store is false")
			v.need(i+1 < len(items) && items[i+1].ID != "", "an item of type reasoning was provided without its required following item")
			v.signatures, reasoned = append(v.signatures, item.Encrypted), true
		case "function_call":
			v.need(item.CallID != "" && len(item.CallID) <= 64 && toolName.MatchString(item.Name) && json.Valid([]byte(item.Arguments)), "the call is invalid")
			waiting = append(waiting, item.CallID)
		case "function_call_output":
			v.need(slices.Contains(waiting, item.CallID), "no tool call found for the output")
			waiting, reasoned = slices.DeleteFunc(waiting, func(id string) bool { return id == item.CallID }), false
			v.responsesContent(item.Output, "input_")
		case "message":
			if item.Role == "assistant" {
				v.responsesContent(item.Content, "output_")
				break
			}
			v.need(item.Role == "user" && item.Phase == "", "the message is invalid")
			v.responsesContent(item.Content, "input_")
			reasoned = false
		default:
			v.need(false, "the item type %q is unknown", item.Type)
		}
		v.need(item.ID == "" || reasoned, "an item was provided without its required reasoning item")
	}
	v.need(len(waiting) == 0, "no tool output found for a function call")
}

func (v *verdict) responsesContent(content json.RawMessage, direction string) {
	if strings.HasPrefix(string(content), `"`) {
		return
	}
	parts, err := exactly[[]responsesPart](content)
	v.need(err == nil && len(parts) > 0, "the content is invalid: %v", err)
	for _, p := range parts {
		complete := map[string]bool{
			"input_text": p.Text != "", "output_text": p.Text != "" && p.Annotations != nil,
			"input_image": strings.HasPrefix(p.ImageURL, "data:image/") && p.Detail != "", "input_file": p.Filename != "" && p.FileData != "",
		}
		v.need(complete[p.Type] && strings.HasPrefix(p.Type, direction), "a part of type %q is invalid here", p.Type)
	}
}

func itemDone(fields string, args ...any) string {
	return events(`{"type":"response.output_item.done","item":{` + fmt.Sprintf(fields, args...) + `}}`)
}

func streamOpenAI(a answer) (out string) {
	if a.reasoning != "" {
		out += events(`{"type":"response.output_item.added","item":{"type":"reasoning","id":"rs_1","encrypted_content":"partial"}}`,
			`{"type":"response.reasoning_summary_text.delta","delta":`+quote(a.reasoning)+`}`)
	}
	if a.signature != "" {
		out += itemDone(`"type":"reasoning","id":"rs_1","status":"completed","summary":[{"type":"summary_text","text":%s}],"encrypted_content":%q`, quote(a.reasoning), a.signature)
	}
	if a.text != "" {
		out += events(`{"type":"response.output_text.delta","delta":` + quote(a.text) + `}`)
		out += itemDone(`"type":"message","id":"msg_1","phase":"commentary","content":[{"type":"output_text","text":%s}]`, quote(a.text))
	}
	for i, call := range a.calls {
		out += itemDone(`"type":"function_call","id":"fc_%d","call_id":"call_%[1]d","name":%q,"arguments":%s`, i, call.name, quote(call.arguments))
	}
	const usage = `"usage":{"input_tokens":100,"input_tokens_details":{"cached_tokens":80},"output_tokens":7,"output_tokens_details":{"reasoning_tokens":3}}`
	if a.capped {
		return out + events(`{"type":"response.incomplete","response":{"incomplete_details":{"reason":"max_output_tokens"},`+usage+`}}`)
	}
	return out + events(`{"type":"response.completed","response":{"error":null,"incomplete_details":null,`+usage+`}}`)
}
