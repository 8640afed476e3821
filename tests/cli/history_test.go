package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Rules: D9, D10, H6.
func TestExportImportForkAndErase(t *testing.T) {
	t.Parallel()
	id := newID()
	perdure(t, "run", "echo", "one", "--session", id).exits(0)
	perdure(t, "run", "echo", "two", "--session", id).exits(0)
	exported := perdure(t, "export", id).exits(0).out
	require.Equal(t, 4, strings.Count(exported, "\n"))

	file := filepath.Join(t.TempDir(), "saved on Windows.jsonl")
	require.NoError(t, os.WriteFile(file, []byte("\uFEFF"+strings.ReplaceAll(exported, "\n", "\r\n\r\n")), 0o600))
	imported := strings.TrimSpace(perdure(t, "import", "echo", file).exits(0).out)
	piped := strings.TrimSpace(invocation{stdin: strings.NewReader(exported)}.run(t, "import", "echo", "-").exits(0).out)
	perdure(t, "export", imported).exits(0).prints(perdure(t, "export", piped).out)
	perdure(t, "run", "echo", "three", "--session", imported).exits(0).prints("3: three\n")
	for text, want := range map[string]string{
		exported + "{": "standard input: line 5: it ends inside an entry",
		"[" + exported: "standard input: line 1: it begins a JSON array",
		exported + `{"type":"message","role":"narrator","text":"Once."}`: "standard input: entry 5 of the history: its role",
	} {
		invocation{stdin: strings.NewReader(text)}.run(t, "import", "echo", "-").exits(1).says(want)
	}

	fork := newID()
	perdure(t, "fork", id, "--turn", "turn-1", "--session", fork).exits(0).prints(fork + "\n")
	perdure(t, "erase", id).exits(2).says("--yes")
	perdure(t, "erase", id, "--yes").exits(0).prints("session " + id + " erased\n")
	perdure(t, "export", id).exits(1).says("erased")
	perdure(t, "run", "echo", "again", "--session", id).exits(1).says("never used again")
	perdure(t, "run", "echo", "other", "--session", fork).exits(0).prints("2: other\n")
}

func TestKeysAndLimitsFromTheEnvironment(t *testing.T) {
	t.Parallel()
	key := strings.TrimSpace(perdure(t, "keygen").exits(0).out)
	invocation{env: []string{"PERDURE_KEYS="}}.run(t, "sessions").exits(1).says("PERDURE_KEYS", "no key in it")
	require.NotContains(t, invocation{env: []string{"PERDURE_KEYS=" + key[:30]}}.run(t, "sessions").exits(1).says("not 32 bytes").log, key[:30])
	invocation{env: []string{"PERDURE_KEYS=" + key}}.run(t, "codec").exits(1).says("PERDURE_CODEC_TOKEN")
	invocation{env: []string{"PERDURE_LIMITS=message=4"}}.run(t, "run", "echo", "hello").exits(2).says("limit of 4 bytes")
}
