package long_test

import (
	"fmt"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/perdure-run/agents/internal/store/history"
	"github.com/perdure-run/agents/signals"
)

// A tenth of Temporal's limits on one run.
const (
	mostEvents = 51_200 / 10
	mostBytes  = 50 << 20 / 10
)

// describe returns nil for a workflow that does not exist.
func (s *stack) describe(workflowID, runID string) *workflowpb.WorkflowExecutionInfo {
	description, err := s.conn.Temporal().DescribeWorkflowExecution(s.Context(), workflowID, runID)
	if history.IsNotFound(err) {
		return nil
	}
	require.NoError(s, err)
	return description.GetWorkflowExecutionInfo()
}

func (s *stack) segments(sessionID string, turn int) (runs []*workflowpb.WorkflowExecutionInfo) {
	for {
		run := s.describe(signals.TurnWorkflowID(sessionID, turn, len(runs)+1), "")
		if run == nil {
			return runs
		}
		runs = append(runs, run)
	}
}

// sessionRuns returns a session's runs, the latest first.
func (s *stack) sessionRuns(sessionID string) (runs []*workflowpb.WorkflowExecutionInfo) {
	workflowID := signals.SessionWorkflowID(sessionID)
	for runID := ""; len(runs) == 0 || runID != ""; {
		run := s.describe(workflowID, runID)
		first, err := s.conn.Temporal().GetWorkflowHistory(s.Context(), workflowID, run.GetExecution().GetRunId(), false, 0).Next()
		require.NoError(s, err)
		runs, runID = append(runs, run), first.GetWorkflowExecutionStartedEventAttributes().GetContinuedExecutionRunId()
	}
	return runs
}

// checkSmall returns the events of all the runs together.
func (s *stack) checkSmall(what string, runs []*workflowpb.WorkflowExecutionInfo) (total int) {
	var events, bytes int
	for _, run := range runs {
		total += int(run.GetHistoryLength())
		events, bytes = max(events, int(run.GetHistoryLength())), max(bytes, int(run.GetHistorySizeBytes()))
	}
	s.Logf("%s: %d history events in %d runs; the largest has %d events and %d KiB", what, total, len(runs), events, bytes>>10)
	assert.Less(s, events, mostEvents)
	assert.Less(s, bytes, mostBytes)
	return total
}

// awaitListed waits until n sessions are listed with a status, which is the last that each does before it rests.
func (s *stack) awaitListed(n int, status string) {
	query := fmt.Sprintf("WorkflowType = '%s' AND ExecutionStatus = 'Running' AND %s = '%s'", signals.SessionWorkflow, signals.StatusAttribute, status)
	require.Eventually(s, func() bool {
		counted, err := s.conn.Temporal().CountWorkflow(s.Context(), &workflowservice.CountWorkflowExecutionsRequest{Query: query})
		return err == nil && counted.GetCount() >= int64(n)
	}, 10*time.Minute, 200*time.Millisecond)
}
