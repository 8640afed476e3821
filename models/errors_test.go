package models_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/models/anthropic"
	"github.com/perdure-run/agents/models/gemini"
	"github.com/perdure-run/agents/models/openai"
)

// Rules: X3, X4.
func TestEachProvidersErrorsAreClassified(t *testing.T) {
	claude := func(kind, message string) string {
		return `{"type":"error","error":{"type":"` + kind + `","message":"` + message + `"}}`
	}
	google := func(code, status, message, details string) string {
		return `{"error":{"code":` + code + `,"status":"` + status + `","message":"` + message + `","details":[` + details + `]}}`
	}
	failed := func(code string) string {
		return events(`{"type":"response.failed","response":{"error":{"code":"` + code + `","message":"no"}}}`)
	}
	for _, c := range []struct {
		provider
		status    int
		body      string
		code      agents.Code
		retryable bool
		reason    string
	}{
		{anthropicAPI, 400, claude("invalid_request_error", "prompt is too long: 9 tokens > 8"), agents.CodeCompletionContextTooLarge, false, "invalid_request_error"},
		{anthropicAPI, 400, claude("invalid_request_error", "Your credit balance is too low"), agents.CodeCompletionBillingDenied, false, "invalid_request_error"},
		{anthropicAPI, 401, claude("authentication_error", "invalid x-api-key "+apiKey), agents.CodeCompletionUnauthorized, false, "authentication_error"},
		{anthropicAPI, 404, claude("not_found_error", "model: m"), agents.CodeCompletionRejected, false, "not_found_error"},
		{anthropicAPI, 429, claude("rate_limit_error", "slow down"), agents.CodeCompletionRateLimited, true, "rate_limit_error"},
		{anthropicAPI, 529, claude("overloaded_error", "Overloaded"), agents.CodeCompletionUnavailable, true, "overloaded_error"},
		{anthropicAPI, 200, "event: error\n" + events(claude("overloaded_error", apiKey)), agents.CodeCompletionUnavailable, true, "overloaded_error"},
		{anthropicAPI, 200, events(claude("api_error", "oops")), agents.CodeCompletionUnavailable, true, "api_error"},
		{anthropicAPI, 200, claudeEnd("refusal"), agents.CodeCompletionRejected, false, "refusal"},
		{anthropicAPI, 200, events(`{"type":"content_block_delta","index":3,"delta":{"text":"stray"}}`), agents.CodeCompletionFailed, true, ""},

		{openaiAPI, 429, `{"error":{"code":"insufficient_quota"}}`, agents.CodeCompletionBillingDenied, false, "insufficient_quota"},
		{openaiAPI, 401, `{"error":{"code":"invalid_api_key","message":"` + apiKey + `"}}`, agents.CodeCompletionUnauthorized, false, "invalid_api_key"},
		{openaiAPI, 200, events(`{"type":"error","code":"rate_limit_exceeded","message":"slow down"}`), agents.CodeCompletionRateLimited, true, "rate_limit_exceeded"},
		{openaiAPI, 200, failed("server_error"), agents.CodeCompletionUnavailable, true, "server_error"},
		{openaiAPI, 200, failed("context_length_exceeded"), agents.CodeCompletionContextTooLarge, false, "context_length_exceeded"},
		{openaiAPI, 200, failed("invalid_prompt"), agents.CodeCompletionRejected, false, "invalid_prompt"},
		{openaiAPI, 200, events(`{"type":"response.incomplete","response":{"incomplete_details":{"reason":"content_filter"}}}`), agents.CodeCompletionRejected, false, "content_filter"},
		{openaiAPI, 200, events(`{"type":"response.failed","response":{}}`), agents.CodeCompletionFailed, true, "response.failed"},
		{openaiAPI, 200, events("[DONE]"), agents.CodeCompletionFailed, true, ""},

		{geminiAPI, 400, google("400", "INVALID_ARGUMENT", apiKey, `{"reason":"API_KEY_INVALID"}`), agents.CodeCompletionUnauthorized, false, "API_KEY_INVALID"},
		{geminiAPI, 400, google("400", "INVALID_ARGUMENT", "The input token count exceeds the maximum number of tokens allowed", ""), agents.CodeCompletionContextTooLarge, false, "INVALID_ARGUMENT"},
		{geminiAPI, 429, google("429", "RESOURCE_EXHAUSTED", "check your plan and billing details", ""), agents.CodeCompletionRateLimited, true, "RESOURCE_EXHAUSTED"},
		{geminiAPI, 503, "[" + google("503", "UNAVAILABLE", "busy", "") + "]", agents.CodeCompletionUnavailable, true, "UNAVAILABLE"},
		{geminiAPI, 200, geminiEnd("STOP") + events(google("500", "INTERNAL", "oops", "")), agents.CodeCompletionUnavailable, true, "INTERNAL"},
		{geminiAPI, 200, geminiParts(`"text":"half"`) + google("503", "UNAVAILABLE", apiKey, ""), agents.CodeCompletionUnavailable, true, "UNAVAILABLE"},
		{geminiAPI, 200, geminiParts(`"text":"half"`) + "{\n  \"error\": {\n    \"code\": 429\n  }\n}\n", agents.CodeCompletionRateLimited, true, "429"},
		{geminiAPI, 200, events(`{"promptFeedback":{"blockReason":"SAFETY"}}`), agents.CodeCompletionRejected, false, "SAFETY"},
		{geminiAPI, 200, geminiEnd("RECITATION"), agents.CodeCompletionRejected, false, "RECITATION"},
		{geminiAPI, 200, geminiEnd("MALFORMED_FUNCTION_CALL"), agents.CodeCompletionFailed, true, "MALFORMED_FUNCTION_CALL"},
		{geminiAPI, 200, geminiEnd("MISSING_THOUGHT_SIGNATURE"), agents.CodeCompletionRejected, false, "MISSING_THOUGHT_SIGNATURE"},
	} {
		_, _, err := c.read(t, canned{status: c.status, body: strings.NewReader(c.body)})
		failure := modelError(t, err)
		assert.Equal(t, c.code, failure.Code, c.body)
		assert.Equal(t, c.retryable, failure.Retryable, c.body)
		assert.Equal(t, c.reason, failure.Details.Reason, c.body)
		assert.NotContains(t, failure.Message, apiKey)
		if c.status != http.StatusOK {
			assert.Equal(t, c.status, failure.Details.Status)
		}
	}
}

// Rules: X3.
func TestTheDelayComesFromTheHeaderOrGeminisBody(t *testing.T) {
	_, _, err := anthropicAPI.read(t, canned{429, http.Header{"Retry-After": {"7"}}, http.NoBody})
	assert.Equal(t, 7*time.Second, modelError(t, err).RetryAfter)

	const body = `{"error":{"code":429,"details":[{"violations":[]},{"@type":"type.googleapis.com/google.rpc.RetryInfo","retryDelay":"48.5s"}]}}`
	_, _, err = geminiAPI.read(t, canned{status: 429, body: strings.NewReader(body)})
	assert.Equal(t, 48500*time.Millisecond, modelError(t, err).RetryAfter)
}

// Rules: X4.
func TestAMissingKeyIsNamed(t *testing.T) {
	s := chatAPI.serve(t)
	for variable, model := range map[string]agents.Model{
		"ANTHROPIC_API_KEY": anthropic.New("m", &anthropic.Options{BaseURL: s.url}),
		"OPENAI_API_KEY":    openai.New("m", &openai.Options{BaseURL: s.url}),
		"GEMINI_API_KEY":    gemini.New("m", &gemini.Options{BaseURL: s.url}),
	} {
		t.Setenv(variable, "")
		_, exchanges, err := s.playTo(t, model, ask("go"), "")
		assert.Equal(t, agents.CodeCompletionUnauthorized, modelError(t, err).Code)
		assert.ErrorContains(t, err, variable)
		assert.Empty(t, exchanges)
	}
}
