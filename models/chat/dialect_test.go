package chat

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDialectGoesByHostThenModel(t *testing.T) {
	assert.Zero(t, *dialectFor("localhost", "qwen3"))
	assert.Zero(t, *dialectFor("api.openai.com.example", "qwen3"))
	assert.True(t, dialectFor("openrouter.ai", "mistralai/Devstral").AlternateRoles)
	assert.True(t, dialectFor("api.openai.com", "m").MaxCompletionTokens)
	assert.True(t, dialectFor("api.mistral.ai", "m").OmitStreamOptions)
	assert.Equal(t, "api-key", dialectFor("mine.openai.azure.com", "m").APIKeyHeader)
	assert.Equal(t, ReplayNever, dialectFor("api.groq.com", "m").Reasoning)
	assert.Equal(t, ReplayAlways, dialectFor("api.deepseek.com", "m").Reasoning)
}
