package cli_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents/tests/internal/rig"
)

func goTool(t *testing.T, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir = rig.Root()
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return string(output)
}

// Rules: G19, G20, G21, T4, C4, C5.
func TestExamples(t *testing.T) {
	t.Parallel()
	built, data := t.TempDir(), t.TempDir()
	goTool(t, "build", "-o", built, "./examples/turns", "./examples/events", "./examples/research", "./examples/orders")
	startDev(t, data, "--no-worker")
	example := func(name string, args ...string) string {
		return invocation{program: filepath.Join(built, name), env: []string{"PERDURE_DATA=" + data}}.run(t, args...).exits(0).out
	}

	require.Regexp(t, `(?s)Busy: .*Blocked: .*Approval: answered\nCalled: client\.get_alert\nCalled: client\.open_case\n.*\nCompleted: CASE-4711\n$`, example("turns"))

	bookmark := filepath.Join(t.TempDir(), "bookmark.json")
	first := example("events", "-bookmark", bookmark)
	require.Regexp(t, `(?s)turn-1 started.*client\.get_alert: ran.*client\.open_case: ran.*CASE-4711.*turn-1 ended`, first)
	second := example("events", "-bookmark", bookmark)
	require.Contains(t, second, "[turn-2 started]\nCASE-4711\n[turn-2 ended]\n")
	require.NotContains(t, second, "turn-1")
	require.NoFileExists(t, bookmark)

	research := example("research", "What do Porto and Graz do?")
	require.Regexp(t, `^Model: scripted.*\nSession: .*\n(Handed out: .*(Porto|Graz).*\n){2}Guardrail: there is no doc-9\nSummary: .*3."\n(Finding: .* from "doc-[234]"\n){3}$`, research)
	require.Contains(t, example("research", "why?"), `Summary: "Documents that bear on the question: 0."`)

	require.Regexp(t, `^Model: scripted.*\nOrder A7: "shipped 12 of desk lamp"\nOrder A8: "on hold: The supplier delivers at most 100."\n$`, example("orders"))
}

func TestProgramsOnConnectDoNotLinkTheServer(t *testing.T) {
	t.Parallel()
	linked := goTool(t, "list", "-deps", "./examples/...", "./cmd/perdure/internal/cli")
	require.Contains(t, strings.Fields(linked), "github.com/perdure-run/agents/connect")
	require.NotContains(t, linked, "go.temporal.io/server")
}

func TestExamplesImportOnlyPublicPackages(t *testing.T) {
	t.Parallel()
	imported := goTool(t, "list", "-f", `{{join .Imports "\n"}}`, "./examples/...")
	require.Contains(t, imported, "agents/starter")
	require.NotContains(t, imported, "/internal/")
}
