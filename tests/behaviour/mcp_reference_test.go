package behaviour_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/mcptools"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// Rules: G10.
func TestAnAgentDrivesTheMCPProjectsOwnServers(t *testing.T) {
	for _, program := range []string{"node", "mcp-server-filesystem", "mcp-server-everything"} {
		rig.Need(t, program)
	}
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "docs"), 0o700))
	f := setUp(t, scripted(sourcePuppet), func(f *fixture) {
		f.agent.Tools, f.agent.ToolSources = nil, []agents.ToolSource{
			mcptools.Command("files", []string{"mcp-server-filesystem", "./docs"}, &mcptools.Options{Dir: dir, DisabledTools: []string{"move_file"}, StartupTimeout: 80 * time.Second}),
			mcptools.Command("everything", []string{"mcp-server-everything", "stdio"}, &mcptools.Options{Env: []string{"GREETING=hello"}, StartupTimeout: 80 * time.Second}),
		}
		f.agent.Permissions = &agents.PermissionPolicy{Default: agents.DecisionAllow, Rules: []agents.PermissionRule{{Tools: []string{"files.write_file"}, Decision: agents.DecisionAsk}}}
	})
	session := f.start()
	call := func(tool, arguments string) *agents.ToolResultEntry {
		f.complete(session, "call "+tool+" "+arguments)
		result := last(f.toolResults(session))
		require.Equal(t, agents.OutcomeRan, result.Outcome, text(result))
		return result
	}

	note := filepath.Join(dir, "docs", "note.txt")
	turn, blocked := f.block(session, fmt.Sprintf(`call files.write_file {"path":%q,"content":"à la carte"}`, note))
	require.Empty(t, f.sourceNotices(session))
	assert.NotContains(t, f.toolsOffered(), "files.move_file")
	assert.True(t, blocked.Callbacks[0].Tool.Annotations.Destructive)
	assert.NoFileExists(t, note)
	f.answer(turn, blocked.Callbacks[0], agents.Allow())
	rig.As[*agents.Completed](f, f.end(turn))
	assert.FileExists(t, note)
	assert.Equal(t, "à la carte", text(call("files.read_text_file", fmt.Sprintf(`{"path":%q}`, note))))
	assert.True(t, call("files.read_text_file", fmt.Sprintf(`{"path":%q}`, note+".absent")).IsError)

	assert.Contains(t, text(call("everything.get-sum", `{"a":4700,"b":11}`)), "4711")
	assert.Contains(t, string(call("everything.get-structured-content", `{"location":"Chicago"}`).StructuredContent), `"temperature"`)
	env := text(call("everything.get-env", `{}`))
	assert.Contains(t, env, `"GREETING": "hello"`)
	assert.NotContains(t, env, "PERDURE_")
	for tool, want := range map[string]agents.BlockType{
		"get-tiny-image": agents.BlockImage, "get-resource-links": agents.BlockResourceLink, "get-resource-reference": agents.BlockResource,
	} {
		var types []agents.BlockType
		for _, block := range call("everything."+tool, `{}`).Content {
			types = append(types, block.Type)
		}
		assert.Contains(t, types, want, tool)
	}
}
