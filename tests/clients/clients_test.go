// Package clients_test builds the TypeScript and Python packages, installs each outside the checkout,
// and runs its own tests there against a real gateway. `make test-clients` runs it.
package clients_test

import (
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/connect"
	"github.com/perdure-run/agents/tests/internal/rig"
	"github.com/perdure-run/agents/worker"
)

var python = flag.String("python", "", "the `interpreter` that has clients/python/requirements-dev.txt; without it the tests are skipped")

// A stage is a runtime with one scripted agent, and a folder to install a package in.
type stage struct {
	*testing.T
	folder string
	env    []string
}

func newStage(t *testing.T) *stage {
	if *python == "" {
		rig.SkipWithout(t, "`make test-clients`")
	}
	t.Parallel()
	var mended atomic.Bool
	dataDir, token := t.TempDir(), rand.Text()
	dev, err := rig.Dev(dataDir, "--no-worker")
	require.NoError(t, err)
	t.Cleanup(dev.Kill)
	hosting, err := connect.Open(t.Context(), &connect.Options{DataDir: dataDir, Logger: slog.New(slog.DiscardHandler), Worker: worker.Tuning{StopTimeout: time.Second}}, clerk(t, &mended))
	require.NoError(t, err)
	t.Cleanup(hosting.Close)

	access := filepath.Join(t.TempDir(), "access.yaml")
	require.NoError(t, os.WriteFile(access, []byte("tokens: [{name: app, roles: [operator], token_env: TOKEN}]"), 0o600))
	binary, _ := rig.Binary() // dev has found it
	serve := func(address string) (*rig.Process, error) {
		return rig.Start([]string{"TOKEN=" + token}, binary, "serve", "--data", dataDir, "--listen", address, "--access", access)
	}
	gateway, err := serve("127.0.0.1:0")
	require.NoError(t, err)
	address := regexp.MustCompile(`console at http://([^\s,/]+)`).FindStringSubmatch(gateway.Output())[1]
	control := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/mend" {
			mended.Store(true)
			return
		} else if r.URL.Path != "/restart" {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		gateway.Kill()
		// The tool that asked returns meanwhile, so its result meets the outage too.
		_ = http.NewResponseController(w).Flush()
		if restarted, err := serve(address); assert.NoError(t, err) {
			gateway = restarted
		}
	}))
	t.Cleanup(func() { control.Close(); gateway.Kill() })
	return &stage{t, t.TempDir(), []string{"GATEWAY=http://" + address, "TOKEN=" + token, "AGENT=clerk", "CONTROL=" + control.URL}}
}

// clerk is scripted by rig.Puppet, and also fails at the message "fail" until it is mended.
func clerk(t *testing.T, mended *atomic.Bool) *agents.Agent {
	model := agentstest.NewServer(func(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
		if agents.JoinText(req.Messages[len(req.Messages)-1].Content) == "fail" && !mended.Load() {
			return agentstest.Reply{Status: http.StatusNotFound, ErrorMessage: "no such model"}
		}
		return rig.Puppet(ctx, req)
	})
	t.Cleanup(model.Close)
	type payment struct {
		Amount int64 `json:"amount"`
	}
	return &agents.Agent{
		Name: "clerk", Model: model.Model(), BuiltinTools: []agents.BuiltinTool{agents.BuiltinWaitForEvent}, Approvals: agents.ApprovalTerms{OwnerMayAnswer: true},
		Tools:       []agents.Tool{agents.NewTool("pay", "", func(_ context.Context, in payment) (string, error) { return fmt.Sprint("paid ", in.Amount), nil }, nil)},
		Permissions: &agents.PermissionPolicy{Default: agents.DecisionAllow, Rules: []agents.PermissionRule{{Tools: []string{"client.pay"}, Decision: agents.DecisionAsk}}},
	}
}

func (s *stage) run(folder, program string, args ...string) {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), 5*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = folder, rig.Environ(s.env...), time.Second
	output, err := cmd.CombinedOutput()
	require.NoError(s, err, "%s %s:\n%s", program, args, output)
	s.Log(string(output))
}

func (s *stage) built(pattern string) string {
	found, _ := filepath.Glob(filepath.Join(s.folder, pattern)) // the pattern is well formed
	require.Len(s, found, 1)
	return found[0]
}

func TestTypeScript(t *testing.T) {
	s, source := newStage(t), filepath.Join(rig.Root(), "clients", "typescript")
	s.run(source, "npm", "pack", "--silent", "--pack-destination", s.folder)
	require.NoError(t, os.WriteFile(filepath.Join(s.folder, "package.json"), []byte(`{"type":"module"}`), 0o600))
	s.run(s.folder, "npm", "install", "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund", s.built("*.tgz"), "zod@4", "@types/node@20")
	require.NoError(t, os.CopyFS(s.folder, os.DirFS(filepath.Join(source, "test"))))
	// This holds the test to the package's own declarations.
	s.run(s.folder, filepath.Join(source, "node_modules", ".bin", "tsc"), "--strict", "--skipLibCheck", "--module", "nodenext", "gateway.test.ts")
	s.run(s.folder, "node", "--test", "gateway.test.js")
}

func TestPython(t *testing.T) {
	s, source := newStage(t), filepath.Join(rig.Root(), "clients", "python")
	s.run(source, *python, "-m", "build", "--wheel", "--no-isolation", "--outdir", s.folder)
	// The folder comes first on the path, and its dependencies are those that the wheel names.
	s.run(s.folder, *python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-compile", "--target", ".", s.built("*.whl"))
	require.NoError(t, os.CopyFS(s.folder, os.DirFS(filepath.Join(source, "tests"))))
	s.run(s.folder, *python, "-m", "pytest", "-q", "-W", "error", "test_gateway.py")
}
