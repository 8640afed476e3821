package long_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strings"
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
	dir    string
	worker *rig.Process
	probe  string
	conn   *connect.Runtime
}

func newStack(t *testing.T) *stack {
	if *percent == 0 {
		t.Skip("it takes minutes; run it with `make long`")
	}
	s := &stack{T: t, dir: t.TempDir()}
	server, err := rig.Dev(s.dir, "--no-worker")
	require.NoError(t, err)
	t.Cleanup(server.Kill)
	s.startWorker()
	s.conn = s.connect()
	t.Logf("the worker's profiles are at %s/debug/pprof", s.probe)
	return s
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
func (s *stack) workerMiB() float64 {
	request, err := http.NewRequestWithContext(s.Context(), http.MethodGet, s.probe+"/memory", nil)
	require.NoError(s, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(s, err)
	defer response.Body.Close()
	var bytes float64
	_, err = fmt.Fscan(response.Body, &bytes)
	require.NoError(s, err)
	return bytes / (1 << 20)
}

func timed(work func()) time.Duration {
	began := time.Now()
	work()
	return time.Since(began)
}
