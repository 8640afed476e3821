package models_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/perdure-run/agents"
)

// refused returns what a model makes of an error with the given status and fields.
func (p provider) refused(t *testing.T, status int, message string, fields ...string) *agents.ModelError {
	t.Helper()
	body := `{"error":{` + strings.Join(append(fields, `"message":`+quote(message)), ",") + `}}`
	if status == 200 {
		body = events(`{"type":"error",` + body[1:])
	}
	_, _, err := p.read(t, canned{status: status, body: strings.NewReader(body)})
	return modelError(t, err)
}

// Rules: X4.
func TestAnOverflowStatesItsLimit(t *testing.T) {
	const perMinute = "Request too large for gpt-4.1 in organization org-7 on tokens per min (TPM): Limit 30000, Requested 37313."
	for _, c := range []struct {
		status         int
		message, field string
		limit          int
	}{
		{429, perMinute, `"code":"rate_limit_exceeded"`, 30_000},
		{200, perMinute, `"code":"rate_limit_exceeded"`, 30_000},
		{413, "Request too large for model `llama-3.1-8b` on tokens per minute (TPM): Limit 6000, Requested 9000", "", 6000},
		{429, "Request too large for gpt-4o on input-images per min: Limit 250, Requested 300.", "", 0},
		{413, "Request exceeds the maximum size", "", 0},
		{200, "no", `"type":"request_too_large"`, 0},
		{400, "Request payload size exceeds the limit: 20971520 bytes.", "", 0},
		{400, "prompt is too long: 213462 tokens > 200000 maximum", "", 200_000},
		{400, "input length and `max_tokens` exceed context limit: 188240 + 32000 > 200000, decrease input length", "", 168_000},
		{400, "Input tokens exceed the configured limit of 272000 tokens. Your messages resulted in 284034 tokens.", "", 272_000},
		{400, "Your input exceeds the context window of this model.", "", 0},
		{400, "This model's maximum context length is 128000 tokens. However, your messages resulted in 130000 tokens.", "", 128_000},
		{400, "This model's maximum context length is 8192 tokens. However, you requested 9000 tokens (8000 in the messages, 1000 in the completion).", "", 7192},
		{400, "This endpoint's maximum context length is 8192 tokens. However, you requested about 9900 tokens (900 of text input, 9000 in the output).", "", 8192},
		{400, "This model's maximum context length is 4096 tokens. However, you requested 96 output tokens and your prompt contains 4001 input tokens", "", 4000},
		{400, "The prompt (length 5000) is longer than the maximum model length of 4096.", "", 4096},
		{400, "Input length (265330) exceeds model's maximum context length (262144).", "", 262_144},
		{400, "Requested token count exceeds the model's maximum context length of 131,072 tokens", "", 131_072},
		{400, "Input length 9000 exceeds the maximum allowed input length of 8000 tokens.", "", 8000},
		{400, "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575).", "", 1_048_575},
		{400, "The input token count exceeds the maximum number of tokens allowed 1048576.", "", 1_048_576},
		{400, "Prompt contains 140000 tokens and 0 draft tokens, too large for model with 131072 maximum context length", "", 131_072},
		{400, "This model's maximum prompt length is 131072 but the request contains 537812 tokens.", "", 131_072},
		{400, "The input (9000 tokens) is longer than the model's context length (8192 tokens).", "", 8192},
		{400, "request (5000 tokens) exceeds the available context size (4096 tokens), try increasing it", "", 4096},
		{400, "the request exceeds the available context size, try increasing it", `"n_ctx":4096`, 4096},
		{200, "The number of tokens to keep from the initial prompt is greater than the context length.", "", 0},
		{400, "The number of tokens to keep from the initial prompt is greater than the context length (n_keep: 5000 >= n_ctx: 4096).", "", 4096},
		{400, "Trying to keep the first 9000 tokens. However, the model is loaded with context length of only 4096 tokens", "", 4096},
		{400, "prompt too long; exceeded max context length by 120 tokens", "", 0},
		{400, "Prompt too long: 9000 tokens exceeds max context window of 8192 tokens", "", 8192},
		{400, "prompt token count of 70000 exceeds the limit of 64000", "", 64_000},
		{400, "Your request exceeded model token limit: 262144 (requested: 291351)", "", 262_144},
		{400, "Range of input length should be [1, 30720]", "", 30_720},
		{400, "This model's maximum context length is 99999999999999999999999 tokens", "", 0},
	} {
		for _, p := range providers {
			failure := p.refused(t, c.status, c.message, strings.Fields(c.field)...)
			assert.Equal(t, agents.CodeCompletionContextTooLarge, failure.Code, c.message)
			assert.False(t, failure.Retryable, c.message)
			assert.Equal(t, c.limit, failure.TokenLimit, c.message)
		}
	}

	passing := openaiAPI.refused(t, 429, "Rate limit reached for gpt-4.1 on tokens per min (TPM): Limit 30000, Used 29000, Requested 2000.")
	assert.Equal(t, agents.CodeCompletionRateLimited, passing.Code)
	assert.Zero(t, passing.TokenLimit)
}

func TestWindowsAreThoseOfThePriceList(t *testing.T) {
	for _, c := range []struct {
		provider
		window int
		names  string
	}{
		{anthropicAPI, 1_000_000, "claude-sonnet-4-6 claude-opus-4-8 claude-opus-5-5 claude-sonnet-5 claude-fable-5"},
		{anthropicAPI, 200_000, "claude-haiku-4-5-20251001 claude-sonnet-4-20250514 claude-opus-4-1 claude-3-7-sonnet-latest"},
		{openaiAPI, 1_050_000, "gpt-6-astra"},
		{mistralAPI, 262_144, "mistral-medium-3-5 devstral-2512"},
		{mistralAPI, 256_000, "codestral-latest"},
	} {
		for name := range strings.FieldsSeq(c.names) {
			assert.Equal(t, c.window, c.connect(name, "", nil).(agents.ModelDescriber).Describe("").ContextWindow, name)
		}
	}
}
