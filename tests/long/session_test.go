package long_test

import (
	"fmt"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	workflowpb "go.temporal.io/api/workflow/v1"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

const (
	// A session's first turns warm it up, and the window after them is its cost when young.
	warmUp, window = 10, 100
	// mostGrowth bounds what is old over what is young.
	mostGrowth = 1.2
	restarts   = 10
)

// A conversation is a session with what each of its turns has cost.
type conversation struct {
	*stack
	session   *starter.Session
	ms, bytes []float64
	// run is the session's workflow as the latest turn left it.
	run *workflowpb.WorkflowExecutionInfo
}

func (s *stack) converse() *conversation {
	session, err := s.conn.Client().StartSession(s.Context(), "", nil)
	require.NoError(s, err)
	return &conversation{stack: s, session: session, run: s.describe(signals.SessionWorkflowID(session.ID()), "")}
}

func (c *conversation) turns() int { return len(c.ms) }

func (c *conversation) turn() { c.turnOn(c.session) }

// turnOn returns the turn's milliseconds.
func (c *conversation) turnOn(session *starter.Session) float64 {
	message := agents.Text(fmt.Sprintf("Message %05d.", c.turns()))
	message.Context = []agents.Context{{Source: "page", Text: "Orders"}}
	ms := 1000 * timed(func() {
		record, err := session.Run(c.Context(), message, nil)
		require.NoError(c, err)
		rig.As[*agents.Completed](c, record)
	}).Seconds()
	c.ms = append(c.ms, ms)

	before, workflowID := c.run, c.run.GetExecution().GetWorkflowId()
	c.run = c.describe(workflowID, "")
	bytes := c.run.GetHistorySizeBytes() - before.GetHistorySizeBytes()
	if runID := before.GetExecution().GetRunId(); runID != c.run.GetExecution().GetRunId() {
		bytes += c.describe(workflowID, runID).GetHistorySizeBytes()
	}
	for _, segment := range c.segments(session.ID(), c.turns()) {
		bytes += segment.GetHistorySizeBytes()
	}
	c.bytes = append(c.bytes, float64(bytes))
	return ms
}

// Rules: D5, D6, S15.
func TestAnOldSessionCostsWhatAYoungOneDoes(t *testing.T) {
	s, turns := newStack(t), max(scaled(5000), warmUp+2*window)
	old, young := s.converse(), s.converse()
	var memory []float64
	for old.turns() < turns {
		// The young session's window falls between the old one's last turns, so that both meet the same machine.
		if old.turns() >= turns-window-warmUp {
			young.turn()
		}
		if old.turn(); old.turns()%(turns/10) == 0 {
			memory = append(memory, s.workerMiB())
			t.Logf("turn %d: %.0f ms, and the worker holds %.1f MiB", old.turns(), median(old.ms[old.turns()-turns/10:]), memory[len(memory)-1])
		}
	}

	// Two windows that lie minutes apart differ by whatever else the machine did, so their times are only shown.
	early, late := old.ms[warmUp:][:window], old.ms[turns-window:]
	s.compare("median ms, against its own early turns", median(late), median(early))
	s.compare("mean ms, against its own early turns", mean(late), mean(early))
	s.compare("mean ms, against a young session in between", mean(late), mean(young.ms[warmUp:]))
	assert.Less(t, s.compare("median ms, against a young session in between", median(late), median(young.ms[warmUp:])), mostGrowth)
	assert.Less(t, s.compare("history bytes a turn", mean(old.bytes[turns-window:]), mean(old.bytes[warmUp:][:window])), mostGrowth)
	// The worker's cache of the archive fills during the first half of a full run.
	if growth := s.compare("worker MiB, against half way", memory[9], memory[4]); *percent >= 100 {
		assert.Less(t, growth, mostGrowth)
	}

	s.checkRestarts(old, young)
	s.worker.Kill()
	s.startWorker()
	fresh := s.connect().Client().Session(old.session.ID())
	t.Logf("cancelled %v after a kill and a restart", timed(func() { require.NoError(t, fresh.Cancel(t.Context(), nil)) }))
	assert.GreaterOrEqual(t, s.checkSmall("the session", s.sessionRuns(fresh.ID())), scaled(50_000))
	var events []agents.Event
	took := timed(func() { events = rig.Collect(t, fresh.Events(t.Context(), nil)) })
	t.Logf("read its %d events in %v", len(events), took)
	assert.GreaterOrEqual(t, len(events), scaled(50_000))
	assert.Len(t, rig.Only[*agents.TurnEnded](events), old.turns())
}

// checkRestarts times the first turn that a new worker runs for a new client.
func (s *stack) checkRestarts(old, young *conversation) {
	// A worker replays the current run, which is from 0 to 2,000 events long at any age. Both are brought to the same length.
	for _, c := range []*conversation{old, young} {
		for c.run.GetHistoryLength() < 1500 || c.run.GetHistoryLength() > 1600 {
			c.turn()
		}
	}
	ms := map[*conversation][]float64{}
	for range restarts {
		for _, c := range []*conversation{old, young} {
			require.Zero(s, s.worker.Stop(syscall.SIGTERM))
			s.startWorker()
			conn := s.connect()
			ms[c] = append(ms[c], c.turnOn(conn.Client().Session(c.session.ID())))
			conn.Close()
		}
	}
	// The quickest of each is the one that the machine disturbed least.
	s.compare("median ms of the first turn after a restart", median(ms[old]), median(ms[young]))
	assert.Less(s, s.compare("least ms of the first turn after a restart", slices.Min(ms[old]), slices.Min(ms[young])), 1.5)
}

func (s *stack) compare(what string, old, young float64) float64 {
	s.Logf("%s: %.1f / %.1f = %.2f", what, old, young, old/young)
	return old / young
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func mean(values []float64) (sum float64) {
	for _, value := range values {
		sum += value
	}
	return sum / float64(len(values))
}
