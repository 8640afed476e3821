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

func TestReplayTellsByItsExitStatusWhetherAChangedAgentDiffers(t *testing.T) {
	t.Parallel()
	clerk, id := hostClerk(t, nil), newID()
	perdure(t, "run", clerk.name, "Hello.", "--session", id).exits(0)
	replay := func(reply agentstest.Reply, args ...string) outcome {
		model, file := agentstest.NewServer(agentstest.Sequence(reply)), filepath.Join(t.TempDir(), "changed.yaml")
		defer model.Close()
		require.NoError(t, os.WriteFile(file, fmt.Appendf(nil, "model: chat/next\nbase_url: %s\nprice: {input: 1, output: 1}\n", model.URL()), 0o600))
		return perdure(t, append([]string{"replay", id, "--agent", file}, args...)...)
	}
	require.Contains(t, replay(agentstest.Reply{Text: "You said: Hello.", Usage: agents.Usage{Input: 1000}}).exits(0).out, "0 of 1 turns differ. Cost: unknown recorded, $0.001 replayed.")
	require.Regexp(t, `(?s)turn-1: DIFFERS.*"You said: Hello.".*"Hi."`, replay(agentstest.Say("Hi.")).exits(7).out)
	require.Contains(t, replay(agentstest.Say("Hi."), "--calls-only", "--json").exits(0).out, `"calls_differ":false,"output_differs":true`)
	replay(agentstest.Reply{Status: http.StatusUnauthorized}).exits(1)
}
