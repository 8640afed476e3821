package crash_test

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
	"github.com/perdure-run/agents/worker"
)

// A mailbox is a notifier that keeps each notification's kind in a folder, under its id.
type mailbox string

func (m mailbox) Notify(_ context.Context, n agents.Notification) error {
	return os.WriteFile(filepath.Join(string(m), n.ID+"."+string(n.Kind)), nil, 0o600)
}

func (m mailbox) kinds() []string {
	kinds := map[string]string{}
	files, _ := os.ReadDir(string(m)) // one that cannot be read has nothing
	for _, file := range files {
		kinds[file.Name()] = filepath.Ext(file.Name())[1:]
	}
	return slices.Sorted(maps.Values(kinds))
}

// applyTerms gives a worker's agent the approval terms and the mailbox that its test asks for.
func applyTerms(agent *agents.Agent, tuning *worker.Tuning) error {
	terms := os.Getenv("CRASH_TEST_TERMS")
	if terms == "" {
		return nil
	}
	agent.PermissionMode, agent.Notifiers, tuning.RollOverEvents = agents.PermissionAsk, []agents.Notifier{mailbox(os.Getenv("CRASH_TEST_MAILBOX"))}, 30
	return json.Unmarshal([]byte(terms), &agent.Approvals)
}

// Rules: L1, L2, L3, D5, S15.
func TestALongApprovalKeepsItsTimesAcrossARestartAndARollover(t *testing.T) {
	s, box := newStack(t, rig.Puppet, quickly), mailbox(t.TempDir())
	// The deadline leaves a loaded machine time to extend it. The others fall in and after the outage.
	terms, err := json.Marshal(agents.ApprovalTerms{
		Timeout: 20 * time.Second, Reminders: []time.Duration{time.Second}, Escalations: []agents.Escalation{{After: 4 * time.Second, To: []string{"manager"}}},
	})
	require.NoError(t, err)
	env := []string{"CRASH_TEST_TERMS=" + string(terms), "CRASH_TEST_MAILBOX=" + string(box)}
	s.worker.Kill()
	s.startWorker(env...)
	turn := s.begin("call pay", nil)
	session := turn.Session()
	w := s.watch(turn, sees[*agents.CallbackUpdated])
	approval := rig.Only[*agents.CallbackOpened](w.first)[0].Callback
	deadline := approval.Deadline.Add(5 * time.Second)
	extended, err := session.Extend(s.ctx, approval.ID, agents.Extension{Deadline: deadline}, nil)
	require.NoError(t, err)
	require.Equal(t, starter.Extended, extended.Status)
	for range 8 {
		_, err := session.StartTurn(s.ctx, agents.Text("hello?"), nil)
		require.ErrorAs(t, err, new(*starter.BusyError))
	}
	s.worker.Kill()
	s.server.Kill()
	s.startServer()
	s.startWorker(env...)

	record, results, events := w.finish()
	require.Contains(t, rig.As[*agents.Completed](t, record).Text, "expired")
	require.Equal(t, agents.OutcomeNotRun, results[0].Outcome)
	require.Empty(t, s.ledger())
	var changes []agents.Change
	for _, update := range rig.Only[*agents.CallbackUpdated](events) {
		changes = append(changes, update.Change)
	}
	require.ElementsMatch(t, []agents.Change{"reminded", "escalated", "extended"}, changes)
	resolved := rig.Only[*agents.CallbackResolved](events)[0]
	require.Equal(t, agents.ResolutionExpired, resolved.Resolution)
	require.False(t, resolved.At.Before(deadline))
	require.Eventually(t, func() bool { return len(box.kinds()) >= 4 }, time.Minute, 50*time.Millisecond)
	require.Equal(t, []string{"escalated", "opened", "reminded", "resolved"}, box.kinds())
	_, err = s.open(starter.Timeouts{}).Temporal().DescribeWorkflowExecution(s.ctx, signals.TurnWorkflowID(session.ID(), 1, 2), "")
	require.NoError(t, err, "the turn never rolled over")
}
