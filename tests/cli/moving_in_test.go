package cli_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/tests/internal/rig"
)

func TestDoctorTriesAnAgentsModelsAndServers(t *testing.T) {
	t.Parallel()
	require.Regexp(t, `model +scripted answers(?s:.*)ok +mcp +shop lists its tools: 1`, perdure(t, "doctor", shopFile(t, "[]")).exits(0).out)

	refusing := agentstest.NewServer(func(context.Context, *agents.ModelRequest) agentstest.Reply {
		return agentstest.Reply{Status: http.StatusUnauthorized}
	})
	t.Cleanup(refusing.Close)
	absent, file := "http://"+rig.FreeAddress(t), filepath.Join(t.TempDir(), "broken.yaml")
	require.NoError(t, os.WriteFile(file, fmt.Appendf(nil, "model: chat/first\nbase_url: %s\nfallbacks: [{model: chat/second, base_url: %q}]\nmcp: {bank: {url: %[2]q}}\n", refusing.URL(), absent), 0o600))
	require.Regexp(t, `(?s)failed +model +first.*Check the key.*failed +model +second.*Check base_url.*failed +mcp +bank`, perdure(t, "doctor", file).exits(1).out)
}

func TestASessionGoesOnFromAProvidersListOfMessages(t *testing.T) {
	t.Parallel()
	clerk, id := hostClerk(t, nil), newID()
	const list = `[{"role": "user", "content": "Pay the mill."},
	  {"role": "assistant", "content": null, "tool_calls": [{"id": "call_1", "type": "function", "function": {"name": "pay", "arguments": "{\"amount\": 900}"}}]},
	  {"role": "tool", "tool_call_id": "call_1", "content": "paid"}, {"role": "assistant", "content": "Paid."}]`
	invocation{stdin: strings.NewReader(list)}.run(t, "import", clerk.name, "-", "--session", id).exits(0)
	perdure(t, "run", clerk.name, "Thanks.", "--session", id).exits(0).prints("You said: Thanks.\n")
	require.Contains(t, perdure(t, "export", id).exits(0).out, `"arguments":{"amount":900}`)
	require.Empty(t, clerk.payments())
}
