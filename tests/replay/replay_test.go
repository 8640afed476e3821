package replay_test

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/workflows"
)

func parse(t *testing.T, data []byte) *historypb.History {
	history, err := client.HistoryFromJSON(bytes.NewReader(data), client.HistoryJSONOptions{})
	require.NoError(t, err)
	return history
}

func replay(history *historypb.History) error {
	replayer := worker.NewWorkflowReplayer()
	// A run keeps to the tuning that it recorded, so none is given.
	workflows.Register(replayer, workflows.Tuning{}, workflows.Direct{})
	started := history.GetEvents()[0].GetWorkflowExecutionStartedEventAttributes()
	return replayer.ReplayWorkflowHistoryWithOptions(quiet, history, worker.ReplayWorkflowHistoryOptions{
		OriginalExecution: workflow.Execution{ID: started.GetWorkflowId(), RunID: started.GetOriginalExecutionRunId()},
	})
}

// Rules: D7, S15.
func TestStoredHistoriesReplay(t *testing.T) {
	forEachVersion(t, func(t *testing.T, f fixture) {
		replayed := map[string]int{}
		eachFile(t, f.unzip(t, historiesFile), func(name string, data []byte) {
			history := parse(t, data)
			assert.NoError(t, replay(history), name)
			replayed[history.GetEvents()[0].GetWorkflowExecutionStartedEventAttributes().GetWorkflowType().GetName()]++
		})
		sessions := len(f.seen(t))
		require.Greater(t, replayed[signals.SessionWorkflow], sessions, "each session has a run, and one has rolled over")
		require.Greater(t, replayed[signals.TurnWorkflow], sessions)
	})
}

// A history that differs from what the code does stands for code that differs from its history.
//
// Rules: D7.
func TestAChangedHistoryDoesNotReplay(t *testing.T) {
	const session, turn = "approval/1.json", "approval/2.json"
	for name, c := range map[string]struct {
		file, want string
		change     func(*historypb.HistoryEvent) bool
	}{
		"another activity": {turn, "nondeterministic", func(event *historypb.HistoryEvent) bool {
			scheduled := event.GetActivityTaskScheduledEventAttributes()
			if scheduled != nil {
				scheduled.ActivityType.Name = "Other"
			}
			return scheduled != nil
		}},
		"another answer": {turn, "without a new format", func(event *historypb.HistoryEvent) bool {
			for _, payload := range event.GetWorkflowExecutionSignaledEventAttributes().GetInput().GetPayloads() {
				if bytes.Contains(payload.Data, []byte(`"allow"`)) {
					payload.Data = bytes.ReplaceAll(payload.Data, []byte(`"allow"`), []byte(`"deny"`))
					return true
				}
			}
			return false
		}},
		"a turn's journal, renumbered":    {turn, "without a new format", changeMarker(renumber)},
		"a session's journal, renumbered": {session, "without a new format", changeMarker(renumber)},
		"a later version": {session, "waits for a newer worker", changeMarker(func(tuning *workflows.Tuning) bool {
			tuning.Format += 1000
			return true
		})},
	} {
		t.Run(name, func(t *testing.T) {
			data, err := fs.ReadFile(fixtureOf(1).unzip(t, historiesFile), c.file)
			require.NoError(t, err)
			history := parse(t, data)
			require.NoError(t, replay(history))
			require.True(t, slices.ContainsFunc(history.GetEvents(), c.change), "no event was changed")
			require.ErrorContains(t, replay(history), c.want)
		})
	}
}

func renumber(batch *journal.Batch) bool {
	for i := range batch.Items {
		batch.Items[i].Index++
	}
	return len(batch.Items) > 0
}

func changeMarker[T any](change func(*T) bool) func(*historypb.HistoryEvent) bool {
	return func(event *historypb.HistoryEvent) bool {
		var value T
		payload := sideEffect(event)
		if payload == nil || json.Unmarshal(payload.Data, &value) != nil || !change(&value) {
			return false
		}
		var err error
		payload.Data, err = json.Marshal(value)
		return err == nil
	}
}

func sideEffect(event *historypb.HistoryEvent) *commonpb.Payload {
	if marker := event.GetMarkerRecordedEventAttributes(); marker.GetMarkerName() == "SideEffect" {
		return marker.GetDetails()["data"].GetPayloads()[0]
	}
	return nil
}

// versionOf reads the tuning that a session's run records first.
func versionOf(t *testing.T, session *historypb.History) int {
	var tuning workflows.Tuning
	first := slices.IndexFunc(session.GetEvents(), func(event *historypb.HistoryEvent) bool { return sideEffect(event) != nil })
	require.NoError(t, json.Unmarshal(sideEffect(session.GetEvents()[first]).GetData(), &tuning))
	require.Positive(t, tuning.Format)
	return int(tuning.Format)
}
