package models_test

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
)

const (
	closedSchema = `{"type":"object","properties":{"z":{"type":"string"},"a":{"type":["null","array"],"items":{"type":"number"}}},"required":["z","a"],"additionalProperties":false}`
	looseSchema  = `{"type":"object","properties":{"z":{"type":"string","minLength":1}}}`
	listSchema   = `{"type":"array","items":{"type":"string"}}`
)

// schemaSent returns the schema that a request has as a parameter, and whether its instructions hold schema.
func (e exchange) schemaSent(schema string) (parameter string, instructed bool) {
	parameter = e.field("output_config", "format", "schema") + e.field("text", "format", "schema") +
		e.field("generationConfig", "responseJsonSchema") + e.field("response_format", "json_schema", "schema")
	return parameter, strings.Contains(e.body, strings.Trim(quote(schema), `"`))
}

// Rules: G1.
func TestTheModelIsAskedForTheOutputSchema(t *testing.T) {
	for _, c := range []struct {
		provider
		schema                       string
		tools, parameter, instructed bool
	}{
		{provider: anthropicAPI, schema: closedSchema, tools: true, parameter: true},
		{provider: anthropicAPI, schema: looseSchema, instructed: true},
		{provider: anthropicAPI.with("claude-3-7-sonnet-latest"), schema: closedSchema, instructed: true},
		{provider: openaiAPI, schema: closedSchema, tools: true, parameter: true},
		{provider: openaiAPI, schema: looseSchema, parameter: true},
		{provider: openaiAPI, schema: listSchema, instructed: true},
		{provider: geminiAPI, schema: listSchema, tools: true, parameter: true},
		{provider: geminiAPI, schema: looseSchema, instructed: true},
		{provider: geminiAPI.with("gemini-2.5-flash"), schema: closedSchema, parameter: true},
		{provider: geminiAPI.with("gemini-2.5-flash"), schema: closedSchema, tools: true, instructed: true},
		{provider: mistralAPI, schema: closedSchema, parameter: true},
		{provider: mistralAPI, schema: closedSchema, tools: true, instructed: true},
		{provider: chatAPI, schema: looseSchema, parameter: true, instructed: true},
		{provider: chatAPI, schema: closedSchema, tools: true, instructed: true},
	} {
		req := ask("go")
		req.OutputSchema = json.RawMessage(c.schema)
		if !c.tools {
			req.Tools = nil
		}
		_, sent := c.serve(t).accept(t, req, answer{text: "{}"})
		parameter, instructed := sent.schemaSent(c.schema)
		assert.Equal(t, c.parameter, parameter == c.schema, sent.body)
		assert.Equal(t, c.instructed, instructed, sent.body)
		assert.Contains(t, sent.body, "Be brief.")
		if strict := sent.field("text", "format", "strict") + sent.field("response_format", "json_schema", "strict"); strict != "" {
			assert.Equal(t, c.schema == closedSchema, strict == "true", sent.body)
		}
	}
}

// Rules: G1.
func TestARefusedOutputSchemaMovesToTheInstructions(t *testing.T) {
	eachProvider(t, func(t *testing.T, s *server) {
		s.objection = func(body string) error {
			if strings.Contains(body, closedSchema) {
				return errors.New("the schema is too complex")
			}
			return nil
		}
		req := ask("go")
		req.Tools, req.OutputSchema = nil, json.RawMessage(closedSchema)
		_, exchanges, err := s.play(t, req, s.stream(answer{text: "{}"}))
		require.NoError(t, err)
		require.Len(t, exchanges, 2)
		_, instructed := exchanges[1].schemaSent(closedSchema)
		assert.True(t, instructed)
	})
}

// Rules: G1.
func TestAScriptSeesTheOutputSchemaHoweverItWasSent(t *testing.T) {
	kit := agentstest.NewMistralServer(agentstest.Sequence(agentstest.Say("{}")))
	defer kit.Close()
	for i, tools := range [][]agents.ModelTool{nil, {findTool}} {
		req := ask("go")
		req.Tools, req.OutputSchema = tools, json.RawMessage(closedSchema)
		_, err := kit.Model().Complete(t.Context(), req, nil)
		require.NoError(t, err)
		assert.Equal(t, req.OutputSchema, kit.Requests()[i].OutputSchema)
		assert.Equal(t, req.Instructions, kit.Requests()[i].Instructions)
	}
}

// oddSchemas are of the kinds that MCP servers list and providers refuse, each with what is sent.
var oddSchemas = map[string]string{
	`true`: `{"type":"object","properties":{}}`,
	`{"type":["object","null"],"properties":[],"required":null}`:                        `{"type":"object","properties":{}}`,
	`{"properties":{"z":{"type":"array"},"a":true,"m":{"type":"any","required":true}}}`: `{"properties":{"z":{"type":"array","items":{}},"a":{},"m":{}},"type":"object"}`,
	`{"type":"object","required":["a"]}`:                                                `{"type":"object","required":["a"],"properties":{"a":{}}}`,
	`{"type":"object","properties":{"a":{"$ref":"#/components/A","title":"A"}}}`:        `{"type":"object","properties":{"a":{"title":"A"}}}`,

	`{"type":"object","properties":{"a":{"minimum":0,"exclusiveMinimum":true,"maximum":9007199254740993,"exclusiveMaximum":false}}}`: `{"type":"object","properties":{"a":{"exclusiveMinimum":0,"maximum":9007199254740993}}}`,

	`{"type":"object","properties":{"a":{"type":"array","items":[{"type":"string"}]},"b":{"$ref":"#/properties/a/items/0"}}}`: `{"type":"object","properties":{"a":{"type":"array","prefixItems":[{"type":"string"}],"items":{}},"b":{}}}`,

	`{"$ref":"#/$defs/N","$defs":{"N":{"type":"object","properties":{"next":{"$ref":"#/$defs/N"}}}}}`: `{"$defs":{"N":{"type":"object","properties":{"next":{"$ref":"#/$defs/N"}}}},"type":"object","properties":{"next":{"$ref":"#/$defs/N"}}}`,

	`{"oneOf":[{"properties":{"k":{"const":1}}},{"properties":{"k":{"const":2}}}]}`: `{"type":"object","properties":{"k":{"anyOf":[{"const":1},{"const":2}]}},"description":` +
		quote(`The arguments must also be valid under {"oneOf":[{"properties":{"k":{"const":1}}},{"properties":{"k":{"const":2}}}]}`) + `}`,
}

func TestOddToolSchemasAreMadeValid(t *testing.T) {
	for odd := range oddSchemas {
		var v verdict
		v.tool("unmended", json.RawMessage(odd))
		assert.NotEmpty(t, v.broken, "the servers take %s as it is", odd)
	}
	eachProvider(t, func(t *testing.T, s *server) {
		for odd, want := range oddSchemas {
			req := ask("go")
			req.Tools = []agents.ModelTool{{ID: "mcp.odd", InputSchema: json.RawMessage(odd)}}
			_, sent := s.accept(t, req, answer{text: "ok"})
			assert.Contains(t, sent.body, want)
		}
	})
}

func TestOddNamesMapToValidOnesAndBack(t *testing.T) {
	eachProvider(t, func(t *testing.T, s *server) {
		for _, id := range []string{"fs.read.file", "3d.ré sumé/v2", "mcp." + strings.Repeat("long", 40)} {
			req := ask("go")
			req.Tools = []agents.ModelTool{{ID: id, InputSchema: json.RawMessage(`{"type":"object","properties":{"$filter":{},"n":{}},"required":["$filter"]}`)}}
			_, sent := s.accept(t, req, answer{text: "ok"})
			name := regexp.MustCompile(`"name":"(.*?)"`).FindStringSubmatch(sent.body)[1]
			argument := regexp.MustCompile(`"required":\["(.*?)"\]`).FindStringSubmatch(sent.body)[1]
			assert.Contains(t, sent.body, `Stands for the argument \"$filter\".`)

			reply, _ := s.accept(t, req, answer{calls: []toolCall{{name, `{"` + argument + `":"x","n":9007199254740993}`}}})
			assert.Equal(t, id, reply.ToolCalls[0].ToolID)
			assert.Equal(t, `{"$filter":"x","n":9007199254740993}`, string(reply.ToolCalls[0].Arguments))

			record(t, req, reply)
			_, sent = s.accept(t, req, answer{text: "ok"})
			assert.Equal(t, 3, strings.Count(sent.body, argument), "the earlier call agrees with the schema")
			assert.Equal(t, `{"$filter":"x","n":9007199254740993}`, string(req.Messages[1].ToolCalls[0].Arguments))
		}
	})
}
