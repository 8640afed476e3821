// Package conformance_test holds Perdure to others' test suites. `make test-conformance` runs it.
package conformance_test

import (
	"crypto/rand"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents/internal/store/crypt"
	"github.com/perdure-run/agents/tests/internal/rig"
)

var enabled = flag.Bool("conformance", false, "run the suites, whose programs must be on the PATH")

// TestMain is also the client that MCP's suite starts for each scenario.
func TestMain(m *testing.M) {
	if scenario := os.Getenv("MCP_CONFORMANCE_SCENARIO"); scenario == "" {
		m.Run()
	} else if err := playMCPClient(scenario, os.Args[len(os.Args)-1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func need(t *testing.T, program string) string {
	if !*enabled {
		rig.SkipWithout(t, "`make test-conformance`")
	}
	return rig.Need(t, program)
}

func run(t *testing.T, env []string, program string, args ...string) {
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = t.TempDir(), rig.Environ(env...), t.Output(), t.Output()
	require.NoError(t, cmd.Run())
}

func startDev(t *testing.T, dataDir, variable string, args ...string) *rig.Process {
	binary, err := rig.Binary()
	require.NoError(t, err)
	dev, err := rig.Start([]string{variable}, binary, append([]string{"dev", "--data", dataDir, "--port", "0", "--ui-port", "0", "--http-port", "0"}, args...)...)
	require.NoError(t, err)
	t.Cleanup(dev.Kill)
	return dev
}

func beside(name string) string { return filepath.Join(rig.Root(), "tests", "conformance", name) }

func TestMCPClientScenarios(t *testing.T) {
	suite, dataDir, keys := need(t, "conformance"), t.TempDir(), "PERDURE_KEYS="+crypt.NewKey()
	startDev(t, dataDir, keys, "--no-worker")
	self, err := os.Executable()
	require.NoError(t, err)
	run(t, []string{keys, "PERDURE_DATA=" + dataDir}, suite, "client", "--command", self, "--suite", "all", "--timeout", "120000", "--expected-failures", beside("mcp_failures.yaml"))
}

func TestSchemathesis(t *testing.T) {
	suite, access, token := need(t, "schemathesis"), filepath.Join(t.TempDir(), "access.yaml"), rand.Text()
	require.NoError(t, os.WriteFile(access, []byte("tokens: [{name: fuzzer, roles: [operator], token_env: TOKEN}]"), 0o600))
	dev := startDev(t, t.TempDir(), "TOKEN="+token, "--ask", "--access", access)
	gateway, bearer := regexp.MustCompile(`console at ([^\s,]+)`).FindStringSubmatch(dev.Output())[1], "Authorization: Bearer "+token
	for _, request := range [][2]string{
		{"/v1/sessions", `{"agent":"payment-reviewer","id":"review","owner":"customer"}`},
		{"/v1/sessions/review/turns?wait=60s", `{"text":"Review alert 4711."}`},
		{"/v1/schedules", `{"agent":"payment-reviewer","name":"daily","message":"hello","cron":"0 0 29 2 *"}`},
	} {
		run(t, nil, "curl", "-sS", "--fail-with-body", "-H", bearer, gateway+request[0], "--json", request[1])
	}
	run(t, nil, suite, "--config-file", beside("schemathesis.toml"), "run", gateway+"/openapi.json", "--url", gateway, "-H", bearer)
	require.NotContains(t, dev.Output(), "panic")
}
