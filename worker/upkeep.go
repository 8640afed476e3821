package worker

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"google.golang.org/grpc/codes"

	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/read"
	"github.com/perdure-run/agents/internal/store/archive"
	"github.com/perdure-run/agents/internal/store/feed"
	"github.com/perdure-run/agents/internal/store/history"
	"github.com/perdure-run/agents/signals"
)

// A keeper wakes the sessions of an agent that are of an earlier format, and seals
// the ends of those that an operator terminated, before Temporal's retention deletes them.
type keeper struct {
	Client    client.Client
	Archive   *archive.Archive
	Converter converter.DataConverter
	Agent     string
	Declarer  *declarer

	// These are made on first use, since only a session knows the namespace.
	source *history.Source
	hub    *read.Hub
}

const (
	firstGap   = 5 * time.Second
	longestGap = time.Hour
)

// Begin brings the schedules in step, which comes before any of their firings is taken.
func (k *keeper) Begin(ctx context.Context) error {
	k.Declarer.started = history.Now(k.Client)
	_ = k.Declarer.prune(ctx) // Run does so again
	return k.Declarer.declare(ctx)
}

// Run looks at once, again soon while anything is left to do, and then every hour. It ends with ctx or the client.
func (k *keeper) Run(ctx context.Context) {
	go k.Declarer.keepPruning(ctx)
	go k.keepBundling(ctx)
	var since time.Time
	for gap := firstGap; ctx.Err() == nil; gap = min(2*gap, longestGap) {
		began := time.Now()
		switch woken, err := k.sweep(ctx, since); {
		case serviceerror.ToStatus(err).Code() == codes.Canceled:
			return
		case err == nil && woken == 0:
			// Lists lag, and clocks differ.
			since, gap = began.Add(-longestGap), longestGap
		}
		select {
		case <-ctx.Done():
		case <-time.After(gap):
		}
	}
}

// keepBundling waits for a random time, so that the keepers of a namespace seldom do the same work.
func (k *keeper) keepBundling(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(rand.N(longestGap / 2)):
			_ = k.Archive.BundleLedger(ctx, time.Now().UTC().Format(time.DateOnly)) // the parts stay, and are only slower to read
		}
	}
}

// sweep lists each status by itself: for both at once, a database would sort every session again for each page.
func (k *keeper) sweep(ctx context.Context, since time.Time) (woken int, _ error) {
	query := func(status, field string) string {
		query := fmt.Sprintf("WorkflowType = '%s' AND %s = '%s' AND ExecutionStatus = '%s'", signals.SessionWorkflow, signals.AgentAttribute, k.Agent, status)
		if !since.IsZero() {
			query += fmt.Sprintf(" AND %s > '%s'", field, since.UTC().Format(time.RFC3339))
		}
		return query
	}
	_, sealing := k.tendAll(ctx, query("Terminated", "CloseTime"))
	woken, waking := k.tendAll(ctx, query("Running", "StartTime"))
	return woken, cmp.Or(waking, sealing)
}

func (k *keeper) tendAll(ctx context.Context, query string) (woken int, failed error) {
	request := &workflowservice.ListWorkflowExecutionsRequest{Query: query}
	for first := true; first || len(request.NextPageToken) > 0; first = false {
		page, err := k.Client.ListWorkflow(ctx, request)
		if err != nil {
			return woken, err
		}
		for _, run := range page.GetExecutions() {
			isOld, err := k.tend(ctx, run)
			if failed = cmp.Or(failed, err); isOld {
				woken++
			}
		}
		request.NextPageToken = page.GetNextPageToken()
	}
	return woken, failed
}

func (k *keeper) tend(ctx context.Context, run *workflowpb.WorkflowExecutionInfo) (woken bool, _ error) {
	workflowID, memo := run.GetExecution().GetWorkflowId(), run.GetMemo().GetFields()[signals.SessionMemo]
	id, _ := journal.SessionOfWorkflow(workflowID)
	if memo == nil {
		return false, nil // no worker has accepted it
	}
	if k.source == nil {
		session, err := k.Archive.Session(id).Start(ctx)
		if session == nil {
			return false, err
		}
		k.source = history.NewSource(k.Client, session.Namespace, k.Converter)
		k.hub = read.NewHub(k.source, k.Archive, feed.New(nil, k.Archive.ID(), nil), time.Minute)
	}
	if run.GetStatus() == enumspb.WORKFLOW_EXECUTION_STATUS_TERMINATED {
		f := k.hub.Hold(id)
		defer f.Release()
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		return false, f.Ended(ctx) // whoever reads such an end seals it
	}
	var listed signals.Memo
	if err := k.source.Decode(workflowID, memo, &listed); err != nil || format.Number(listed.Format) >= format.Current {
		return false, err
	}
	return true, k.hub.Wake(ctx, id)
}
