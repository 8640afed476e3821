package skills_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/skills"
)

const refunds = "---\nname: refunds\ndescription: Use when: a buyer wants money back.\nlicense: MIT\n---\n\n# Refunds\nSee references/limits.md.\n"

func folder(pathsAndTexts ...string) fs.FS {
	files := fstest.MapFS{}
	for i := 0; i < len(pathsAndTexts); i += 2 {
		files[pathsAndTexts[i]] = &fstest.MapFile{Data: []byte(pathsAndTexts[i+1])}
	}
	return files
}

func load(t *testing.T, from fs.FS) (description string, ask func(name, file string) (string, error)) {
	tool, err := skills.Load(from)
	require.NoError(t, err)
	return tool.Spec().Description, func(name, file string) (string, error) {
		arguments, err := json.Marshal(map[string]string{"name": name, "file": file})
		require.NoError(t, err)
		output, err := tool.Call(t.Context(), arguments)
		if err != nil {
			return "", err
		}
		return agents.JoinText(output.Content), nil
	}
}

func TestTheModelSeesDescriptionsAndLoadsTheRest(t *testing.T) {
	description, ask := load(t, folder("refunds/SKILL.md", refunds, "refunds/references/limits.md", "At most 100.", "refunds/logo.png", "\x89PNG\x00", "README.md", "Ours."))
	assert.True(t, strings.HasSuffix(description, "\n- refunds: Use when: a buyer wants money back."), description)
	for file, want := range map[string]string{
		"":                       "# Refunds\nSee references/limits.md.\n\n[The skill's files: references/limits.md]",
		"./References/LIMITS.md": "At most 100.",
	} {
		text, err := ask("refunds", file)
		require.NoError(t, err)
		assert.Equal(t, want, text)
	}
	_, err := ask("refund", "")
	assert.ErrorContains(t, err, `The nearest is "refunds"`)
}

func TestASkillReadsTheSameHoweverItWasSaved(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(refunds)
	require.NoError(t, err)
	want, _ := load(t, folder("SKILL.md", refunds))
	for _, text := range []string{strings.ReplaceAll(refunds, "\n", "\r\n"), "\ufeff" + refunds, "\n\n" + refunds, wide} {
		description, ask := load(t, folder("refunds/skill.md", text))
		body, err := ask("refunds", "")
		require.NoError(t, err)
		assert.Equal(t, []string{want, "# Refunds\nSee references/limits.md."}, []string{description, body})
	}
}

func TestNoPathLeadsOutOfASkill(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, folder("refunds/SKILL.md", refunds, "refunds/.env", "secret", "secret.txt", "secret")))
	require.NoError(t, os.Symlink(filepath.Join(dir, "secret.txt"), filepath.Join(dir, "refunds", "link.md")))
	_, ask := load(t, os.DirFS(dir))
	for _, file := range []string{"../secret.txt", filepath.Join(dir, "secret.txt"), "link.md", ".env"} {
		_, err := ask("refunds", file)
		assert.ErrorContains(t, err, "has no text file", file)
	}
}

func TestAMistakeNamesItsFile(t *testing.T) {
	for want, from := range map[string]fs.FS{
		"has no SKILL.md":                       folder("a/README.md", "x"),
		"a/SKILL.md: it must begin with a name": folder("a/SKILL.md", "# Refunds"),
		"a/SKILL.md: it needs a description":    folder("a/SKILL.md", "---\nname: a\n---\n"),
		"a/SKILL.md: its front matter is not":   folder("a/SKILL.md", "---\nname: [\n---\n"),
		"a/SKILL.md: it must be a file of text": folder("a/SKILL.md", refunds+strings.Repeat("x", 1<<20)),
		`two skills have the name "refunds"`:    folder("a/SKILL.md", refunds, "b/SKILL.md", refunds),
	} {
		_, err := skills.Load(from)
		require.ErrorIs(t, err, agents.ErrInvalidArgument)
		assert.ErrorContains(t, err, want)
	}
}
