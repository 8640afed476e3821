package models_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/models/chat"
	"github.com/perdure-run/agents/models/mistral"
)

// chatAPI is OpenRouter's kind of Chat Completions, which has signatures.
var chatAPI = provider{
	name: "chat", model: "anthropic/claude-sonnet-4.5",
	connect: func(model, baseURL string, client *http.Client) agents.Model {
		return chat.New(model, &chat.Options{BaseURL: baseURL, APIKey: apiKey, HTTPClient: client})
	},
	judge:        judgeChat,
	stream:       streamChat(`"reasoning_details":[{"type":"reasoning.text","index":0,"text":%s,"signature":%q}]`),
	refusal:      `{"error":{"code":400,"message":%s}}`,
	badSignature: anthropicAPI.badSignature,
}

var mistralAPI = provider{
	name: "mistral", model: "mistral-medium-latest",
	connect: func(model, baseURL string, client *http.Client) agents.Model {
		return mistral.New(model, &mistral.Options{BaseURL: baseURL, APIKey: apiKey, HTTPClient: client})
	},
	judge:        judgeChat,
	stream:       streamChat(`"content":[{"type":"thinking","thinking":[{"type":"text","text":%s}],"signature":%q}]`),
	refusal:      `{"object":"error","type":"invalid_request_error","message":%s}`,
	badSignature: "Invalid signature on a thinking chunk",
}

// judgeChat adds the rules on schemas and signatures to those of the test kit's server.
func judgeChat(r *http.Request, body []byte) ([]string, error) {
	kit := agentstest.NewServer(agentstest.Sequence(agentstest.Say("valid")))
	defer kit.Close()
	relayed, err := http.NewRequestWithContext(r.Context(), http.MethodPost, kit.URL()+"/chat/completions", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	resp, err := http.DefaultClient.Do(relayed)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	said, err := io.ReadAll(resp.Body)
	var v verdict
	v.need(err == nil && resp.StatusCode == http.StatusOK, "%s", said)

	type signed []struct{ Signature string }
	var req struct {
		Tools []struct {
			Function struct {
				Name       string
				Parameters json.RawMessage
			}
		}
		Messages []struct {
			Content json.RawMessage
			Details signed `json:"reasoning_details"`
		}
		Format *struct {
			Schema struct {
				Schema json.RawMessage
				Strict bool
			} `json:"json_schema"`
		} `json:"response_format"`
	}
	v.need(json.Unmarshal(body, &req) == nil, "the request is malformed")
	for _, tool := range req.Tools {
		v.tool(tool.Function.Name, tool.Function.Parameters)
	}
	v.need(req.Format == nil || req.Tools == nil, "response_format cannot be used with tools")
	if f := req.Format; f != nil && f.Schema.Strict {
		v.closed(f.Schema.Schema, true)
	}
	for _, m := range req.Messages {
		var parts signed
		_ = json.Unmarshal(m.Content, &parts) // a string has no parts
		for i, item := range append(m.Details, parts...) {
			v.need(item.Signature != "" || i >= len(m.Details), "a thinking block has no signature")
			if item.Signature != "" {
				v.signatures = append(v.signatures, item.Signature)
			}
		}
	}
	return v.result()
}

func streamChat(reasoning string) func(answer) string {
	return func(a answer) (out string) {
		delta := func(fields string, args ...any) {
			out += events(`{"choices":[{"delta":{` + fmt.Sprintf(fields, args...) + `}}]}`)
		}
		if a.reasoning != "" {
			delta(reasoning, quote(a.reasoning), a.signature)
		}
		delta(`"content":%s`, quote(a.text))
		for i, call := range a.calls {
			delta(`"tool_calls":[{"index":%d,"id":"functions.f:%[1]d","function":{"name":%q,"arguments":%s}}]`, i, call.name, quote(call.arguments))
		}
		reason := "stop"
		if a.capped {
			reason = "length"
		}
		return out + events(`{"choices":[{"delta":{},"finish_reason":"`+reason+`"}],"usage":{"prompt_tokens":100,"completion_tokens":7,`+
			`"prompt_tokens_details":{"cached_tokens":80},"completion_tokens_details":{"reasoning_tokens":3}}}`, "[DONE]")
	}
}
