package models_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
)

// signedCalls is Google's Chat Completions endpoint, which wants a signature on the first call of each reply.
func signedCalls(t *testing.T) *server {
	s := chatAPI.with("gemini-3-flash-preview").serve(t)
	s.objection = func(body string) error {
		var req struct {
			Messages []struct {
				Calls []struct {
					Extra struct {
						Google struct {
							Signature string `json:"thought_signature"`
						}
					} `json:"extra_content"`
				} `json:"tool_calls"`
			}
		}
		if err := json.Unmarshal([]byte(body), &req); err != nil {
			return err
		}
		for _, m := range req.Messages {
			if len(m.Calls) > 0 && m.Calls[0].Extra.Google.Signature == "" {
				return errors.New("function call is missing a thought_signature in functionCall parts")
			}
		}
		return nil
	}
	return s
}

// Rules: D4.
func TestACallGoesBackWithItsExtraContent(t *testing.T) {
	const extra = `"extra_content":{"google":{"thought_signature":"c2ln"},"n":9007199254740993}`
	s, req := signedCalls(t), ask("go")
	reply, _, err := s.play(t, req, chatDelta(`"tool_calls":[{"index":0,"id":"x","function":{"name":"shop__find"}}]`)+
		chatDelta(`"tool_calls":[{"index":0,`+extra+`}]`)+
		chatDelta(`"tool_calls":[{"index":0,"extra_content":null,"function":{"arguments":"{}"}}]`)+
		chatDelta(`"tool_calls":[{"index":1,"id":"y","function":{"name":"shop__find"}}]`)+events("[DONE]"))
	require.NoError(t, err)
	record(t, req, reply)

	_, sent := s.accept(t, req, answer{text: "ok"})
	assert.Contains(t, sent.body, extra)
	assert.Equal(t, 1, strings.Count(sent.body, "extra_content"))

	_, sent = chatAPI.serve(t).accept(t, req, answer{text: "ok"})
	assert.NotContains(t, sent.body, "extra_content", "another server is not sent it")
}

// Rules: D4.
func TestACallThatWasNeverSignedGetsThePlaceholder(t *testing.T) {
	s, req := signedCalls(t), ask("go")
	record(t, req, &agents.ModelReply{ToolCalls: []agents.ModelToolCall{{ToolID: findTool.ID}, {ToolID: findTool.ID}}})
	model := s.connect(s.model, s.url, nil)
	for _, requests := range []int{2, 1} {
		_, exchanges, err := s.playTo(t, model, req, s.stream(answer{text: "ok"}))
		require.NoError(t, err)
		require.Len(t, exchanges, requests)
		assert.Equal(t, 1, strings.Count(exchanges[requests-1].body, "skip_thought_signature_validator"))
	}

	s.objection, req.Model = nil, "another"
	_, exchanges, err := s.playTo(t, model, req, s.stream(answer{text: "ok"}))
	require.NoError(t, err)
	assert.NotContains(t, exchanges[0].body, "extra_content")
}
