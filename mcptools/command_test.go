//go:build unix

package mcptools_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/mcptools"
)

// With this variable set, the test binary is an MCP server.
const childVariable = "MCPTOOLS_TEST_CHILD"

func TestMain(m *testing.M) {
	if manner := os.Getenv(childVariable); manner != "" {
		serve(manner)
		return
	}
	_ = flag.Set("rapid.seed", "4711")
	// The tests mostly wait.
	_ = flag.Set("test.parallel", "8")
	m.Run()
}

func serve(manner string) {
	fmt.Println("Server ready!\n" + `{"level":"info"}`)
	server := mcp.NewServer(&mcp.Implementation{Name: "child"}, nil)
	for name, run := range map[string]func() string{
		"pid":  func() string { return strconv.Itoa(os.Getpid()) },
		"env":  func() string { return strings.Join(os.Environ(), "\n") },
		"grow": func() string { addEcho(server, "grown"); return "" },
		"die":  func() string { os.Exit(3); return "" },
	} {
		mcp.AddTool(server, &mcp.Tool{Name: name}, func(context.Context, *mcp.CallToolRequest, any) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: run()}}}, nil, nil
		})
	}
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			switch {
			case manner == "newest" && method == "initialize":
				return nil, errors.New("that handshake is gone")
			case manner != "newest" && method == "server/discover":
				os.Exit(1)
			}
			return next(ctx, method, req)
		}
	})
	if manner == "stubborn" {
		signal.Ignore(syscall.SIGTERM)
		defer time.Sleep(patience * 2)
	}
	_ = server.Run(context.Background(), &mcp.StdioTransport{})
}

func child(t *testing.T, opts mcptools.Options) *mcptools.Server {
	opts.Env = append([]string{childVariable + "=plain"}, opts.Env...)
	return closing(t, mcptools.Command("child", []string{os.Args[0]}, &opts))
}

func pid(t *testing.T, source agents.ToolSource) int {
	t.Helper()
	id, err := strconv.Atoi(say(t, list(t, source)["child.pid"], `{}`))
	require.NoError(t, err)
	return id
}

func running(pid int) bool { return syscall.Kill(pid, 0) == nil }

// Rules: G11.
func TestAChildGetsOnlyTheVariablesThatItIsGiven(t *testing.T) {
	t.Setenv("PROVIDER_API_KEY", "not for the child")
	t.Setenv("REGION", "eu-west")
	t.Setenv("CHILD_TOKEN", token)
	source := child(t, mcptools.Options{Env: []string{"REGION", "MODE=test"}, SecretEnv: []string{"CHILD_TOKEN"}})
	env := strings.Split(say(t, list(t, source)["child.env"], `{}`), "\n")
	assert.Subset(t, env, []string{"REGION=eu-west", "MODE=test", "CHILD_TOKEN=[redacted]", "PATH=" + os.Getenv("PATH")})
	assert.NotContains(t, strings.Join(env, "\n"), "PROVIDER_API_KEY")

	first := pid(t, source)
	t.Setenv("CHILD_TOKEN", "another")
	assert.NotEqual(t, first, pid(t, source))
	assert.Eventually(t, func() bool { return !running(first) }, patience, 10*time.Millisecond)
}

// Rules: D3, G12.
func TestAChildThatDiesIsStartedAgain(t *testing.T) {
	t.Parallel()
	source := child(t, mcptools.Options{})
	first := pid(t, source)
	_, err := list(t, source)["child.die"].Call(t.Context(), nil)
	assert.Equal(t, agents.OutcomeUnknown, outcome(t, err))
	assert.ErrorContains(t, err, "exit status 3")
	assert.NotEqual(t, first, pid(t, source))

	say(t, list(t, source)["child.grow"], `{}`)
	eventuallyOffers(t, source, "child.grown")
}

// Rules: D3, G12.
func TestAChildThatStopsReadingIsGivenUpOnAndReplaced(t *testing.T) {
	t.Parallel()
	source := child(t, mcptools.Options{CallTimeout: 2 * time.Second, StartupTimeout: 4 * time.Second})
	eventuallyOffers(t, source, "child.pid")
	first := pid(t, source)
	require.NoError(t, syscall.Kill(first, syscall.SIGSTOP))
	overflowing := json.RawMessage(`{"text":"` + strings.Repeat("a", 1<<20) + `"}`)
	_, err := list(t, source)["child.pid"].Call(t.Context(), overflowing)
	assert.Equal(t, agents.OutcomeUnknown, outcome(t, err))
	assert.Equal(t, agents.SourceTimeout, whyNot(t, source).Reason)
	eventuallyOffers(t, source, "child.pid")
	assert.Eventually(t, func() bool { return !running(first) }, patience, 10*time.Millisecond)
}

func TestAChildThatSpeaksOnlyTheNewestProtocol(t *testing.T) {
	t.Parallel()
	source := child(t, mcptools.Options{Env: []string{childVariable + "=newest"}})
	assert.True(t, running(pid(t, source)))
}

func TestCloseEndsAStubbornChildAndWhatItStarted(t *testing.T) {
	t.Parallel()
	// Each of the processes holds this pipe open for as long as it lives.
	pipe := filepath.Join(t.TempDir(), "pipe")
	require.NoError(t, syscall.Mkfifo(pipe, 0o600))
	allEnded := make(chan struct{})
	go func() {
		defer close(allEnded)
		_, _ = os.ReadFile(pipe)
	}()
	launcher := []string{"sh", "-c", `exec 3>"$1"; sleep 120 & exec "$0"`, os.Args[0], pipe}
	source := mcptools.Command("child", launcher, &mcptools.Options{Env: []string{childVariable + "=stubborn"}})
	first := pid(t, source)
	require.NoError(t, source.Close())
	assert.False(t, running(first))
	select {
	case <-allEnded:
	case <-time.After(patience):
		assert.Fail(t, "a process outlived Close")
	}
}

// Rules: G11, G12.
func TestAnUnusableChildGivesItsReason(t *testing.T) {
	t.Setenv("CHILD_TOKEN", token)
	var log bytes.Buffer
	defer slog.SetDefault(slog.New(slog.NewTextHandler(io.Discard, nil)))
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	for script, want := range map[string]agents.SourceReason{
		`echo "bad token $CHILD_TOKEN" >&2; exit 1`: agents.SourceUnreachable,
		`cat >/dev/null`: agents.SourceTimeout,
		`read -r line; echo '{"jsonrpc": rubbish'; cat >/dev/null`: agents.SourceRequestFailed,
	} {
		opts := &mcptools.Options{SecretEnv: []string{"CHILD_TOKEN"}}
		if want == agents.SourceTimeout {
			opts.StartupTimeout = 200 * time.Millisecond
		}
		source := mcptools.Command("child", []string{"sh", "-c", script}, opts)
		why := whyNot(t, source)
		assert.Equal(t, want, why.Reason, why.Message)
		require.NoError(t, source.Close())
	}
	assert.Contains(t, log.String(), "bad token [redacted]")
	assert.Contains(t, whyNot(t, closing(t, mcptools.Command("child", []string{"no-such-program"}, nil))).Message, "it could not be started")
	assert.Equal(t, agents.SourceCredentialUnavailable, whyNot(t, child(t, mcptools.Options{SecretEnv: []string{"MCPTOOLS_TEST_UNSET"}})).Reason)
}

// Rules: D3.
func TestACallToAChildThatWillNotStartAgainDidNothing(t *testing.T) {
	t.Parallel()
	program := filepath.Join(t.TempDir(), "server")
	self, err := os.Executable()
	require.NoError(t, err)
	require.NoError(t, os.Symlink(self, program))
	source := closing(t, mcptools.Command("child", []string{program}, &mcptools.Options{Env: []string{childVariable + "=plain"}}))
	tools := list(t, source)
	require.NoError(t, os.Remove(program))
	_, err = tools["child.die"].Call(t.Context(), nil)
	require.ErrorIs(t, err, agents.ErrOutcomeUnknown)
	_, err = tools["child.pid"].Call(t.Context(), nil)
	var why *agents.SourceError
	require.ErrorAs(t, err, &why)
	assert.Contains(t, why.Message, "it could not be started")
}
