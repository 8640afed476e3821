package behaviour_test

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	historypb "go.temporal.io/api/history/v1"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

func (f *fixture) awaitRested(session *starter.Session) {
	f.eventually("the session is listed as waiting, and its turn is sealed", func() bool {
		listed := rig.Collect(f, f.client.ListSessions(f.ctx, &starter.ListOptions{Agent: f.agent.Name, Status: agents.SessionWaiting}))
		return len(listed) == 1 && slices.ContainsFunc(f.objects(session.ID()), func(name string) bool { return strings.Contains(name, "page-") })
	})
}

func TestAWorkerThatStopsLeavesNoTurnUnsealedOrListedAsRunning(t *testing.T) {
	f := setUp(t)
	session := f.start()
	f.complete(session, "hello")
	f.worker.Close()
	f.awaitRested(session)
}

func TestARepeatFindsItsKeyWhileASessionLingersAndAfter(t *testing.T) {
	f := setUp(t)
	session := f.start()
	pay := func() string {
		record, err := session.Run(f.ctx, agents.Text("call pay {}"), &starter.RunOptions{IdempotencyKey: "once"})
		require.NoError(t, err)
		return rig.As[*agents.Completed](t, record).TurnID
	}
	first := pay()
	f.complete(session, "hello")
	assert.Equal(t, first, pay())
	f.awaitRested(session)
	assert.Equal(t, first, pay())
	assert.EqualValues(t, 1, f.paid.Load())
}

// scheduledTools runs a turn, and counts the tools that it ran as activities of their own.
func (f *fixture) scheduledTools(session *starter.Session, text string) (n int, done *agents.Completed) {
	done = f.complete(session, text)
	for _, event := range f.history(signals.TurnWorkflowID(session.ID(), journal.TurnNumber(done.TurnID), 1)) {
		if isTool(event) {
			n++
		}
	}
	return n, done
}

func isTool(event *historypb.HistoryEvent) bool {
	return strings.Contains(event.GetActivityTaskScheduledEventAttributes().GetActivityType().GetName(), "RunTool")
}

func TestAQuickToolTakesAShortCutOnlyWhileItIsQuick(t *testing.T) {
	var stall atomic.Bool
	look := agents.NewTool("look", "", func(ctx context.Context, _ none) (string, error) {
		if stall.CompareAndSwap(true, false) {
			<-ctx.Done()
			return "", ctx.Err()
		}
		return "found", nil
	}, &agents.ToolOptions{ReadOnly: true})
	f := setUp(t, with(look), hostedHere("one worker learns how quick a tool is"))
	session := f.start()
	const both = "call look {}; pay {}"
	scheduled, _ := f.scheduledTools(session, both)
	assert.Equal(t, 2, scheduled, "no tool is known to be quick yet")
	for turns := 0; scheduled == 2; turns++ {
		require.Less(t, turns, 100, "the tool never took the short cut")
		scheduled, _ = f.scheduledTools(session, both)
	}
	assert.Equal(t, 1, scheduled, "a tool that has an effect takes no short cut")

	stall.Store(true)
	for range 5 {
		scheduled, done := f.scheduledTools(session, "call look {}")
		assert.Equal(t, "saw: found", done.Text)
		assert.Equal(t, 1, scheduled)
	}
}
