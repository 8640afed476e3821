// Package completions is the codec for streaming Chat Completions, which
// packages chat and mistral configure.
package completions

import (
	"strings"
	"sync"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/models/internal/wire"
)

// A Codec is the [wire.Protocol] of one server.
type Codec struct {
	Dialect
	// signing holds the models that have refused a call for want of a signature.
	signing sync.Map
}

// Learn implements [wire.Learner]. Another server may refuse the placeholder, so it is sent only on demand.
func (c *Codec) Learn(model, refusal string) bool {
	if !strings.Contains(refusal, "thought_signature") {
		return false
	}
	c.signing.Store(model, true)
	return true
}

// A Dialect holds the ways in which servers differ. Package chat documents the
// settings that it exposes.
type Dialect struct {
	MaxCompletionTokens  bool
	OmitStreamOptions    bool
	PromptCacheKey       bool
	AlternateRoles       bool
	TextOnly             bool
	OmitReasoning        bool
	NeedReasoningContent bool
	SchemaWithTools      bool
	OmitSchema           bool
	// Mistral allows reasoning only as a content part, and audio only as bare base64.
	Mistral bool
}

// MistralDialect is what Mistral's API accepts, and no more.
var MistralDialect = Dialect{OmitStreamOptions: true, PromptCacheKey: true, AlternateRoles: true, Mistral: true}

// SchemaUse implements [wire.Protocol].
func (d Dialect) SchemaUse(req *agents.ModelRequest) wire.SchemaUse {
	switch {
	// Beside tools, Mistral and Groq refuse a schema, and a local server holds
	// every reply to it, so that no tool is ever called.
	case d.OmitSchema, len(req.Tools) > 0 && !d.SchemaWithTools, !wire.DescribesObject(req.OutputSchema):
		return wire.AsInstruction
	case d.SchemaWithTools, d.Mistral:
		return wire.AsParameter
	}
	// Some servers ignore the parameter, and others never show it to the model.
	return wire.AsParameter | wire.AsInstruction
}

// NewDecoder implements [wire.Protocol].
func (Dialect) NewDecoder(draft *wire.Draft) wire.ReplyDecoder { return &decoder{draft: draft} }
