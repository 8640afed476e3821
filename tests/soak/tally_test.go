package soak_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/soak/check"
)

// A count names something that a run exercises.
type count string

const (
	turnsEnded       count = "turns"
	turnsCompleted   count = "turns completed"
	turnsInterrupted count = "turns interrupted"
	turnsFailed      count = "turns failed"
	workerKills      count = "kills of a worker"
	temporalKills    count = "kills of Temporal"
	natsKills        count = "kills of NATS"
	gatewayKills     count = "kills of a gateway"
	providerOutages  count = "outages of the provider"
	archiveOutages   count = "outages of the archive"
	sessionRollovers count = "rollovers of a session"
	turnRollovers    count = "rollovers of a turn"
	allowed          count = "answers that allowed"
	denied           count = "answers that denied"
	outrun           count = "answers that lost a race"
	steered          count = "messages steered in"
	sentJoined       count = "messages sent that joined a turn"
	sentStarted      count = "messages sent that began a turn"
	repeatedKeys     count = "messages repeated on purpose"
	refusedBusy      count = "messages refused as busy"
	refusedLate      count = "messages refused as too late"
	refusedKey       count = "messages refused for their key"
	toolsRan         count = "tool outcomes ran"
	toolsNotRun      count = "tool outcomes not_run"
	toolsUnknown     count = "tool outcomes unknown"
	toolsRetried     count = "tools entered again"
	modelPauses      count = "pauses for the model"
	archivePauses    count = "pauses for the archive"
	holds            count = "calls held by a doubt"
	settledHappened  count = "doubts settled as happened"
	settledNot       count = "doubts settled as not happened"
	effectsRepeated  count = "effects repeated on a person's word"
	subagents        count = "subagents"
	tasks            count = "subagents in the background"
	sleeps           count = "sleeps"
	questions        count = "questions answered"
	eventWaits       count = "waits for an event"
	eventsSent       count = "outside events sent"
	eventsKept       count = "outside events that came too late, and were kept"
	firings          count = "firings of the schedule"
	compactions      count = "compactions"
	mcpCalls         count = "MCP calls that ran"
	storedEvents     count = "events stored"
	liveDeltas       count = "reader deltas"
	readerHops       count = "reader connections made anew"
	pendingErrors    count = "repeats after ErrPending"
	unknownErrors    count = "repeats after ErrUnconfirmed"
	lostErrors       count = "repeats after ErrObservationLost"
	overloadErrors   count = "repeats after ErrSessionBusy"
	otherErrors      count = "repeats after an undocumented error"
)

type tally struct {
	mu     sync.Mutex
	counts map[count]int
}

func (t *tally) add(name count, n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[count]int{}
	}
	t.counts[name] += n
}

func (t *tally) get(name count) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.counts[name]
}

func (t *tally) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var table strings.Builder
	for _, name := range slices.Sorted(maps.Keys(t.counts)) {
		fmt.Fprintf(&table, "\n%8d  %s", t.counts[name], name)
	}
	return table.String()
}

// addSession counts what only the observations show.
func (t *tally) addSession(s *check.Session) {
	t.add(storedEvents, len(s.Stored))
	t.add(subagents, len(s.Children))
	t.add(eventsSent, len(s.News))
	t.add(eventsKept, len(s.Kept))
	t.add(tasks, len(s.Tasks()))
	t.add(compactions, len(check.Entries[*agents.CheckpointEntry](s.Stored)))
	for _, end := range check.Events[*agents.TurnEnded](s.Stored) {
		if len(s.Waits) == 0 {
			break // a subagent's turn is no caller's
		}
		switch end.State.(type) {
		case *agents.Completed:
			t.add(turnsCompleted, 1)
		case *agents.Interrupted:
			t.add(turnsInterrupted, 1)
		default:
			t.add(turnsFailed, 1)
		}
	}
	for _, started := range check.Events[*agents.WaitStarted](s.Stored) {
		switch wait := started.Wait; {
		case wait.SessionID != s.ID:
		case wait.Kind == agents.WaitHold:
			t.add(holds, 1)
		case wait.Kind == agents.WaitSleep:
			t.add(sleeps, 1)
		case wait.Kind == agents.WaitEvent:
			t.add(eventWaits, 1)
		default:
			t.add("pauses for the "+count(wait.Key), 1)
		}
	}
	for _, result := range check.Entries[*agents.ToolResultEntry](s.Stored) {
		t.add("tool outcomes "+count(result.Outcome), 1)
		if result.Name == "bank.wire" && !result.IsError {
			t.add(mcpCalls, 1)
		}
	}
	entered, intended := map[string]bool{}, map[string]bool{}
	for _, effect := range s.Ledger {
		entered[effect.ToolCallID], intended[effect.Intent] = true, true
	}
	t.add(effectsRepeated, len(entered)-len(intended))
	t.add(toolsRetried, len(s.Ledger)-len(entered))
	for _, answer := range s.Answers {
		switch {
		case answer.Told.Status != starter.Answered:
			t.add(outrun, 1)
		case answer.Given.Happened != nil && *answer.Given.Happened:
			t.add(settledHappened, 1)
		case answer.Given.Happened != nil:
			t.add(settledNot, 1)
		case answer.Given.Text != "":
			t.add(questions, 1)
		case answer.Given.Decision == agents.DecisionAllow:
			t.add(allowed, 1)
		default:
			t.add(denied, 1)
		}
	}
	for _, seen := range s.Readers {
		t.add(liveDeltas, len(check.Events[*agents.TextDelta](seen)))
	}
}

// addRollovers asks Temporal, since callers cannot tell that a rollover happened.
func (t *tally) addRollovers(ctx context.Context, temporal client.Client) error {
	for name, query := range map[count]string{
		sessionRollovers: "ExecutionStatus = 'ContinuedAsNew'",
		turnRollovers:    "WorkflowType = '" + signals.TurnWorkflow + "'",
	} {
		runs, err := temporal.CountWorkflow(ctx, &workflowservice.CountWorkflowExecutionsRequest{Query: query})
		if err != nil {
			return fmt.Errorf("counting %s: %w", name, err)
		}
		t.add(name, int(runs.GetCount()))
	}
	t.add(turnRollovers, -t.get(turnsEnded)-t.get(subagents)-t.get(firings)) // each turn's first workflow is no rollover
	return nil
}
