package openai

import (
	"encoding/json"
	"strings"
	"sync/atomic"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/models/internal/wire"
)

// minOutputTokens is the lowest cap that the API takes.
const minOutputTokens = 16

type protocol struct {
	// unverified is set once OpenAI has refused reasoning summaries to the organisation.
	unverified atomic.Bool
}

type request struct {
	Model           string            `json:"model"`
	Instructions    string            `json:"instructions,omitempty"`
	Tools           []tool            `json:"tools,omitempty"`
	Input           []json.RawMessage `json:"input"`
	Stream          bool              `json:"stream"`
	Store           bool              `json:"store"`
	Include         []string          `json:"include,omitempty"`
	Reasoning       reasoningOptions  `json:"reasoning,omitzero"`
	Temperature     *float64          `json:"temperature,omitempty"`
	MaxOutputTokens int               `json:"max_output_tokens,omitempty"`
	PromptCacheKey  string            `json:"prompt_cache_key,omitempty"`
	Text            struct {
		Format *format `json:"format"`
	} `json:"text,omitzero"`
}

type tool struct {
	Type        string          `json:"type"`
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters"`
	// Strict is sent as false: left out, it makes optional arguments required.
	Strict bool `json:"strict"`
}

type reasoningOptions struct {
	Effort  string `json:"effort,omitempty"`
	Summary string `json:"summary,omitempty"`
}

type format struct {
	Type string `json:"type"`
	wire.NamedSchema
}

func (p *protocol) Learn(_, refusal string) bool {
	if !strings.Contains(refusal, "reasoning summaries") {
		return false
	}
	p.unverified.Store(true)
	return true
}

func (*protocol) SchemaUse(req *agents.ModelRequest) wire.SchemaUse {
	if wire.DescribesObject(req.OutputSchema) {
		return wire.AsParameter
	}
	return wire.AsInstruction
}

func (p *protocol) Encode(req *agents.ModelRequest) (path string, body []byte, err error) {
	out := &request{
		Model:          req.Model,
		Instructions:   req.Instructions,
		Stream:         true,
		Temperature:    req.Temperature,
		PromptCacheKey: wire.CacheKey(req.SessionID),
	}
	if out.Input, err = input(req.Messages); err != nil {
		return "", nil, err
	}
	for _, t := range req.Tools {
		out.Tools = append(out.Tools, tool{Type: "function", Name: wire.ToolName(t.ID), Description: t.Description, Parameters: t.InputSchema})
	}
	if req.MaxOutputTokens > 0 {
		out.MaxOutputTokens = max(req.MaxOutputTokens, minOutputTokens)
	}
	if len(req.OutputSchema) > 0 {
		out.Text.Format = &format{"json_schema", wire.NameSchema(req.OutputSchema)}
	}
	if !wire.OpenAIPlain(req.Model) {
		p.reason(out, req.ReasoningEffort)
	}
	body, err = json.Marshal(out)
	return "responses", body, err
}

func (p *protocol) reason(out *request, effort string) {
	out.Reasoning.Effort = effort
	known := wire.OpenAIReasons(out.Model, effort)
	if effort == "none" || (effort == "" && !known) {
		return
	}
	out.Include = []string{"reasoning.encrypted_content"}
	if !p.unverified.Load() && effort != "" {
		out.Reasoning.Summary = "auto"
	}
	if known {
		out.Temperature = nil
	}
}
