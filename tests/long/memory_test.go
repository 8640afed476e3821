package long_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
)

// crowd adds sessions that have each had a message, so that the worker has had all of them in memory. It returns that memory once a total is listed.
func (s *stack) crowd(from, total int, text, status string) (mib float64) {
	starts, ctx := errgroup.WithContext(s.Context())
	starts.SetLimit(16)
	for i := from; i < total; i++ {
		starts.Go(func() error {
			options := &starter.FirstRunOptions{Session: starter.SessionOptions{ID: fmt.Sprint(i)}, RunOptions: starter.RunOptions{UntilDormant: status == signals.StatusSleeping}}
			_, err := s.conn.Client().Run(ctx, "", agents.Text(text), options)
			return err
		})
	}
	require.NoError(s, starts.Wait())
	s.awaitListed(total, status)
	return s.workerMiB()
}

func TestWaitingSessionsCostAWorkerNoMemory(t *testing.T) {
	s, waiting := newStack(t), string(agents.SessionWaiting)
	few := s.crowd(0, 1000, "Hello.", waiting)
	assert.Less(t, s.compare("worker MiB, against 1,000 sessions", s.crowd(1000, 1000+scaled(9000), "Hello.", waiting), few), mostGrowth)
}

func TestSleepingSessionsCostAWorkerNoMemoryAndAddNoHistory(t *testing.T) {
	s := newStack(t)
	few := s.crowd(0, 1000, "Sleep.", signals.StatusSleeping)
	before, began := s.historyEvents(1000), time.Now()
	assert.Less(t, s.compare("worker MiB, against 1,000 sessions", s.crowd(1000, 1000+scaled(9000), "Sleep.", signals.StatusSleeping), few), mostGrowth)
	t.Logf("the first 1,000 had %d history events, and %d after %v", before, s.historyEvents(1000), time.Since(began).Round(time.Second))
	assert.Equal(t, before, s.historyEvents(1000))
}
