package behaviour_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

func remembering(policy agents.MemoryPolicy) func(*fixture) {
	return func(f *fixture) {
		f.agent.BuiltinTools, f.agent.MemoryPolicy = []agents.BuiltinTool{agents.BuiltinMemory}, policy
	}
}

func (f *fixture) startFor(owner string) *starter.Session {
	return f.startWith(&starter.SessionOptions{Owner: owner})
}

func TestMemoryLastsAcrossAnOwnersSessionsAndNoFurther(t *testing.T) {
	f := setUp(t, remembering(agents.MemoryPolicy{}), delegating)
	first := f.startFor("ada")
	written := f.complete(first, `call agents.write_memory {"path": "shops/acme.md", "text": "Pays late.\nShips fast."}`)

	later := f.startFor("Ada")
	for call, want := range map[string]string{
		`list_memory {}`:                        "shops/acme.md (version 1, 22 bytes)",
		`read_memory {"path": "shops/acme.md"}`: "[shops/acme.md, version 1]\nPays late.\nShips fast.",
		`search_memory {"words": "LATE acme"}`:  "shops/acme.md: Pays late.",
	} {
		require.Equal(t, "saw: "+want, f.complete(later, "call agents."+call).Text)
	}
	require.Contains(t, f.complete(later, rig.Spawn("helper", "call agents.list_memory {}")).Text, "acme.md")

	other := f.startFor("bob")
	require.Equal(t, "saw: There is no file.", f.complete(other, "call agents.list_memory {}").Text)
	for _, path := range []string{"shops/acme.md", "../ada/shops/acme.md", "/shops/acme.md", `..\\ada\\shops\\acme.md`} {
		require.Contains(t, f.complete(other, `call agents.read_memory {"path": "`+path+`"}`).Text, "Nothing was done")
	}
	require.Contains(t, f.complete(f.start(), "call agents.list_memory {}").Text, "started with no owner")

	memory := f.client.Memory(f.agent.Name, "ada")
	files := rig.Collect(t, memory.Files(f.ctx, ""))
	require.Len(t, files, 1)
	require.Equal(t, []string{first.ID(), written.TurnID}, []string{files[0].SessionID, files[0].TurnID})
	require.NoError(t, memory.Erase(f.ctx, "shops/acme.md"))
	require.ErrorIs(t, firstError(memory.Versions(f.ctx, "shops/acme.md")), agents.ErrFileNotFound)
	require.Equal(t, "saw: There is no file.", f.complete(later, "call agents.list_memory {}").Text)
}

func TestSessionsThatEditOneFileAtOnceLoseNothing(t *testing.T) {
	f := setUp(t, remembering(agents.MemoryPolicy{Scope: agents.MemoryOfAgent}))
	const writers = 6
	race := func(call string) []agents.Record {
		return together(f, writers, func(i int) (agents.Record, error) {
			return f.client.Run(f.ctx, f.agent.Name, agents.Text("call agents."+fmt.Sprintf(call, i)), nil)
		})
	}
	race(`edit_memory {"path": "log", "new_text": "line %d"}`)
	versions := rig.Collect(t, f.client.Memory(f.agent.Name, "").Versions(f.ctx, "log"))
	require.Len(t, versions, writers)
	require.ElementsMatch(t, []string{"line 0", "line 1", "line 2", "line 3", "line 4", "line 5"}, strings.Split(versions[0].Text, "\n"))

	saved := 0
	for _, record := range race(`write_memory {"path": "log", "version": 6, "text": "by %d"}`) {
		if strings.Contains(record.Info().Text, "is saved") {
			saved++
		} else {
			require.Contains(t, record.Info().Text, "log is at version 7")
		}
	}
	require.Equal(t, 1, saved)
}

func TestAReadOnlyMemoryIsWrittenByPeopleAlone(t *testing.T) {
	f := setUp(t, remembering(agents.MemoryPolicy{Scope: agents.MemoryOfAgent, ReadOnly: true}))
	memory, opts := f.client.Memory(f.agent.Name, ""), &starter.WriteOptions{By: "ada", IdempotencyKey: "k"}
	for range 2 {
		file, err := memory.Write(f.ctx, "rules", "Be kind.", opts)
		require.NoError(t, err)
		require.Equal(t, 1, file.Version)
	}
	_, err := memory.Write(f.ctx, "rules", "Be brief.", nil)
	require.ErrorIs(t, err, agents.ErrVersionConflict)
	require.Contains(t, f.complete(f.startFor("bob"), `call agents.read_memory {"path": "rules"}`).Text, "Be kind.")
	require.NotContains(t, strings.Join(f.toolsOffered(), " "), "write_memory")
	require.NotContains(t, strings.Join(f.toolsOffered(), " "), "edit_memory")
}
