package wire_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/models/internal/wire"
)

func TestToolNamesMapBack(t *testing.T) {
	assert.Equal(t, "client__get_alert", wire.ToolName("client.get_alert"))
	assert.Equal(t, "made_up", wire.ToolID(nil, "made_up"))
	rapid.Check(t, func(t *rapid.T) {
		// Few letters and long common stems, so that ids nearly collide.
		id := rapid.StringMatching(`[a_]{1,4}\.(x{70})?[a_-]{1,3}`)
		var tools []agents.ModelTool
		for _, id := range rapid.SliceOfNDistinct(id, 2, 40, rapid.ID).Draw(t, "ids") {
			tools = append(tools, agents.ModelTool{ID: id})
		}
		for _, tool := range tools {
			require.Equal(t, tool.ID, wire.ToolID(tools, wire.ToolName(tool.ID)))
		}
	})
}

// Rules: D4.
func TestAnyTextHasAPortableSpelling(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Repeat(rapid.String().Draw(t, "text"), rapid.IntRange(1, 9).Draw(t, "times"))
		require.Regexp(t, `^[A-Za-z_][A-Za-z0-9_-]{0,63}$`, wire.ToolName(text))
		require.Regexp(t, `^[A-Za-z0-9]{9}$`, wire.CallID(text))
		require.NotEqual(t, wire.CallID(text), wire.CallID(text+"."))
		require.LessOrEqual(t, len(wire.CacheKey(text)), 64)
	})
}
