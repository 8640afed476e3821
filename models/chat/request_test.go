package chat_test

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/models/chat"
)

func send(t *testing.T, dialect *chat.Dialect, req *agents.ModelRequest) *stub {
	t.Helper()
	transport := answering(events(stop))
	_, err := transport.model(dialect).Complete(t.Context(), req, nil)
	require.NoError(t, err)
	return transport
}

func withTools() *agents.ModelRequest {
	return &agents.ModelRequest{
		SessionID: "s1", Model: "other", Instructions: "Be brief.", ReasoningEffort: "high", Temperature: new(0.0), MaxOutputTokens: 99,
		Tools: []agents.ModelTool{{ID: "shop.find", Description: "Find.", InputSchema: json.RawMessage(`{"type":"object","properties":{"z":{},"a":{}}}`)}, {ID: "shop.ping"}},
		Messages: []agents.ModelMessage{
			user("a"),
			{Role: agents.RoleAssistant, ToolCalls: []agents.ModelToolCall{
				{ID: "callOne11", ToolID: "shop.find", Arguments: json.RawMessage(`{"n":9007199254740993}`)},
				{ID: "callTwo22", ToolID: "shop.ping", Arguments: json.RawMessage(`{}`)},
			}},
			{Role: agents.RoleTool, ToolCallID: "callOne11", Content: agents.Text("denied").Content, IsError: true},
			{Role: agents.RoleTool, ToolCallID: "callTwo22"},
			user("b"),
			{Role: agents.RoleAssistant, Reasoning: "cut short in mid-"},
			user("c"),
		},
	}
}

// Rules: D4, G15.
func TestRequestShape(t *testing.T) {
	transport := send(t, nil, withTools())
	assert.Equal(t, "/v1/chat/completions", transport.sent.URL.Path)
	assert.Equal(t, "Bearer the-key", transport.sent.Header.Get("Authorization"))
	body, err := json.Marshal(transport.fields)
	require.NoError(t, err)
	assert.JSONEq(t, `{
		"model":"other", "stream":true, "stream_options":{"include_usage":true},
		"temperature":0, "max_tokens":99, "reasoning_effort":"high",
		"tools":[
			{"type":"function","function":{"name":"shop__find","description":"Find.","parameters":{"type":"object","properties":{"z":{},"a":{}}}}},
			{"type":"function","function":{"name":"shop__ping","parameters":{"type":"object","properties":{}}}}],
		"messages":[
			{"role":"system","content":"Be brief."},
			{"role":"user","content":"a"},
			{"role":"assistant","content":"","tool_calls":[
				{"id":"callOne11","type":"function","function":{"name":"shop__find","arguments":"{\"n\":9007199254740993}"}},
				{"id":"callTwo22","type":"function","function":{"name":"shop__ping","arguments":"{}"}}]},
			{"role":"tool","tool_call_id":"callOne11","content":"Tool error: denied"},
			{"role":"tool","tool_call_id":"callTwo22","content":"(no output)"},
			{"role":"user","content":"b"},
			{"role":"user","content":"c"}]}`, string(body))
	assert.Contains(t, string(body), `{"type":"object","properties":{"z":{},"a":{}}}`, "a schema keeps its key order, for the prompt cache")
}

// Rules: G15.
func TestUnsetOptionsAreNotSent(t *testing.T) {
	fields := send(t, nil, hello()).fields
	assert.Equal(t, []string{"messages", "model", "stream", "stream_options"}, slices.Sorted(maps.Keys(fields)))
}

func TestDialectSettings(t *testing.T) {
	transport := send(t, &chat.Dialect{MaxCompletionTokens: true, OmitStreamOptions: true, PromptCacheKey: true, AlternateRoles: true, APIKeyHeader: "api-key"}, withTools())
	assert.Equal(t, "the-key", transport.sent.Header.Get("api-key"))
	assert.Empty(t, transport.sent.Header.Get("Authorization"))
	assert.Equal(t, "99", string(transport.fields["max_completion_tokens"]))
	assert.Equal(t, `"s1"`, string(transport.fields["prompt_cache_key"]))
	assert.NotContains(t, transport.fields, "max_tokens")
	assert.NotContains(t, transport.fields, "stream_options")

	var messages []struct{ Role, Content string }
	require.NoError(t, json.Unmarshal(transport.fields["messages"], &messages))
	require.Len(t, messages, 7)
	assert.Equal(t, "assistant", messages[5].Role)
	assert.Equal(t, "b\nc", messages[6].Content)
}

// Rules: T14.
func TestBlocksAreSentOrNoted(t *testing.T) {
	image := agents.Block{Type: agents.BlockImage, MIMEType: "image/png", Data: []byte("png")}
	req := &agents.ModelRequest{Messages: []agents.ModelMessage{
		{Role: agents.RoleUser, Content: []agents.Block{
			agents.TextBlock("Look."), image,
			{Type: agents.BlockAudio, MIMEType: "audio/mpeg", Data: []byte("mp3")},
			{Type: agents.BlockAudio, MIMEType: "audio/ogg", Data: []byte("ogg")},
			{Type: agents.BlockResourceLink, URI: "file:///a", Name: "A"},
			{Type: agents.BlockResource, URI: "file:///b", Text: "Bee."},
			{Type: agents.BlockResource, URI: "file:///c", MIMEType: "image/gif", Data: []byte("gif")},
		}},
		{Role: agents.RoleTool, ToolCallID: "callOne11", Content: []agents.Block{agents.TextBlock("Chart:"), image}},
	}}
	assert.JSONEq(t, `[
		{"role":"user","content":[
			{"type":"text","text":"Look."},
			{"type":"image_url","image_url":{"url":"data:image/png;base64,cG5n"}},
			{"type":"input_audio","input_audio":{"data":"bXAz","format":"mp3"}},
			{"type":"text","text":"[Left out, as it cannot be sent to this model: audio (audio/ogg, 3 bytes)]"},
			{"type":"text","text":"[Link: A file:///a]"},
			{"type":"text","text":"[Resource: file:///b]\nBee."},
			{"type":"image_url","image_url":{"url":"data:image/gif;base64,Z2lm"}}]},
		{"role":"tool","tool_call_id":"callOne11","content":"Chart:\n[Left out, as it cannot be sent to this model: image (image/png, 3 bytes)]"}]`,
		string(send(t, nil, req).fields["messages"]))

	textOnly := string(send(t, &chat.Dialect{TextOnly: true}, req).fields["messages"])
	assert.NotContains(t, textOnly, "cG5n")
	assert.Contains(t, textOnly, "file:///c (image/gif, 3 bytes)")
}

// Rules: D4.
func TestReasoningReplay(t *testing.T) {
	plain := []string{delta(`"reasoning_content":"hm"`), stop}
	details := []string{
		delta(`"reasoning":"h","reasoning_details":[{"type":"reasoning.text","index":0,"text":"h","signature":null,"format":"f"}]`),
		delta(`"reasoning_details":[{"type":"reasoning.text","index":0,"text":"m","format":null}]`),
	}
	seals := []string{
		delta(`"reasoning_details":[{"type":"reasoning.text","index":0,"signature":"c2ln"}]`),
		delta(`"reasoning_details":[{"type":"reasoning.encrypted","data":"one"},{"type":"reasoning.encrypted","data":"two"}]`),
	}
	for name, c := range map[string]struct {
		chunks  []string
		dialect chat.Dialect
		change  func(*agents.ProviderState)
		want    string
	}{
		"reasoning_content": {chunks: plain, want: `,"reasoning_content":"hm"`},
		"reasoning":         {chunks: []string{delta(`"reasoning":"hm"`), stop}, want: `,"reasoning":"hm"`},
		"both fields":       {chunks: []string{delta(`"reasoning":"hm","reasoning_content":"hm"`), stop}, want: `,"reasoning_content":"hm"`},
		"signed details": {chunks: slices.Concat(details, seals, []string{stop}), want: `,"reasoning_details":[
			{"type":"reasoning.text","index":0,"text":"hm","signature":"c2ln","format":"f"},
			{"type":"reasoning.encrypted","data":"one"},{"type":"reasoning.encrypted","data":"two"}]`},
		"cut before its signature": {chunks: slices.Concat(details, []string{finish("length")})},
		"other model":              {chunks: plain, change: func(s *agents.ProviderState) { s.Model = "other" }},
		"other provider":           {chunks: plain, change: func(s *agents.ProviderState) { s.Provider = "other" }},
		"damaged state":            {chunks: plain, change: func(s *agents.ProviderState) { s.Data = []byte("{") }},
		"never":                    {chunks: plain, dialect: chat.Dialect{Reasoning: chat.ReplayNever}},
		"always": {
			chunks: plain, dialect: chat.Dialect{Reasoning: chat.ReplayAlways},
			change: func(s *agents.ProviderState) { s.Model = "other" }, want: `,"reasoning_content":""`,
		},
	} {
		reply, err := decode(events(c.chunks...))
		require.NoError(t, err, name)
		assert.Equal(t, "hm", reply.Reasoning, name)
		if c.change != nil {
			c.change(reply.State)
		}
		earlier := agents.ModelMessage{Role: agents.RoleAssistant, Content: agents.Text("ok").Content, Reasoning: reply.Reasoning, State: reply.State}
		sent := send(t, &c.dialect, &agents.ModelRequest{Messages: []agents.ModelMessage{user("a"), earlier, user("b")}})
		assert.JSONEq(t, `[{"role":"user","content":"a"},{"role":"assistant","content":"ok"`+c.want+`},{"role":"user","content":"b"}]`, string(sent.fields["messages"]), name)
	}
}
