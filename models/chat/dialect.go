package chat

import (
	"strings"

	"github.com/perdure-run/agents/models/internal/completions"
)

// A Dialect holds the ways in which servers differ. The zero Dialect suits
// vLLM, Ollama, llama.cpp, OpenRouter and xAI.
type Dialect struct {
	// MaxCompletionTokens sends the output cap as max_completion_tokens, not max_tokens.
	MaxCompletionTokens bool
	// OmitStreamOptions leaves out stream_options, which asks for the usage.
	OmitStreamOptions bool
	// PromptCacheKey sends the session id as prompt_cache_key.
	PromptCacheKey bool
	// AlternateRoles is for chat templates that insist on turn-taking. It joins
	// consecutive user messages, and puts a short assistant message between a
	// tool result and a user message.
	AlternateRoles bool
	// TextOnly replaces images and audio by a note, for a model that refuses them.
	TextOnly bool
	// Reasoning says how earlier reasoning is sent back.
	Reasoning ReasoningReplay
	// Schema says when the schema of the final answer is sent as response_format.
	// Otherwise it is put in the instructions.
	Schema SchemaSupport
	// APIKeyHeader is the header for the bare key. Empty sends a bearer token.
	APIKeyHeader string
}

// ReasoningReplay says how a model's reasoning is sent back to it in later
// requests. Reasoning from another server or model never is.
type ReasoningReplay int

// The ways to replay reasoning.
const (
	ReplayAsReceived ReasoningReplay = iota // in the field that it came in
	ReplayNever                             // not at all
	ReplayAlways                            // as received, and reasoning_content is sent even when empty
)

// SchemaSupport says when a server takes a JSON Schema as response_format.
type SchemaSupport int

// The degrees of support.
const (
	SchemaWithoutTools SchemaSupport = iota // in a request with no tools; the instructions hold it too
	SchemaAlways                            // beside tools as well
	SchemaNever                             // not at all
)

const azureSuffix = ".openai.azure.com"

func dialectFor(host, model string) *Dialect {
	switch {
	case host == "api.openai.com":
		return &Dialect{MaxCompletionTokens: true, PromptCacheKey: true, Schema: SchemaAlways}
	case strings.HasSuffix(host, azureSuffix):
		return &Dialect{MaxCompletionTokens: true, APIKeyHeader: "api-key", Schema: SchemaAlways}
	case host == "api.groq.com":
		return &Dialect{Reasoning: ReplayNever}
	case host == "api.deepseek.com":
		return &Dialect{Reasoning: ReplayAlways, Schema: SchemaNever}
	case host == "api.mistral.ai":
		return &Dialect{OmitStreamOptions: true, PromptCacheKey: true, AlternateRoles: true}
	}
	// Mistral's order rules come with its models, whoever hosts them.
	return &Dialect{AlternateRoles: strings.Contains(strings.ToLower(model), "mistral")}
}

func (d *Dialect) codec() completions.Dialect {
	return completions.Dialect{
		MaxCompletionTokens:  d.MaxCompletionTokens,
		OmitStreamOptions:    d.OmitStreamOptions,
		PromptCacheKey:       d.PromptCacheKey,
		AlternateRoles:       d.AlternateRoles,
		TextOnly:             d.TextOnly,
		OmitReasoning:        d.Reasoning == ReplayNever,
		NeedReasoningContent: d.Reasoning == ReplayAlways,
		SchemaWithTools:      d.Schema == SchemaAlways,
		OmitSchema:           d.Schema == SchemaNever,
	}
}
