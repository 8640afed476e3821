package long_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/perdure-run/agents"
)

func TestWaitingSessionsCostAWorkerNoMemory(t *testing.T) {
	s, total := newStack(t), 0
	// Each has had a turn, so that the worker has had all of it in memory.
	add := func(sessions int) (mib float64) {
		starts, ctx := errgroup.WithContext(t.Context())
		starts.SetLimit(16)
		for range sessions {
			starts.Go(func() error {
				_, err := s.conn.Client().Run(ctx, "", agents.Text("Hello."), nil)
				return err
			})
		}
		require.NoError(t, starts.Wait())
		total += sessions
		s.awaitListed(total, string(agents.SessionWaiting))
		return s.workerMiB()
	}
	few := add(1000)
	assert.Less(t, s.compare("worker MiB, against 1,000 sessions", add(scaled(9000)), few), mostGrowth)
}
