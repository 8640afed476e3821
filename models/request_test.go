package models_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/models/anthropic"
)

var (
	// picture is a GIF under the wrong label.
	picture  = agents.Block{Type: agents.BlockImage, MIMEType: "image/png", Data: []byte("GIF89a")}
	snapshot = agents.Block{Type: agents.BlockImage, MIMEType: "image/jpeg", Data: []byte("\xff\xd8\xff")}
	document = agents.Block{Type: agents.BlockResource, Name: "a.pdf", MIMEType: "application/pdf", Data: []byte("%PDF-")}
)

// field returns the JSON at a path of names, or "" if there is none.
func (e exchange) field(path ...string) string {
	value := json.RawMessage(e.body)
	for _, name := range path {
		var fields map[string]json.RawMessage
		_ = json.Unmarshal(value, &fields) // what is no object has no fields
		value = fields[name]
	}
	return string(value)
}

// secondRequest is what follows a signed reply with two calls, of which the second failed.
func secondRequest(t *testing.T, p provider) exchange {
	s, req := p.serve(t), ask("go")
	req.Messages[0].Content = append(req.Messages[0].Content, snapshot, document)
	reply, _ := s.accept(t, req, answer{reasoning: "Hm.", signature: "c2ln", text: "Looking.", calls: twoCalls})
	record(t, req, reply)
	for i, id := range []string{"callOne11", "callTwo22"} {
		req.Messages[1].ToolCalls[i].ID, req.Messages[2+i].ToolCallID = id, id
	}
	req.Messages[2].Content = append(req.Messages[2].Content, snapshot)
	req.Messages[3].IsError = true
	_, sent := s.accept(t, req, answer{text: "ok"})
	assert.Contains(t, sent.body, "9007199254740993")
	return sent
}

// Rules: D4, T14.
func TestAnthropicRequest(t *testing.T) {
	assert.JSONEq(t, `{
		"model":"claude-sonnet-4-5", "max_tokens":32000, "stream":true, "thinking":{"type":"enabled","budget_tokens":16000},
		"system":[{"type":"text","text":"Be brief.","cache_control":{"type":"ephemeral"}}],
		"tools":[{"name":"shop__find","description":"Find.","input_schema":`+string(findTool.InputSchema)+`}],
		"messages":[
			{"role":"user","content":[
				{"type":"text","text":"go"},
				{"type":"image","source":{"type":"base64","media_type":"image/jpeg","data":"/9j/"}},
				{"type":"document","source":{"type":"base64","media_type":"application/pdf","data":"JVBERi0="},"cache_control":{"type":"ephemeral"}}]},
			{"role":"assistant","content":[
				{"type":"thinking","thinking":"Hm.","signature":"c2ln"},
				{"type":"text","text":"Looking."},
				{"type":"tool_use","id":"callOne11","name":"shop__find","input":{"n":1}},
				{"type":"tool_use","id":"callTwo22","name":"shop__find","input":{"n":9007199254740993}}]},
			{"role":"user","content":[
				{"type":"tool_result","tool_use_id":"callOne11","content":[
					{"type":"text","text":"found"},{"type":"image","source":{"type":"base64","media_type":"image/jpeg","data":"/9j/"}}]},
				{"type":"tool_result","tool_use_id":"callTwo22","is_error":true,"content":[{"type":"text","text":"found"}],"cache_control":{"type":"ephemeral"}}]}]}`,
		secondRequest(t, anthropicAPI).body)
}

// Rules: D4, T14.
func TestOpenAIRequest(t *testing.T) {
	assert.JSONEq(t, `{
		"model":"gpt-5", "instructions":"Be brief.", "stream":true, "store":false, "prompt_cache_key":"s1",
		"include":["reasoning.encrypted_content"], "reasoning":{"effort":"high","summary":"auto"},
		"tools":[{"type":"function","name":"shop__find","description":"Find.","strict":false,"parameters":`+string(findTool.InputSchema)+`}],
		"input":[
			{"type":"message","role":"user","content":[
				{"type":"input_text","text":"go"},
				{"type":"input_image","image_url":"data:image/jpeg;base64,/9j/","detail":"auto"},
				{"type":"input_file","filename":"a.pdf","file_data":"data:application/pdf;base64,JVBERi0="}]},
			{"type":"reasoning","id":"rs_1","summary":[{"type":"summary_text","text":"Hm."}],"encrypted_content":"c2ln"},
			{"type":"message","id":"msg_1","role":"assistant","status":"completed","phase":"commentary","content":[{"type":"output_text","text":"Looking.","annotations":[]}]},
			{"type":"function_call","id":"fc_0","call_id":"callOne11","name":"shop__find","arguments":"{\"n\":1}"},
			{"type":"function_call","id":"fc_1","call_id":"callTwo22","name":"shop__find","arguments":"{\"n\":9007199254740993}"},
			{"type":"function_call_output","call_id":"callOne11","output":[
				{"type":"input_text","text":"found"},{"type":"input_image","image_url":"data:image/jpeg;base64,/9j/","detail":"auto"}]},
			{"type":"function_call_output","call_id":"callTwo22","output":"Tool error: found"}]}`,
		secondRequest(t, openaiAPI).body)
}

// Rules: D4, T14.
func TestGeminiRequest(t *testing.T) {
	assert.JSONEq(t, `{
		"systemInstruction":{"parts":[{"text":"Be brief."}]},
		"generationConfig":{"thinkingConfig":{"includeThoughts":true,"thinkingLevel":"HIGH"}},
		"tools":[{"functionDeclarations":[{"name":"shop__find","description":"Find.","parametersJsonSchema":`+string(findTool.InputSchema)+`}]}],
		"contents":[
			{"role":"user","parts":[
				{"text":"go"},{"inlineData":{"mimeType":"image/jpeg","data":"/9j/"}},{"inlineData":{"mimeType":"application/pdf","data":"JVBERi0="}}]},
			{"role":"model","parts":[
				{"text":"Looking."},
				{"functionCall":{"id":"callOne11","name":"shop__find","args":{"n":1}},"thoughtSignature":"c2ln"},
				{"functionCall":{"id":"callTwo22","name":"shop__find","args":{"n":9007199254740993}}}]},
			{"role":"user","parts":[
				{"functionResponse":{"id":"callOne11","name":"shop__find","response":{"output":"found"},"parts":[{"inlineData":{"mimeType":"image/jpeg","data":"/9j/"}}]}},
				{"functionResponse":{"id":"callTwo22","name":"shop__find","response":{"error":"found"}}}]}]}`,
		secondRequest(t, geminiAPI).body)

	assert.Contains(t, secondRequest(t, geminiAPI.with("models/gemini-2.5-flash")).body,
		`{"role":"user","parts":[{"text":"Attached to the result of call callOne11 (shop__find):"},{"inlineData":`)
}

func TestAModelNameCannotLeaveGeminisPath(t *testing.T) {
	req := ask("go")
	req.Model, req.ReasoningEffort = "../../files?x=#", ""
	reply, _ := geminiAPI.serve(t).accept(t, req, answer{text: "ok"})
	assert.Equal(t, "ok", reply.Text)
}

func TestInterleavedThinkingKeepsItsPlace(t *testing.T) {
	s, req := anthropicAPI.with("claude-opus-5").serve(t), ask("go")
	reply, _, err := s.play(t, req, claudeEvents(0, `"type":"thinking","thinking":""`, `"signature":"one"`)+
		claudeEvents(1, `"type":"text"`, `"text":"Voilà, "`)+
		claudeEvents(2, `"type":"redacted_thinking","data":"two"`)+
		claudeEvents(3, `"type":"text"`, `"text":"done."`)+claudeEnd("end_turn"))
	require.NoError(t, err)
	record(t, req, reply)
	req.Messages = append(req.Messages, user("more"))
	_, sent := s.accept(t, req, answer{text: "ok"})
	assert.Contains(t, sent.body, `[{"type":"thinking","thinking":"","signature":"one"},{"type":"text","text":"Voilà, "},`+
		`{"type":"redacted_thinking","data":"two"},{"type":"text","text":"done."}]`)
}

func TestAnthropicsCacheCanBeTurnedOff(t *testing.T) {
	s := anthropicAPI.serve(t)
	model := anthropic.New(s.model, &anthropic.Options{BaseURL: s.url, APIKey: apiKey, DisableCache: true})
	_, exchanges, err := s.playTo(t, model, ask("go"), s.stream(answer{text: "ok"}))
	require.NoError(t, err)
	assert.NotContains(t, exchanges[0].body, "cache_control")
}

// Rules: G15.
func TestAnEffortBecomesTheNearestThatTheModelHas(t *testing.T) {
	const adaptive = `{"type":"adaptive","display":"summarized"}`
	for _, c := range []struct {
		provider
		effort, want string
	}{
		{anthropicAPI, "", ""},
		{anthropicAPI, "low", `{"type":"enabled","budget_tokens":2048}`},
		{anthropicAPI.with("claude-sonnet-4-20250514"), "max", `{"type":"enabled","budget_tokens":16000}`},
		{anthropicAPI.with("claude-3-5-haiku-latest"), "high", ""},
		{anthropicAPI.with("claude-opus-4-6"), "xhigh", adaptive + `{"effort":"high"}`},
		{anthropicAPI.with("claude-opus-5"), "xhigh", adaptive + `{"effort":"xhigh"}`},
		{anthropicAPI.with("claude-opus-5"), "none", `{"type":"disabled"}`},
		{anthropicAPI.with("claude-fable-5"), "none", adaptive + `{"effort":"low"}`},
		{openaiAPI, "", ""},
		{openaiAPI.with("gpt-5.5"), "none", `{"effort":"none"}`},
		{openaiAPI.with("gpt-4.1"), "high", ""},
		{geminiAPI, "", ""},
		{geminiAPI, "none", `{"includeThoughts":true,"thinkingLevel":"LOW"}`},
		{geminiAPI.with("gemini-3-pro-preview"), "medium", `{"includeThoughts":true,"thinkingLevel":"HIGH"}`},
		{geminiAPI.with("gemini-3-flash-preview"), "none", `{"includeThoughts":true,"thinkingLevel":"MINIMAL"}`},
		{geminiAPI.with("gemini-2.5-flash"), "none", `{"thinkingBudget":0}`},
		{geminiAPI.with("gemini-2.5-pro"), "none", `{"includeThoughts":true,"thinkingBudget":1024}`},
	} {
		req := ask("go")
		req.ReasoningEffort = c.effort
		_, sent := c.serve(t).accept(t, req, answer{text: "ok"})
		got := sent.field("thinking") + sent.field("output_config") + sent.field("reasoning") + sent.field("generationConfig", "thinkingConfig")
		assert.Equal(t, c.want, got, "%s at %q", c.model, c.effort)
	}

	for _, p := range []provider{anthropicAPI, geminiAPI} {
		req := ask("go")
		req.ReasoningEffort = "hihg"
		_, exchanges, err := p.serve(t).play(t, req, "")
		assert.ErrorContains(t, err, `"hihg" is not one of none, minimal`)
		assert.Empty(t, exchanges)
	}
}

func TestAnUnverifiedOrganisationDoesWithoutSummaries(t *testing.T) {
	s := openaiAPI.serve(t)
	s.objection = func(body string) error {
		if strings.Contains(body, `"summary":"auto"`) {
			return errors.New("Your organization must be verified to generate reasoning summaries")
		}
		return nil
	}
	model := s.connect(s.model, s.url, nil)
	for _, requests := range []int{2, 1} {
		_, exchanges, err := s.playTo(t, model, ask("go"), s.stream(answer{text: "ok"}))
		require.NoError(t, err)
		require.Len(t, exchanges, requests)
		assert.JSONEq(t, `{"effort":"high"}`, exchanges[requests-1].field("reasoning"))
	}
}

// Rules: T14.
func TestDataThatWouldBeRefusedBecomesANote(t *testing.T) {
	huge := snapshot
	huge.Data = append([]byte("\xff\xd8\xff"), make([]byte, 15<<20)...)
	for _, p := range []provider{anthropicAPI, openaiAPI, geminiAPI} {
		req := ask("go")
		req.Messages[0].Content = []agents.Block{huge, {Type: agents.BlockImage, MIMEType: "image/tiff", Data: []byte("II*")}}
		_, sent := p.serve(t).accept(t, req, answer{text: "ok"})
		assert.Equal(t, 2, strings.Count(sent.body, "Left out"), p.name)
	}
}
