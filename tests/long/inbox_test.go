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
	"github.com/perdure-run/agents/tests/internal/rig"
)

// block starts n sessions that each wait for an approval.
func (s *stack) block(n int) {
	starts, ctx := errgroup.WithContext(s.Context())
	starts.SetLimit(8)
	for i := range n {
		starts.Go(func() error {
			record, err := s.conn.Client().Run(ctx, "", agents.Text("1"), &starter.FirstRunOptions{Session: starter.SessionOptions{ID: fmt.Sprint(i), PermissionMode: agents.PermissionAsk}})
			if _, blocked := record.(*agents.Blocked); err == nil && !blocked {
				return fmt.Errorf("session %d is a %T", i, record)
			}
			return err
		})
	}
	require.NoError(s, starts.Wait())
	s.awaitListed(n, signals.StatusBlocked)
}

func TestTheInboxOpensAsQuicklyWithManyWaiting(t *testing.T) {
	crowded, few, waiting := newStack(t), newStack(t), scaled(10_000)
	few.block(100)
	crowded.block(waiting)
	inbox, search := map[*stack][]float64{}, []float64{}
	timed := func(work func()) float64 {
		began := time.Now()
		work()
		return time.Since(began).Seconds() * 1000
	}
	for range 15 {
		for _, s := range []*stack{crowded, few} {
			inbox[s] = append(inbox[s], timed(func() {
				page, _, err := s.conn.Client().ListCallbacksPage(t.Context(), "", 50, nil)
				require.NoError(t, err)
				require.Len(t, page, 50)
			}))
		}
	}
	crowded.compare("ms for the first such page", inbox[crowded][0], inbox[few][0])
	crowded.compare(fmt.Sprintf("median ms for the inbox's first 50 of %d, against 100", waiting), median(inbox[crowded]), median(inbox[few]))
	for range 3 {
		search = append(search, timed(func() {
			all := rig.Collect(t, crowded.conn.Client().ListSessions(t.Context(), &starter.ListOptions{ByActivity: true}))
			assert.Len(t, all, waiting)
		}))
	}
	t.Logf("a search through all %d sessions takes %.0f ms", waiting, median(search))
}
