package anthropic

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/models/internal/wire"
)

type protocol struct{ cache bool }

type request struct {
	Model        string       `json:"model"`
	MaxTokens    int          `json:"max_tokens"`
	Stream       bool         `json:"stream"`
	System       []block      `json:"system,omitempty"`
	Tools        []tool       `json:"tools,omitempty"`
	ToolChoice   *tag         `json:"tool_choice,omitempty"`
	Messages     []message    `json:"messages"`
	Temperature  *float64     `json:"temperature,omitempty"`
	Thinking     *thinking    `json:"thinking,omitempty"`
	OutputConfig outputConfig `json:"output_config,omitzero"`
}

type tag struct {
	Type string `json:"type"`
}

type tool struct {
	Name         string          `json:"name"`
	Description  string          `json:"description,omitempty"`
	InputSchema  json.RawMessage `json:"input_schema"`
	CacheControl *tag            `json:"cache_control,omitempty"`
}

type outputConfig struct {
	Effort string  `json:"effort,omitempty"`
	Format *format `json:"format,omitempty"`
}

type format struct {
	Type   string          `json:"type"`
	Schema json.RawMessage `json:"schema"`
}

// version matches claude-3-7-sonnet and claude-opus-4-1, and takes no date for a minor version.
var version = regexp.MustCompile(`claude-(?:[a-z]+-)?(\d+)(?:[-.](\d)\b)?`)

var outputSubset = wire.Subset{
	Keywords: []string{"allOf", "const"},
	Formats:  []string{"date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid"},
	Closed:   true,
}

func (protocol) SchemaUse(req *agents.ModelRequest) wire.SchemaUse {
	if wire.GenerationOf(version, req.Model).Before(4.5) || !outputSubset.Holds(req.OutputSchema) {
		return wire.AsInstruction
	}
	return wire.AsParameter
}

func (p protocol) Encode(req *agents.ModelRequest) (path string, body []byte, err error) {
	effort, err := wire.ParseEffort(req.ReasoningEffort)
	if err != nil {
		return "", nil, err
	}
	generation := wire.GenerationOf(version, req.Model)
	out := &request{
		Model:     req.Model,
		MaxTokens: cmp.Or(req.MaxOutputTokens, defaultMaxTokens(req.Model, effort)),
		Stream:    true,
		System:    appendText(nil, req.Instructions),
		Messages:  messages(req.Messages),
	}
	out.declareTools(req.Tools)
	out.think(generation, effort)
	// A temperature is refused above 1, beside thinking, and by the newest models.
	if req.Temperature != nil && !out.Thinking.on() && (generation.Before(4.7) || !strings.Contains(req.Model, "claude")) {
		out.Temperature = new(min(*req.Temperature, 1))
	}
	if len(req.OutputSchema) > 0 {
		out.OutputConfig.Format = &format{"json_schema", req.OutputSchema}
	}
	if p.cache {
		out.markForCache()
	}
	body, err = json.Marshal(out)
	return "messages", body, err
}

// defaultMaxTokens is a cap that every model of a generation takes. The API demands one.
func defaultMaxTokens(model string, effort wire.Effort) int {
	switch generation := wire.GenerationOf(version, model); {
	case generation.Before(3.5):
		return 4096
	case generation.Before(3.7):
		return 8192
	case effort >= wire.EffortXHigh && !generation.Before(4.6) && strings.Contains(model, "claude"):
		// With less, the reply may end in mid-thought.
		return 64_000
	}
	return 32_000
}

func (r *request) declareTools(tools []agents.ModelTool) {
	for _, t := range tools {
		r.Tools = append(r.Tools, tool{Name: wire.ToolName(t.ID), Description: t.Description, InputSchema: t.InputSchema})
	}
	if len(tools) > 0 {
		return
	}
	// Calls may be refused in a request without tools, so theirs are declared and forbidden.
	for _, m := range r.Messages {
		for _, b := range m.Content {
			if b.Type == blockToolUse && !slices.ContainsFunc(r.Tools, func(t tool) bool { return t.Name == b.Name }) {
				r.Tools = append(r.Tools, tool{Name: b.Name, InputSchema: json.RawMessage(`{"type":"object"}`)})
				r.ToolChoice = &tag{"none"}
			}
		}
	}
}

// markForCache sets three of the four marks allowed: after what all sessions
// share, at the end, and where the previous request ended. The last is needed
// as the API looks back only 20 blocks from a mark, and many calls are more.
func (r *request) markForCache() {
	mark := &tag{"ephemeral"}
	if len(r.System) > 0 {
		r.System[0].CacheControl = mark
	} else if n := len(r.Tools); n > 0 {
		r.Tools[n-1].CacheControl = mark
	}
	marks := 0
	for i, m := range slices.Backward(r.Messages) {
		endsRequest := i == len(r.Messages)-1 || r.Messages[i+1].Role == agents.RoleAssistant
		if n := len(m.Content); marks < 2 && endsRequest && m.Role == agents.RoleUser && n > 0 {
			m.Content[n-1].CacheControl = mark
			marks++
		}
	}
}
