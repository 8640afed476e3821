package long_test

import (
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// Rules: D5, D2, R5.
func TestATurnOfTenThousandToolStepsFinishes(t *testing.T) {
	s, steps := newStack(t), scaled(10_000)
	session, err := s.conn.Client().StartSession(t.Context(), "", nil)
	require.NoError(t, err)

	done, tenth, began := 0, steps/10, time.Now()
	var own, encoding []float64
	before := s.ask("/work")
	record, err := session.Run(t.Context(), agents.Text(fmt.Sprint(steps)), &starter.RunOptions{
		OnEvent: func(event agents.Event) error {
			if result := completedResult(event); result != nil {
				done++
				// The tool returns how often it has been entered.
				require.Equal(t, fmt.Sprint(done), agents.JoinText(result.Content))
				if done%tenth == 0 {
					after := s.ask("/work")
					own, encoding = append(own, (after[1]-before[1])/(after[0]-before[0])), append(encoding, s.ask("/encoding")[0])
					t.Logf("step %d: the worker computes %.1f ms a step, encoding would add %.1f, and it holds %.1f MiB", done, own[len(own)-1], encoding[len(own)-1], s.workerMiB())
					before = s.ask("/work")
				}
			}
			return nil
		},
	})
	require.NoError(t, err)
	t.Logf("%d steps in %v", done, time.Since(began).Round(time.Second))
	require.Equal(t, steps, done)
	if *percent >= 100 {
		assert.Less(t, s.compare("ms by which a step's work grew, against its encoding", own[9]-own[0], encoding[9]-encoding[0]), 1.0)
	}
	require.Len(t, rig.As[*agents.Completed](t, record).ToolCalls, steps)
	s.checkSmall("the turn", s.segments(session.ID(), 1))
	s.checkSmall("the session", s.sessionRuns(session.ID()))
}

func completedResult(event agents.Event) (result *agents.ToolResultEntry) {
	if completed, ok := event.(*agents.EntryCompleted); ok {
		result, _ = completed.Entry.(*agents.ToolResultEntry)
	}
	return result
}

// Temporal takes 10,000 signals in one run.
//
// Rules: D5, T4, T8, A4.
func TestABlockedTurnOutlastsTwentyThousandRefusedStarts(t *testing.T) {
	const callers = 16
	s, starts := newStack(t), int64(scaled(20_000))
	session, err := s.conn.Client().StartSession(t.Context(), "", &starter.SessionOptions{PermissionMode: agents.PermissionAsk})
	require.NoError(t, err)
	record, err := session.Run(t.Context(), agents.Text("1"), nil)
	require.NoError(t, err)
	blocked := rig.As[*agents.Blocked](t, record)

	var sent atomic.Int64
	began := time.Now()
	calls, ctx := errgroup.WithContext(t.Context())
	for range callers {
		calls.Go(func() error {
			for sent.Add(1) <= starts {
				_, err := session.StartTurn(ctx, agents.Text("Again?"), nil)
				if busy, ok := errors.AsType[*starter.BusyError](err); !ok || busy.ActiveTurnID != blocked.TurnID {
					return errors.Join(errors.New("a start was not refused as busy"), err)
				}
			}
			return nil
		})
	}
	require.NoError(t, calls.Wait())
	t.Logf("%d starts refused in %v, and the worker holds %.1f MiB", starts, time.Since(began).Round(time.Second), s.workerMiB())

	turn := s.connect().Client().Session(session.ID()).Turn(blocked.TurnID)
	record, err = turn.Get(t.Context())
	require.NoError(t, err)
	require.Equal(t, blocked, record, "the refusals left a trace")
	t.Logf("approved and completed in %v", timed(func() {
		_, err = turn.Answer(t.Context(), blocked.Callbacks[0].ID, agents.Allow(), nil)
		require.NoError(t, err)
		record, err = turn.Result(t.Context(), nil)
		require.NoError(t, err)
	}))
	rig.As[*agents.Completed](t, record)
	results := rig.Only[*agents.ToolResultEntry](rig.Collect(t, turn.Entries(t.Context(), nil)))
	require.Len(t, results, 1)
	require.Equal(t, "1", agents.JoinText(results[0].Content))
	s.checkSmall("the turn", s.segments(session.ID(), 1))
	s.checkSmall("the session", s.sessionRuns(session.ID()))
}
