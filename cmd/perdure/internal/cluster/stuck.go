package cluster

import (
	"context"
	"fmt"
	"strings"
	"sync"

	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/api/workflowservice/v1"
	"golang.org/x/sync/errgroup"

	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/host/target"
	"github.com/perdure-run/agents/internal/store/crypt"
	"github.com/perdure-run/agents/internal/store/history"
	"github.com/perdure-run/agents/signals"
)

// examinedRuns bounds the check on a large namespace, since each takes a request.
const examinedRuns = 500

// checkTasks finds a workflow that no worker can go on with, as when it was sent a signal under another key.
func (v *visit) checkTasks(ctx context.Context) Finding {
	open := fmt.Sprintf("WorkflowType IN ('%s', '%s') AND ExecutionStatus = 'Running'", signals.SessionWorkflow, signals.TurnWorkflow)
	page, err := v.temporal.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{Query: open, PageSize: examinedRuns})
	if err != nil {
		return unanswered("cannot list the open workflows", err)
	}
	runs := page.GetExecutions()
	// A recent server marks those whose tasks have failed several times, however old they are. An earlier one refuses the query.
	if marked, err := v.temporal.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{Query: open + " AND TemporalReportedProblems IS NOT NULL", PageSize: 20}); err == nil {
		runs = append(marked.GetExecutions(), runs...)
	}
	var first sync.Once
	finding := found(OK, "no open workflow is held up, of %d looked at", len(page.GetExecutions()))
	var looks errgroup.Group
	looks.SetLimit(8)
	for _, run := range runs {
		looks.Go(func() error {
			if cause := v.taskFailure(ctx, run.GetExecution()); cause != "" {
				first.Do(func() { finding = heldUp(run.GetExecution().GetWorkflowId(), cause) })
			}
			return nil
		})
	}
	_ = looks.Wait() // none fails
	return finding
}

func heldUp(workflowID, cause string) Finding {
	finding := found(Failed, "%s is held up, since its workflow task fails: %s", workflowID, limits.Clip(cause, limits.KiB))
	if strings.Contains(cause, "encrypted with key") {
		return finding.mend("Add that key to the end of the workers' %s. If it is lost, terminate the workflow and go on in a `perdure fork` of the session.", crypt.Variable)
	}
	return finding.mend("If the workers were deployed lately, roll them back. The session then goes on from where it stood.")
}

// taskFailure returns "" unless the workflow's present task has failed.
func (v *visit) taskFailure(ctx context.Context, run *commonpb.WorkflowExecution) string {
	described, err := v.temporal.DescribeWorkflowExecution(ctx, run.GetWorkflowId(), run.GetRunId())
	if err != nil || described.GetWorkflowExecutionInfo().GetCloseTime() != nil || described.GetPendingWorkflowTask() == nil {
		return ""
	}
	latest, _ := v.temporal.WorkflowService().GetWorkflowExecutionHistoryReverse(ctx, &workflowservice.GetWorkflowExecutionHistoryReverseRequest{
		Namespace: v.namespace, Execution: run, MaximumPageSize: 100,
	})
	for _, event := range latest.GetHistory().GetEvents() {
		failure := event.GetWorkflowTaskFailedEventAttributes().GetFailure()
		if event.GetWorkflowTaskCompletedEventAttributes() != nil {
			break
		} else if failure == nil {
			continue
		}
		var encrypted struct{ Message string }
		keys, _ := target.Keys(nil) // an earlier check has passed them
		if failure.GetEncodedAttributes() != nil && history.Converter((*crypt.Ring)(keys), nil).FromPayload(failure.GetEncodedAttributes(), &encrypted) == nil {
			return encrypted.Message
		}
		return failure.GetMessage()
	}
	return ""
}
