package bench_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
)

// mute streams nothing, since whether an instant text is announced by a signal is a matter of timing.
type mute struct{ agents.Model }

func (m mute) Complete(ctx context.Context, req *agents.ModelRequest, _ func(string)) (*agents.ModelReply, error) {
	return m.Model.Complete(ctx, req, func(string) {})
}

// A bill is what workflows have cost the server.
type bill struct{ transactions, events float64 }

// add counts a workflow's writes, and each update of its listing.
func (b *bill) add(a *arena, workflowID string, weight float64) {
	described, err := a.temporal.DescribeWorkflowExecution(a.Context(), workflowID, "")
	require.NoError(a, err)
	b.transactions += weight * float64(described.GetWorkflowExecutionInfo().GetStateTransitionCount())
	for events := a.temporal.GetWorkflowHistory(a.Context(), workflowID, "", false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event, err := events.Next()
		require.NoError(a, err)
		if b.events += weight; event.GetEventType() == enumspb.EVENT_TYPE_UPSERT_WORKFLOW_SEARCH_ATTRIBUTES {
			b.transactions += weight
		}
		if child := event.GetChildWorkflowExecutionStartedEventAttributes(); child != nil {
			b.add(a, child.GetWorkflowExecution().GetWorkflowId(), weight)
		}
	}
}

// billOf returns the mean cost of some turns in a row, with all that follows them.
func (a *arena) billOf(turns int, workflowID string, run turn, awaitRest func()) (b bill) {
	timed(a, run)
	awaitRest()
	b.add(a, workflowID, -1)
	for range turns {
		timed(a, run)
	}
	awaitRest()
	b.add(a, workflowID, 1)
	return bill{b.transactions / float64(turns), b.events / float64(turns)}
}

// awaitIdle waits until a workflow has no task in hand, nor any that is due.
func (a *arena) awaitIdle(workflowID string) {
	require.Eventually(a, func() bool {
		described, err := a.temporal.DescribeWorkflowExecution(a.Context(), workflowID, "")
		return err == nil && described.GetPendingWorkflowTask() == nil && len(described.GetPendingActivities()) == 0
	}, time.Minute, 20*time.Millisecond)
}

func (a *arena) perdureBill(turns int) bill {
	session := a.newSession()
	workflowID := signals.SessionWorkflowID(session.ID())
	return a.billOf(turns, workflowID, a.perdureTurn(session, nil), func() {
		require.Eventually(a, func() bool {
			for listed, err := range a.Client().ListSessions(a.Context(), &starter.ListOptions{Status: agents.SessionWaiting}) {
				if err == nil && listed.ID == session.ID() {
					return true
				}
			}
			return false
		}, time.Minute, 100*time.Millisecond)
		a.awaitIdle(workflowID)
	})
}

// Counts do not suffer from a busy machine, as times do. It can only make the server join two tasks into one.
func TestATurnCostsFewTransactions(t *testing.T) {
	for _, c := range []struct {
		turns int
		most  bill
	}{{30, bill{17, 33}}, {1, bill{21, 37}}} {
		t.Run(fmt.Sprint(c.turns, " in a row"), func(t *testing.T) {
			t.Parallel()
			a := newArena(t, newAgent(mute{instant(0, shortReply)}))
			ours, floor := a.perdureBill(c.turns), a.billOf(2, "floor", a.floorTurnOf("floor"), func() { a.awaitIdle("floor") })
			t.Logf("a turn costs %+.1f, and the floor's %+.1f", ours, floor)
			assert.LessOrEqual(t, ours.transactions, c.most.transactions)
			assert.LessOrEqual(t, ours.events, c.most.events)
		})
	}
}
