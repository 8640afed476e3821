package long_test

import (
	"bytes"
	"fmt"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// Rules: A1, L7.
func TestAThousandBlockedSessionsSlowNoOther(t *testing.T) {
	crowded, empty, waiting := newStack(t), newStack(t), scaled(1000)
	crowded.block(waiting)
	before := crowded.historyEvents(waiting)
	t.Logf("with %d sessions blocked the worker holds %.1f MiB, and with none %.1f", waiting, crowded.workerMiB(), empty.workerMiB())

	// The two servers take turns, so that both meet the same machine.
	firstText, whole := map[*stack][]float64{}, map[*stack][]float64{}
	for range max(scaled(window), 10) {
		for _, s := range []*stack{crowded, empty} {
			first, all := s.newTurn()
			firstText[s], whole[s] = append(firstText[s], first), append(whole[s], all)
		}
	}
	assert.Less(t, crowded.compare("median ms to a new session's first text", median(firstText[crowded]), median(firstText[empty])), mostGrowth)
	assert.Less(t, crowded.compare("median ms of its whole turn", median(whole[crowded]), median(whole[empty])), mostGrowth)

	binary, err := rig.Binary()
	require.NoError(t, err)
	list := exec.CommandContext(t.Context(), binary, "approvals", "--json", "--data", crowded.dir)
	list.Env = rig.Environ()
	var lines []byte
	t.Logf("perdure approvals took %v", timed(func() { lines, err = list.Output() }))
	require.NoError(t, err)
	assert.Equal(t, waiting, bytes.Count(lines, []byte(`"kind":"approval"`)))
	assert.Equal(t, before, crowded.historyEvents(waiting))
}

// historyEvents counts those of the first sessions and their first turns.
func (s *stack) historyEvents(sessions int) (total int64) {
	for i := range sessions {
		id := fmt.Sprint(i)
		total += s.describe(signals.SessionWorkflowID(id), "").GetHistoryLength() + s.describe(signals.TurnWorkflowID(id, 1, 1), "").GetHistoryLength()
	}
	return total
}

// newTurn returns the milliseconds from a new session's first message to the first of its reply, and to its record.
func (s *stack) newTurn() (ms, whole float64) {
	session, err := s.conn.Client().StartSession(s.Context(), "", nil)
	require.NoError(s, err)
	began := time.Now()
	record, err := session.Run(s.Context(), agents.Text("Hello."), &starter.RunOptions{OnEvent: func(event agents.Event) error {
		if _, delta := event.(*agents.TextDelta); delta && ms == 0 {
			ms = 1000 * time.Since(began).Seconds()
		}
		return nil
	}})
	require.NoError(s, err)
	rig.As[*agents.Completed](s, record)
	require.Positive(s, ms)
	return ms, 1000 * time.Since(began).Seconds()
}
