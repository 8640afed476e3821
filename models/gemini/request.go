package gemini

import (
	"encoding/json"
	"net/url"
	"regexp"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/models/internal/wire"
)

type protocol struct{}

type request struct {
	System   *content  `json:"systemInstruction,omitempty"`
	Tools    []tools   `json:"tools,omitempty"`
	Contents []content `json:"contents"`
	Config   config    `json:"generationConfig,omitzero"`
}

type tools struct {
	Functions []function `json:"functionDeclarations"`
}

type function struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parametersJsonSchema"`
}

type config struct {
	Temperature     *float64        `json:"temperature,omitempty"`
	MaxOutputTokens int             `json:"maxOutputTokens,omitempty"`
	Thinking        *thinking       `json:"thinkingConfig,omitempty"`
	MIMEType        string          `json:"responseMimeType,omitempty"`
	Schema          json.RawMessage `json:"responseJsonSchema,omitempty"`
}

type thinking struct {
	IncludeThoughts bool   `json:"includeThoughts,omitempty"`
	Budget          *int   `json:"thinkingBudget,omitempty"`
	Level           string `json:"thinkingLevel,omitempty"`
}

var version = regexp.MustCompile(`gemini-(\d+)(?:\.(\d+))?`)

var outputSubset = wire.Subset{
	Keywords: []string{"$id", "$anchor", "oneOf", "prefixItems", "minItems", "maxItems", "minimum", "maximum", "propertyOrdering"},
}

func (protocol) SchemaUse(req *agents.ModelRequest) wire.SchemaUse {
	if (len(req.Tools) > 0 && wire.GenerationOf(version, req.Model).Before(3)) || !outputSubset.Holds(req.OutputSchema) {
		return wire.AsInstruction
	}
	return wire.AsParameter
}

func (protocol) Encode(req *agents.ModelRequest) (path string, body []byte, err error) {
	generation := wire.GenerationOf(version, req.Model)
	out := &request{
		Contents: contents(req.Messages, !generation.Before(3)),
		Config:   config{Temperature: req.Temperature, MaxOutputTokens: req.MaxOutputTokens},
	}
	if !wire.Blank(req.Instructions) {
		out.System = &content{Parts: []part{{Text: &req.Instructions}}}
	}
	var functions []function
	for _, t := range req.Tools {
		functions = append(functions, function{wire.ToolName(t.ID), t.Description, t.InputSchema})
	}
	if functions != nil {
		out.Tools = []tools{{functions}}
	}
	if len(req.OutputSchema) > 0 {
		out.Config.MIMEType, out.Config.Schema = "application/json", req.OutputSchema
	}
	effort, err := wire.ParseEffort(req.ReasoningEffort)
	if err != nil {
		return "", nil, err
	}
	out.Config.Thinking = think(generation, strings.Contains(req.Model, "-pro"), effort)
	body, err = json.Marshal(out)
	// Escaped, since a session's caller may choose the name.
	return "models/" + url.PathEscape(strings.TrimPrefix(req.Model, "models/")) + ":streamGenerateContent", body, err
}

// think asks for the nearest effort that the model has.
func think(generation wire.Generation, pro bool, effort wire.Effort) *thinking {
	switch {
	case effort == wire.EffortUnset, generation.Before(2.5):
		return nil
	case generation.Before(3):
		if pro {
			effort = max(effort, wire.EffortMinimal)
		}
		return &thinking{IncludeThoughts: effort > wire.EffortNone, Budget: new(effort.Budget())}
	case pro && generation == 3 && effort == wire.EffortMedium:
		effort = wire.EffortHigh
	case pro, !generation.Before(3.7):
		effort = max(effort, wire.EffortLow)
	}
	effort = min(max(effort, wire.EffortMinimal), wire.EffortHigh)
	return &thinking{IncludeThoughts: true, Level: strings.ToUpper(effort.String())}
}
