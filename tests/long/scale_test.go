package long_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// Of a hundred sessions, the first ten wait for an approval, the next forty are idle, and the rest have ended.
const blockedOf100, openOf100 = 10, 50

// populate stores so many hundreds of sessions.
func (s *stack) populate(hundreds int) {
	starts, ctx := errgroup.WithContext(s.Context())
	starts.SetLimit(8)
	for i := range 100 {
		starts.Go(func() error {
			text, options := "Hello.", &starter.FirstRunOptions{Session: starter.SessionOptions{ID: copyID(0, i), PermissionMode: agents.PermissionAsk}}
			if i < blockedOf100 {
				text = "1"
			}
			_, err := s.conn.Client().Run(ctx, "", agents.Text(text), options)
			if err == nil && i >= openOf100 {
				err = s.conn.Client().Session(copyID(0, i)).Cancel(ctx, nil)
			}
			return err
		})
	}
	require.NoError(s, starts.Wait())
	s.awaitListed(blockedOf100, signals.StatusBlocked)
	s.awaitListed(openOf100-blockedOf100, string(agents.SessionWaiting))
	s.stop()
	s.Logf("copied to %d sessions in %v", 100*hundreds, timed(func() { s.multiply(100, hundreds) }))
	s.start()
	s.awaitListed(blockedOf100*hundreds, signals.StatusBlocked)

	// The copies are sessions like any other.
	oldest := s.conn.Client().Session(copyID(hundreds-1, 0)).Turn("turn-1")
	record, err := oldest.Get(s.Context())
	require.NoError(s, err)
	_, err = oldest.Answer(s.Context(), rig.As[*agents.Blocked](s, record).Callbacks[0].ID, agents.Allow(), nil)
	require.NoError(s, err)
	record, err = oldest.Result(s.Context(), nil)
	require.NoError(s, err)
	rig.As[*agents.Completed](s, record)
}

func (s *stack) turnIn(id string) {
	record, err := s.conn.Client().Session(id).Run(s.Context(), agents.Text("Again."), nil)
	require.NoError(s, err)
	require.Equal(s, "turn-2", rig.As[*agents.Completed](s, record).TurnID)
}

func (s *stack) listPage(opts *starter.ListOptions) {
	page, _, err := s.conn.Client().ListSessionsPage(s.Context(), "", 50, opts)
	require.NoError(s, err)
	require.Len(s, page, 50)
}

func TestAHundredThousandSessionsCostWhatAThousandDo(t *testing.T) {
	many, few := newStack(t), newStack(t)
	hundreds := map[*stack]int{many: scaled(1000), few: 10}
	few.populate(hundreds[few])
	many.populate(hundreds[many])
	// idle returns another idle session each time, from all over the store.
	used := map[*stack]int{}
	idle := func(s *stack) string {
		used[s]++
		return copyID(used[s]%10*hundreds[s]/10, blockedOf100+used[s]/10)
	}
	for _, trial := range []struct {
		name   string
		rounds int
		before func(*stack)
		work   func(*stack)
	}{
		{name: "a turn", rounds: 100, work: func(s *stack) { s.turnIn(idle(s)) }},
		{name: "a page of sessions", rounds: 50, work: func(s *stack) { s.listPage(nil) }},
		{name: "a page of sessions by activity", rounds: 30, work: func(s *stack) { s.listPage(&starter.ListOptions{ByActivity: true, RootsOnly: true}) }},
		{name: "a page of the inbox", rounds: 30, work: func(s *stack) {
			page, _, err := s.conn.Client().ListCallbacksPage(t.Context(), "", 50, nil)
			require.NoError(t, err)
			require.Len(t, page, 50)
		}},
		{name: "a start of server and worker, and a turn", rounds: 7, before: (*stack).stop, work: func(s *stack) {
			s.start()
			s.turnIn(idle(s))
		}},
	} {
		ms := map[*stack][]float64{}
		for range trial.rounds {
			for _, s := range []*stack{many, few} {
				if trial.before != nil {
					trial.before(s)
				}
				ms[s] = append(ms[s], 1000*timed(func() { trial.work(s) }).Seconds())
			}
		}
		many.compare("ms the first time, for "+trial.name, ms[many][0], ms[few][0])
		assert.Less(t, many.compare("median ms for "+trial.name, median(ms[many]), median(ms[few])), mostGrowth, trial.name)
	}
}
