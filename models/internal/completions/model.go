// Package completions is the codec for streaming Chat Completions, which
// packages chat and mistral configure.
package completions

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/models/internal/wire"
)

// A Dialect holds the ways in which servers differ. Package chat documents
// the settings that it exposes.
type Dialect struct {
	MaxCompletionTokens  bool
	OmitStreamOptions    bool
	PromptCacheKey       bool
	AlternateRoles       bool
	TextOnly             bool
	OmitReasoning        bool
	NeedReasoningContent bool
	// Mistral allows reasoning only as a content part, and audio only as bare base64.
	Mistral bool
}

// MistralDialect is what Mistral's API accepts, and no more.
var MistralDialect = Dialect{OmitStreamOptions: true, PromptCacheKey: true, AlternateRoles: true, Mistral: true}

// A Model is an [agents.Model] on one server.
type Model struct {
	// Provider marks the reasoning state that this server may be sent again.
	Provider string
	Name     string
	Endpoint wire.Endpoint
	Dialect  Dialect
}

// Complete implements [agents.Model].
func (m *Model) Complete(ctx context.Context, req *agents.ModelRequest, onText func(string)) (*agents.ModelReply, error) {
	name := cmp.Or(req.Model, m.Name)
	body, err := json.Marshal(m.encode(name, req))
	if err != nil {
		return nil, wire.Permanent("the request cannot be written as JSON: %v", err)
	}
	decoder := &decoder{onText: onText}
	if err := m.Endpoint.Stream(ctx, "chat/completions", body, decoder); err != nil {
		return nil, err
	}
	reply := decoder.reply(req.Tools)
	if data := decoder.reasoning.state(reply.Truncated); data != nil {
		reply.State = &agents.ProviderState{Provider: m.Provider, Model: name, Data: data}
	}
	return reply, nil
}
