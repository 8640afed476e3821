package soak_test

import (
	"context"
	"slices"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/tests/soak/check"
)

// clockSession is the standing session of the schedule that fires all through a run.
const clockSession = sessionPrefix + "clock"

// stopClock pauses that schedule, and returns what Temporal fired and what the session got.
func (r *run) stopClock(ctx context.Context, temporal client.Client) (clock check.Clock, err error) {
	clock.Paused = time.Now()
	if err := r.client.Schedule(agents.DefaultName+":tick").Pause(ctx, ""); err != nil {
		return clock, err
	}
	// Temporal's list lags, so it is read until it has stayed the same for a while.
	for open, same := true, false; open || !same; {
		before := clock.Firings
		if err := sleep(ctx, time.Second); err != nil {
			return clock, err
		} else if clock.Firings, open, err = listFirings(ctx, temporal); err != nil {
			return clock, err
		}
		same = slices.Equal(before, clock.Firings)
	}
	r.tally.add(firings, len(clock.Firings))
	clock.Stored, err = r.readStored(ctx, r.client.Session(clockSession), true)
	return clock, err
}

func listFirings(ctx context.Context, temporal client.Client) (all []check.Firing, open bool, _ error) {
	for request := (&workflowservice.ListWorkflowExecutionsRequest{Query: "WorkflowType = '" + signals.FiringWorkflow + "'"}); ; {
		page, err := temporal.ListWorkflow(ctx, request)
		for _, run := range page.GetExecutions() {
			open = open || run.GetStatus() == enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING
			all = append(all, check.Firing{WorkflowID: run.GetExecution().GetWorkflowId(), Closed: run.GetCloseTime().AsTime()})
		}
		if request.NextPageToken = page.GetNextPageToken(); len(request.NextPageToken) == 0 {
			return all, open, err
		}
	}
}
