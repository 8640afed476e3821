package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
)

// PERDURE_DATA names the folder that the shared dev holds, and the demo must not need it.
//
// Rules: G19, G20.
func TestDemoBesideDev(t *testing.T) {
	t.Parallel()
	temporary := t.TempDir()
	demo := invocation{env: []string{"TMPDIR=" + temporary}}.run(t, "demo").exits(0)
	require.Regexp(t, `(?s)scripted model.*client\.get_alert.*client\.open_case.*\nCASE-4711\n`, demo.out)
	require.Regexp(t, `(?s)provider is down.*Service unavailable.*deploy begins.*answer is lost.*outcome unknown.*Perdure holds that call.*`+
		`settled as happened.*first refund went through.*paid exactly once\. Payment 1: 9800 EUR to FR76-3000-4471\.\n$`, demo.out)
	require.Equal(t, 1, strings.Count(demo.out, "The payment looks suspect"), demo.out)

	left, err := os.ReadDir(temporary)
	require.NoError(t, err)
	require.Empty(t, left)
}

// Rules: G19, G20.
func TestDemoTwiceOnOneFolder(t *testing.T) {
	t.Parallel()
	data := filepath.Join(t.TempDir(), "data")
	sessions := map[string]bool{}
	for range 2 {
		records := objects[agents.Completed](perdure(t, "demo", "--data", data, "--json").exits(0).says("scripted model"))
		require.Len(t, records, 3)
		require.Equal(t, []string{"client.get_alert", "client.open_case"}, toolNames(&records[0]))
		require.Equal(t, "CASE-4711", records[1].Text)
		require.Empty(t, records[1].ToolCalls)
		require.Equal(t, []string{"client.get_alert", "client.refund", "client.refund"}, toolNames(&records[2]))
		sessions[records[0].SessionID], sessions[records[1].SessionID] = true, true
	}
	require.Len(t, sessions, 2)
}
