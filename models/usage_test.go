package models_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
)

func TestAReplyNamesItsModelAndCountsCacheWrites(t *testing.T) {
	chatUsage := func(fields string) string {
		return events(`{"model":"m-1","choices":[]}`, `{"model":"","usage":{"prompt_tokens":100,"completion_tokens":7,`+fields+`}}`, "[DONE]")
	}
	for _, c := range []struct {
		provider
		stream  string
		written int
	}{
		{anthropicAPI, events(`{"type":"message_start","message":{"model":"m-1","usage":{"input_tokens":5,"cache_read_input_tokens":80,"cache_creation_input_tokens":15}}}`,
			`{"type":"message_delta","usage":{"output_tokens":7}}`, `{"type":"message_stop"}`), 15},
		{openaiAPI, events(`{"type":"response.completed","response":{"model":"m-1","usage":{"input_tokens":100,"output_tokens":7,` +
			`"input_tokens_details":{"cached_tokens":80,"cache_write_tokens":15}}}}`), 15},
		{geminiAPI, events(`{"modelVersion":"m-1"}`,
			`{"candidates":[{"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":100,"cachedContentTokenCount":80,"candidatesTokenCount":7}}`), 0},
		{chatAPI, chatUsage(`"prompt_tokens_details":{"cached_tokens":80,"cache_write_tokens":15}`), 15},
		{chatAPI, chatUsage(`"prompt_tokens_details":{"cached_tokens":80,"cache_creation_tokens":15}`), 15},
		{chatAPI, chatUsage(`"prompt_tokens_details":{"cached_tokens":80,"cache_creation_input_tokens":15}`), 15},
		{chatAPI, chatUsage(`"cache_read_input_tokens":80,"cache_creation_input_tokens":15`), 15},
		{mistralAPI, chatUsage(`"prompt_tokens_details":{"cached_tokens":80}`), 0},
	} {
		reply, _, err := c.read(t, streamed(c.stream))
		require.NoError(t, err)
		assert.Equal(t, "m-1", reply.Model, c.stream)
		assert.Equal(t, agents.Usage{Input: 100, Output: 7, Cached: 80, CacheWritten: c.written}, reply.Usage, c.stream)
	}
}
