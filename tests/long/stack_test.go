package long_test

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents/connect"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// A stack is a server process, a worker process, and a client in the test's own. All have their default settings.
type stack struct {
	*testing.T
	dir            string
	server, worker *rig.Process
	probe          string
	conn           *connect.Runtime
}

func newStack(t *testing.T) *stack {
	if *percent == 0 {
		t.Skip("it takes minutes; run it with `make long`")
	}
	s := &stack{T: t, dir: t.TempDir()}
	s.start()
	t.Logf("the worker's profiles are at %s/debug/pprof", s.probe)
	return s
}

func (s *stack) start() {
	var err error
	s.server, err = rig.Dev(s.dir, "--no-worker")
	require.NoError(s, err)
	s.Cleanup(s.server.Kill)
	s.startWorker()
	s.conn = s.connect()
}

func (s *stack) stop() {
	s.conn.Close()
	require.Zero(s, s.worker.Stop(syscall.SIGTERM))
	require.Zero(s, s.server.Stop(syscall.SIGTERM))
}

func (s *stack) startWorker() {
	var err error
	s.worker, err = rig.StartUntil(func(line string) bool {
		url, ready := strings.CutPrefix(line, "ready ")
		if ready {
			s.probe = strings.TrimSpace(url)
		}
		return ready
	}, []string{dataVariable + "=" + s.dir}, os.Args[0])
	require.NoError(s, err)
	s.Cleanup(s.worker.Kill)
}

func (s *stack) connect() *connect.Runtime {
	rt, err := connect.Open(s.Context(), &connect.Options{
		DataDir: s.dir, Logger: slog.New(slog.DiscardHandler), Client: starter.Timeouts{Pending: 2 * time.Minute},
	})
	require.NoError(s, err)
	s.Cleanup(rt.Close)
	return rt
}

// workerMiB returns the worker's live heap and stacks.
func (s *stack) workerMiB() float64 { return s.ask("/memory")[0] / (1 << 20) }

// ask returns the numbers that the worker gives at a path.
func (s *stack) ask(path string) (numbers []float64) {
	request, err := http.NewRequestWithContext(s.Context(), http.MethodGet, s.probe+path, nil)
	require.NoError(s, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(s, err)
	defer response.Body.Close()
	for number := 0.0; ; numbers = append(numbers, number) {
		if _, err := fmt.Fscan(response.Body, &number); err != nil {
			require.ErrorIs(s, err, io.EOF)
			return numbers
		}
	}
}

func timed(work func()) time.Duration {
	began := time.Now()
	work()
	return time.Since(began)
}
