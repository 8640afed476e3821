// Package crash_test kills real server and worker processes with SIGKILL in the
// middle of turns. Only the model is scripted.
package crash_test

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/connect"
	"github.com/perdure-run/agents/models/chat"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/order"
	"github.com/perdure-run/agents/tests/internal/rig"
	"github.com/perdure-run/agents/worker"
)

func TestMain(m *testing.M) {
	if dir := os.Getenv("CRASH_TEST_DIR"); dir != "" {
		if err := runWorker(dir); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		return
	}
	_ = flag.Set("test.parallel", "4") // the tests mostly wait
	m.Run()
}

// runWorker is this test binary as a worker process. Each of its tools adds its
// call key to a ledger, and then waits until a file says that it may return.
func runWorker(dir string) error {
	note := func(ctx context.Context, key string) error {
		ledger, err := os.OpenFile(filepath.Join(dir, "ledger"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
		if err != nil {
			return err
		}
		defer ledger.Close()
		if _, err := fmt.Fprintln(ledger, key); err != nil {
			return err
		}
		for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			if _, err := os.Stat(filepath.Join(dir, "released")); err == nil {
				return nil
			}
		}
		return ctx.Err()
	}
	effect := func(ctx context.Context, _ struct{}) (string, error) {
		return "done", note(ctx, agents.CallFrom(ctx).Key())
	}
	agent := &agents.Agent{
		Model: chat.New("scripted", &chat.Options{BaseURL: os.Getenv("CRASH_TEST_MODEL")}),
		Tools: []agents.Tool{agents.NewTool("pay", "", effect, nil), agents.NewTool("put", "", effect, &agents.ToolOptions{Idempotent: true})},
	}
	heartbeat, err := time.ParseDuration(os.Getenv("CRASH_TEST_HEARTBEAT"))
	if err != nil {
		return err
	}
	stopTimeout, _ := time.ParseDuration(os.Getenv("CRASH_TEST_STOP")) // unset is the default
	tuning := worker.Tuning{HeartbeatTimeout: heartbeat, StopTimeout: stopTimeout}
	tuning.Temporal.WorkerStopTimeout, _ = time.ParseDuration(os.Getenv("CRASH_TEST_TEMPORAL_STOP"))
	if os.Getenv("CRASH_TEST_HOOK") != "" {
		agent.Tools = []agents.Tool{agents.NewTool("pay", "", func(context.Context, struct{}) (string, error) { return "receipt 7", nil }, nil)}
		agent.Hooks = []agents.Hook{{Name: "audit", PostToolCall: func(ctx context.Context, _ *agents.HookedResult) error {
			return note(ctx, "hook")
		}}}
	}
	applyMandate(agent, dir)
	if err := applyTerms(agent, &tuning); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	rt, err := connect.Open(ctx, &connect.Options{DataDir: dir, Worker: tuning}, agent)
	if err != nil {
		return err
	}
	defer rt.Close()
	fmt.Println("ready")
	<-ctx.Done()
	return nil
}

// A stack is a server process, a worker process, and a client in the test's own.
type stack struct {
	*testing.T
	ctx            context.Context
	dir            string
	heartbeat      time.Duration
	model          *agentstest.Server
	server, worker *rig.Process
	client         *starter.Client
}

func newStack(t *testing.T, script agentstest.Script, heartbeat time.Duration) *stack {
	t.Parallel()
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	// The folder's name holds what a path or URI might trip over.
	s := &stack{T: t, ctx: ctx, dir: filepath.Join(t.TempDir(), "my data #1?%"), heartbeat: heartbeat, model: agentstest.NewServer(script)}
	t.Cleanup(s.model.Close)
	s.startServer()
	s.startWorker()
	s.client = s.connect(starter.Timeouts{Pending: time.Minute})
	return s
}

const quickly = 5 * time.Second

func (s *stack) started(p *rig.Process, err error) *rig.Process {
	require.NoError(s, err)
	s.Cleanup(func() {
		p.Kill()
		require.NotContains(s, p.Output(), "DATA RACE")
	})
	return p
}

func (s *stack) startServer() { s.server = s.started(rig.Dev(s.dir, "--no-worker")) }

func (s *stack) startWorker(env ...string) {
	env = append(env, "CRASH_TEST_DIR="+s.dir, "CRASH_TEST_MODEL="+s.model.URL(), "CRASH_TEST_HEARTBEAT="+s.heartbeat.String())
	s.worker = s.started(rig.Start(env, os.Args[0]))
}

func (s *stack) killBothAndRestart() {
	s.worker.Kill()
	s.server.Kill()
	s.startServer()
	s.startWorker()
}

func (s *stack) connect(timeouts starter.Timeouts) *starter.Client { return s.open(timeouts).Client() }

func (s *stack) open(timeouts starter.Timeouts) *connect.Runtime {
	rt, err := connect.Open(s.ctx, &connect.Options{DataDir: s.dir, Logger: slog.New(slog.DiscardHandler), Client: timeouts})
	require.NoError(s, err)
	s.Cleanup(rt.Close)
	return rt
}

func (s *stack) begin(text string, opts *starter.SessionOptions) *starter.Turn {
	session, err := s.client.StartSession(s.ctx, "", opts)
	require.NoError(s, err)
	turn, err := session.StartTurn(s.ctx, agents.Text(text), nil)
	require.NoError(s, err)
	return turn
}

func (s *stack) release() {
	require.NoError(s, os.WriteFile(filepath.Join(s.dir, "released"), nil, 0o600))
}

func (s *stack) ledger() []string {
	data, _ := os.ReadFile(filepath.Join(s.dir, "ledger"))
	return strings.Fields(string(data))
}

func (s *stack) awaitLedger(lines int) {
	require.Eventually(s, func() bool { return len(s.ledger()) >= lines }, time.Minute, 20*time.Millisecond)
}

// A watch reads a turn twice over: without a break, and in two parts with a crash between.
type watch struct {
	*stack
	turn     *starter.Turn
	unbroken chan []agents.Event
	first    []agents.Event
}

func (s *stack) watch(turn *starter.Turn, enough func([]agents.Event) bool) *watch {
	w := &watch{stack: s, turn: turn, unbroken: make(chan []agents.Event, 1)}
	go func() {
		var events []agents.Event
		for event, err := range turn.Events(s.ctx, nil) {
			if err == nil {
				events = append(events, event)
			}
		}
		w.unbroken <- events
	}()
	for event, err := range turn.Events(s.ctx, nil) {
		require.NoError(s, err)
		if w.first = append(w.first, event); enough(w.first) {
			break
		}
	}
	return w
}

// finish resumes from the stored cursor on a new client, and checks both readings against the stored events.
func (w *watch) finish() (record agents.Record, results []*agents.ToolResultEntry, unbroken []agents.Event) {
	turn := w.connect(starter.Timeouts{}).Session(w.turn.Session().ID()).Turn(w.turn.ID())
	resumed := append(w.first, rig.Collect(w, turn.Events(w.ctx, &starter.EventsOptions{After: w.first[len(w.first)-1].Position()}))...) //nolint:gocritic // first is not used again
	stored := rig.Collect(w, turn.Events(w.ctx, &starter.EventsOptions{StoredOnly: true}))
	unbroken = <-w.unbroken
	for _, events := range [][]agents.Event{resumed, unbroken} {
		require.Equal(w, stored, rig.Durable(events))
		require.NoError(w, order.Check(events))
	}
	return rig.Only[*agents.TurnEnded](stored)[0].State, rig.Only[*agents.ToolResultEntry](rig.Collect(w, turn.Entries(w.ctx, nil))), unbroken
}

func sees[T any](events []agents.Event) bool { return len(rig.Only[T](events)) > 0 }
