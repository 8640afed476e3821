package mcptools_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/schema"
	"github.com/perdure-run/agents/mcptools"
)

// jumble draws JSON made of the given words, in no sensible arrangement.
func jumble(depth int, words ...string) *rapid.Generator[any] {
	word := rapid.SampledFrom(words)
	leaf := rapid.OneOf(word.AsAny(), rapid.SampledFrom([]any{nil, true, 1, ""}))
	if depth == 0 {
		return leaf
	}
	inner := jumble(depth-1, words...)
	return rapid.OneOf(rapid.MapOfN(word, inner, 0, 4).AsAny(), rapid.SliceOfN(inner, 0, 2).AsAny(), leaf)
}

func TestNoAnswerGivesAnInvalidToolOrAnUndocumentedError(t *testing.T) {
	m := newMock(t)
	schemas := jumble(4, "type", "object", "properties", "$ref", "#", "#/$defs/$ref", "$defs", "allOf", "items", "pattern", "(?!", "$id", "$anchor", "$schema", "x-mcp-header")
	results := jumble(4, "content", "type", "text", "image", "resource", "data", "structuredContent", "result", "isError", "resultType", "inputRequests", "_meta")
	rapid.Check(t, func(rt *rapid.T) {
		listed, _ := json.Marshal(map[string]any{"name": "a", "inputSchema": schemas.Draw(rt, "input"), "outputSchema": schemas.Draw(rt, "output")})
		returned, _ := json.Marshal(results.Draw(rt, "result"))
		m.on("tools/list", result(`{"tools":[{"name":"b"},`+string(listed)+`]}`)).on("tools/call", result(string(returned)))
		source := mcptools.HTTP("shop", m.URL, nil)
		defer source.Close()
		tools := list(t, source)
		require.Contains(rt, tools, "shop.b")
		for _, tool := range tools {
			_ = schema.Check(tool.Spec().InputSchema, json.RawMessage(`{"type":{"items":[1]}}`)) // either way, it must return
			output, err := tool.Call(t.Context(), nil)
			if err != nil {
				require.NotEqual(rt, agents.OutcomeNotRun, outcome(t, err))
			} else {
				require.NoError(rt, agents.Message{Content: append(output.Content, agents.TextBlock("a"))}.Validate())
			}
		}
	})
}
