package replay_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	temporal "go.temporal.io/sdk/worker"

	"github.com/perdure-run/agents/internal/host/target"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
	"github.com/perdure-run/agents/worker"
)

const patience = 2 * time.Minute

var quiet = log.NewStructuredLogger(slog.New(slog.DiscardHandler))

// A recording collects what the scenarios leave.
type recording struct {
	dir string

	mu        sync.Mutex
	version   int
	histories fstest.MapFS
	seen      map[string][]sighting
}

func TestRecord(t *testing.T) {
	if !*record {
		t.Skip("it rewrites testdata; run it with `make fixtures`")
	}
	// A worker that caches workflows names a task queue after its host.
	temporal.SetStickyWorkflowCacheSize(0)
	r := &recording{dir: t.TempDir(), histories: fstest.MapFS{}, seen: map[string][]sighting{}}
	server, err := rig.Dev(r.dir, "--no-worker")
	require.NoError(t, err)
	defer server.Kill()
	t.Run("scenario", func(t *testing.T) {
		for name := range scenarios {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				r.play(t, name)
			})
		}
	})
	require.Len(t, r.seen, len(scenarios), "nothing is written unless every scenario has played")
	require.Zero(t, server.Stop(syscall.SIGTERM))

	r.takeOver(t, fixtureOf(r.version-1))

	data := portable(t, r.dir)
	requireAnonymous(t, r.dir, data, r.histories)
	seen, err := json.Marshal(r.seen)
	require.NoError(t, err)
	f := fixtureOf(r.version)
	require.NoError(t, os.MkdirAll(string(f), 0o755))
	writeZip(t, f.file(historiesFile), r.histories)
	writeZip(t, f.file(dataFile), data)
	require.NoError(t, os.WriteFile(f.file(seenFile), seen, 0o644))
}

func (r *recording) play(t *testing.T, name string) {
	s, c := newStage(t, r.dir, name)
	var err error
	s.session, err = c.StartSession(s.ctx, name, &starter.SessionOptions{ID: name})
	require.NoError(t, err)
	scenarios[name].play(s)
	runs, seen := s.settledRuns(), sightings(s.stored(nil))

	r.mu.Lock()
	defer r.mu.Unlock()
	r.keep(t, name, append(runs, s.firings...))
	r.version, r.seen[name] = versionOf(t, runs[0]), seen
}

// takeOver records the runs that begin under the version before and go on under this one.
func (r *recording) takeOver(t *testing.T, before fixture) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, before.unzip(t, dataFile)))
	server, err := rig.Dev(dir, "--no-worker")
	require.NoError(t, err)
	t.Cleanup(server.Kill)
	s, c := newStage(t, dir, leftBlocked)
	s.session = c.Session(leftBlocked)
	s.approveAndGoOn(before.seen(t)[leftBlocked])
	r.keep(t, "takeover", s.settledRuns())
}

func (r *recording) keep(t *testing.T, name string, runs []*historypb.History) {
	for i, run := range runs {
		data, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(run)
		require.NoError(t, err)
		r.histories[fmt.Sprintf("%s/%d.json", name, i+1)] = &fstest.MapFile{Data: data}
	}
}

// newStage dials Temporal itself, since the identity that package connect leaves to the SDK has the host's name.
func newStage(t *testing.T, dir, name string) (*stage, *starter.Client) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	s := &stage{T: t, cast: newCast(name), ctx: ctx}
	to, err := target.Locate(dir)
	require.NoError(t, err)
	to.Temporal.Identity, to.Temporal.Logger = "recorder", quiet
	s.temporal, err = client.DialContext(ctx, to.Temporal)
	require.NoError(t, err)
	t.Cleanup(s.temporal.Close)
	bucket, err := to.OpenArchive(ctx)
	require.NoError(t, err)
	t.Cleanup(func() { _ = bucket.Close() })

	tuning := scenarios[name].tuning
	tuning.StopTimeout = time.Second
	tuning.CachedWorkflows = -1 // as TestRecord has set it
	w, err := worker.New(ctx, s.temporal, &worker.Options{Archive: bucket, Tuning: tuning}, s.agent)
	require.NoError(t, err)
	require.NoError(t, w.Start())
	t.Cleanup(w.Stop)
	c, err := starter.New(ctx, s.temporal, &starter.Options{Archive: bucket, Timeouts: starter.Timeouts{Pending: patience}})
	require.NoError(t, err)
	s.client = c
	return s, c
}

// settledRuns returns the session's runs and those of its turns, once none has work left.
func (s *stage) settledRuns() []*historypb.History {
	for ; ; time.Sleep(50 * time.Millisecond) {
		id := signals.SessionWorkflowID(s.session.ID())
		first := s.history(&commonpb.WorkflowExecution{WorkflowId: id}).GetEvents()[0].GetWorkflowExecutionStartedEventAttributes()
		if runs, settled := s.runsFrom(&commonpb.WorkflowExecution{WorkflowId: id, RunId: first.GetFirstExecutionRunId()}); settled {
			return runs
		}
	}
}

// runsFrom follows a run to its children and its successors.
func (s *stage) runsFrom(run *commonpb.WorkflowExecution) (runs []*historypb.History, settled bool) {
	history := s.history(run)
	state, err := s.temporal.DescribeWorkflowExecution(s.ctx, run.GetWorkflowId(), run.GetRunId())
	require.NoError(s, err)
	info := state.GetWorkflowExecutionInfo()
	// A run that follows another quickly is held back, and has no task yet.
	begun := slices.ContainsFunc(history.GetEvents(), func(e *historypb.HistoryEvent) bool { return e.GetWorkflowTaskCompletedEventAttributes() != nil })
	idle := begun && state.GetPendingWorkflowTask() == nil && len(state.GetPendingActivities()) == 0
	settled = int(info.GetHistoryLength()) == len(history.GetEvents()) && (idle || info.GetStatus() != enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING)

	runs = append(runs, history)
	for _, event := range history.GetEvents() {
		next := event.GetChildWorkflowExecutionStartedEventAttributes().GetWorkflowExecution()
		if runID := event.GetWorkflowExecutionContinuedAsNewEventAttributes().GetNewExecutionRunId(); runID != "" {
			next = &commonpb.WorkflowExecution{WorkflowId: run.GetWorkflowId(), RunId: runID}
		}
		if next != nil {
			more, moreSettled := s.runsFrom(next)
			runs, settled = append(runs, more...), settled && moreSettled
		}
	}
	return runs, settled
}

func (s *stage) history(run *commonpb.WorkflowExecution) *historypb.History {
	history := &historypb.History{}
	for events := s.temporal.GetWorkflowHistory(s.ctx, run.GetWorkflowId(), run.GetRunId(), false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event, err := events.Next()
		require.NoError(s, err)
		history.Events = append(history.Events, event)
	}
	return history
}
