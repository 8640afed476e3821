package wire

import (
	"encoding/json"
	"slices"

	"github.com/perdure-run/agents"
)

// A SchemaUse holds the ways in which a request asks for its output schema.
type SchemaUse int

const (
	AsParameter SchemaUse = 1 << iota
	AsInstruction
)

// schemaInstruction is recognised by the scripted server in agentstest.
const schemaInstruction = "Your final answer must be one JSON value, with no code fence or other text around it, that is valid under this JSON Schema:\n"

func (u SchemaUse) apply(req agents.ModelRequest) *agents.ModelRequest {
	if u&AsInstruction != 0 {
		if req.Instructions != "" {
			req.Instructions += "\n\n"
		}
		req.Instructions += schemaInstruction + string(req.OutputSchema)
	}
	if u&AsParameter == 0 {
		req.OutputSchema = nil
	}
	return &req
}

// DescribesObject says whether a schema has the type object and no other.
func DescribesObject(schema json.RawMessage) bool {
	return read[string](readObject(schema).get("type")) == "object"
}

// A Subset is the part of JSON Schema that a provider can hold a reply to.
type Subset struct {
	// Keywords are those beyond the ones that every provider knows.
	Keywords []string
	// Formats is nil for any.
	Formats []string
	// Closed demands "additionalProperties": false of each object.
	Closed bool
	// AllRequired demands that each object require all its properties.
	AllRequired bool
}

var commonKeywords = []string{
	"type", "title", "description", "enum", "format", "items", "anyOf",
	"properties", "required", "additionalProperties", "$defs", "$ref",
}

// Holds says whether a schema stays within the subset.
func (s Subset) Holds(schema json.RawMessage) bool {
	o := readObject(schema)
	typed := slices.ContainsFunc(o, func(m member) bool {
		return m.name == "type" || m.name == "$ref" || slices.Contains(combinators, m.name)
	})
	holds := typed && s.allows(o)
	for _, m := range o {
		holds = holds && (slices.Contains(commonKeywords, m.name) || slices.Contains(s.Keywords, m.name))
		withSubschemas(m, func(inner json.RawMessage) json.RawMessage {
			holds = holds && (m.name == "additionalProperties" && string(inner) == "false" || s.Holds(inner))
			return inner
		})
	}
	return holds
}

func (s Subset) allows(o object) bool {
	types := o.types()
	switch {
	case o.get("$ref") != nil && len(o) > 1,
		o.get("format") != nil && s.Formats != nil && !slices.Contains(s.Formats, read[string](o.get("format"))),
		slices.Contains(types, "array") && o.get("items") == nil && o.get("prefixItems") == nil,
		slices.Contains(types, "object") && s.Closed && string(o.get("additionalProperties")) != "false":
		return false
	case s.AllRequired:
		required := read[[]string](o.get("required"))
		return !slices.ContainsFunc(readObject(o.get("properties")), func(p member) bool { return !slices.Contains(required, p.name) })
	}
	return true
}

// A NamedSchema is an output schema as OpenAI's two protocols take it.
type NamedSchema struct {
	Name   string          `json:"name"`
	Schema json.RawMessage `json:"schema"`
	Strict bool            `json:"strict"`
}

var strictSubset = Subset{
	Keywords: []string{
		"$schema", "const", "pattern", "minItems", "maxItems",
		"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf",
	},
	Formats: []string{"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"},
	Closed:  true, AllRequired: true,
}

// NameSchema asks for strict mode where the schema allows it.
func NameSchema(schema json.RawMessage) NamedSchema {
	return NamedSchema{Name: "answer", Schema: schema, Strict: strictSubset.Holds(schema)}
}
