// Package upgrade_test runs the released binary and this one side by side, through a
// rolling upgrade and a rollback. `make test-upgrade` builds the released one and runs it.
package upgrade_test

import (
	"bytes"
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/connect"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

var released = flag.String("released", "", "the `path` of the released binary")

const patience = 2 * time.Minute

const agentFile = `name: clerk
model: chat/scripted
base_url: %s
mcp: {bank: {url: %q}}
subagents: [{name: helper, description: Helps., instructions: Help.}]
permissions:
  default: allow
  rules: [{tools: [bank.pay], decision: ask}]
`

// A site is a data folder with its server, a scripted model, a bank, and a client of this release.
type site struct {
	*testing.T
	ctx                 context.Context
	dir, agent, current string
	server              *rig.Process
	*connect.Runtime
	bank bank
	// failed holds the messages at which the model has had its outage.
	failed sync.Map
}

func newSite(t *testing.T) *site {
	if *released == "" {
		t.Skip("it needs the released binary; run it with `make test-upgrade`")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	t.Cleanup(cancel)
	s := &site{T: t, ctx: ctx, dir: t.TempDir(), agent: filepath.Join(t.TempDir(), "clerk.yaml")}
	var err error
	s.current, err = rig.Binary()
	require.NoError(t, err)
	model := agentstest.NewServer(s.script)
	t.Cleanup(model.Close)
	bank := httptest.NewServer(s.bank.open())
	t.Cleanup(bank.Close)
	require.NoError(t, os.WriteFile(s.agent, fmt.Appendf(nil, agentFile, model.URL(), bank.URL), 0o600))

	s.serve(*released)
	s.Runtime, err = connect.Open(ctx, &connect.Options{DataDir: s.dir, Logger: slog.New(slog.DiscardHandler), Client: starter.Timeouts{Pending: patience}})
	require.NoError(t, err)
	t.Cleanup(s.Close)
	return s
}

// script is rig.Puppet, but has an outage at the first request of a message that begins with "outage".
func (s *site) script(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
	if text := agents.JoinText(req.Messages[len(req.Messages)-1].Content); strings.HasPrefix(text, "outage") {
		if _, had := s.failed.LoadOrStore(text, true); !had {
			return agentstest.Reply{Status: http.StatusServiceUnavailable}
		}
	}
	return rig.Puppet(ctx, req)
}

func (s *site) start(binary string, args ...string) *rig.Process {
	process, err := rig.Start(nil, binary, append(args, "--data", s.dir)...)
	require.NoError(s, err)
	s.Cleanup(func() {
		if process.Kill(); s.Failed() {
			s.Logf("%s %v:\n%.4000s", binary, args, process.Output())
		}
	})
	return process
}

// serve replaces the server by that of a binary.
func (s *site) serve(binary string) {
	if s.server != nil {
		s.stop(s.server)
	}
	s.server = s.start(binary, "dev", "--no-worker", "--port", "0", "--ui-port", "0", "--http-port", "0")
}

func (s *site) work(binary string) *rig.Process { return s.start(binary, "worker", "--agent", s.agent) }

func (s *site) stop(process *rig.Process) { require.Zero(s, process.Stop(syscall.SIGTERM)) }

// old runs a command of the released binary, which must exit with a status. It returns the output, or the error.
func (s *site) old(status int, args ...string) string {
	s.Helper()
	var out, log bytes.Buffer
	cmd := exec.CommandContext(s.ctx, *released, append(args, "--data", s.dir)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = rig.Environ(), &out, &log
	_ = cmd.Run() // its status says how it went
	require.Equal(s, status, cmd.ProcessState.ExitCode(), "%.200v\n%.2000s%s", args, &out, &log)
	return cmp.Or(out.String(), log.String())
}

// A bank has the tools pay and wire. It loses its answer to an invoice
// that begins with "lost", and keeps one that begins with "slow" until it is let go.
type bank struct {
	letGo chan struct{}

	mu   sync.Mutex
	paid map[string]int
}

func (b *bank) open() http.Handler {
	type order struct {
		Invoice string `json:"invoice"`
	}
	b.letGo, b.paid = make(chan struct{}), map[string]int{}
	server := mcp.NewServer(&mcp.Implementation{Name: "bank"}, nil)
	for _, name := range []string{"pay", "wire"} {
		mcp.AddTool(server, &mcp.Tool{Name: name}, func(ctx context.Context, _ *mcp.CallToolRequest, in order) (*mcp.CallToolResult, any, error) {
			b.mu.Lock()
			b.paid[in.Invoice]++
			b.mu.Unlock()
			if strings.HasPrefix(in.Invoice, "slow") {
				select {
				case <-b.letGo:
				case <-ctx.Done():
				}
			}
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "paid"}}}, nil, nil
		})
	}
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet { // the stream would keep the server from closing
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		}
		body, _ := io.ReadAll(r.Body) // a broken one is the server's to refuse
		r.Body = io.NopCloser(bytes.NewReader(body))
		if bytes.Contains(body, []byte(`"invoice":"lost`)) {
			handler.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		handler.ServeHTTP(w, r)
	})
}

func (b *bank) times(invoice string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.paid[invoice]
}

func calling(tool, invoice string) string {
	return fmt.Sprintf(`call bank.%s {"invoice":%q}`, tool, invoice)
}
