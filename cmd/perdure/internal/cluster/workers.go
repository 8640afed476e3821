package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	querypb "go.temporal.io/api/query/v1"
	"go.temporal.io/api/workflowservice/v1"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"

	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/signals"
)

// queryTimeout outlasts the 5 s for which the server first tries a session's last worker.
const queryTimeout = 10 * time.Second

func (v *visit) checkWorkers(ctx context.Context) []Finding {
	sessions, err := v.openSessions(ctx)
	if err != nil {
		return []Finding{unanswered("cannot list the open sessions", err)}
	}
	queues := slices.Collect(maps.Keys(sessions))
	for _, agent := range v.agents {
		queues = append(queues, signals.TaskQueue(agent))
	}
	queues = slices.Compact(slices.Sorted(slices.Values(queues)))
	if len(queues) == 0 {
		return []Finding{found(OK, "no open session needs one; to look for an agent's, give --agent NAME")}
	}
	findings := make([]Finding, len(queues))
	var checks errgroup.Group
	checks.SetLimit(64)
	for i, queue := range queues {
		checks.Go(func() error {
			findings[i] = v.checkQueue(ctx, queue, sessions[queue])
			return nil
		})
	}
	_ = checks.Wait() // failures are findings
	return findings
}

// openSessions returns the workflow id of one open session on each task queue that has any.
func (v *visit) openSessions(ctx context.Context) (map[string]string, error) {
	sessions := map[string]string{}
	// Each query leaves out the queues seen so far, so a million sessions cost no more than a few.
	open := fmt.Sprintf("WorkflowType = '%s' AND ExecutionStatus = 'Running'", signals.SessionWorkflow)
	var seen []string
	for query := open; ; query = fmt.Sprintf("%s AND TaskQueue NOT IN (%s)", open, strings.Join(seen, ", ")) {
		page, err := v.temporal.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{Query: query, PageSize: 200})
		if err != nil {
			return nil, err
		}
		before := len(seen)
		for _, run := range page.GetExecutions() {
			if queue := run.GetTaskQueue(); sessions[queue] == "" {
				sessions[queue], seen = run.GetExecution().GetWorkflowId(), append(seen, strconv.Quote(queue))
			}
		}
		if len(seen) == before {
			return sessions, nil
		}
	}
}

// checkQueue takes the workflow id of an open session on the queue, if there is one.
func (v *visit) checkQueue(ctx context.Context, queue, session string) Finding {
	const start = "Start one with `perdure worker --agent FILE`, or the program that hosts it, with these same settings."
	agent := journal.AgentOfQueue(queue)
	described, err := v.temporal.DescribeTaskQueue(ctx, queue, enumspb.TASK_QUEUE_TYPE_WORKFLOW)
	switch {
	case err != nil:
		return unanswered(fmt.Sprintf("cannot look for those of %q", agent), err)
	case len(described.GetPollers()) == 0 && session == "":
		return found(Failed, "%q has none", agent).mend(start)
	case len(described.GetPollers()) == 0 || (session != "" && !v.answers(ctx, session)):
		return found(Failed, "%q has open sessions, and no worker that answers", agent).mend(start)
	}
	return found(OK, "%q has %d, seen in the last few minutes", agent, len(described.GetPollers()))
}

// answers asks a session's worker, since the server lists a dead one for five more minutes.
func (v *visit) answers(ctx context.Context, workflowID string) bool {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	_, err := v.temporal.WorkflowService().QueryWorkflow(ctx, &workflowservice.QueryWorkflowRequest{
		Namespace: v.namespace,
		Execution: &commonpb.WorkflowExecution{WorkflowId: workflowID},
		Query:     &querypb.WorkflowQuery{QueryType: signals.RecordQuery},
	})
	// A session may have been erased since it was listed, which says nothing against its workers.
	return err == nil || code(err) == codes.NotFound
}
