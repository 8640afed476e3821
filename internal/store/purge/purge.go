// Package purge deletes every workflow run of a session from Temporal.
package purge

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/store/history"
	"github.com/perdure-run/agents/signals"
)

const (
	checkEvery = 500 * time.Millisecond
	// mostUnlisted is for how many checks a run may exist that no list shows.
	mostUnlisted = 60
)

type run struct{ workflowID, runID string }

type purge struct {
	client    client.Client
	source    *history.Source
	sessionID string
}

// Session stops a session's workflows, deletes them and waits until they are
// gone: on the embedded server, from every byte of its files.
func Session(ctx context.Context, c client.Client, source *history.Source, sessionID string) error {
	p := &purge{client: c, source: source, sessionID: sessionID}
	workflowID := signals.SessionWorkflowID(sessionID)
	if err := c.TerminateWorkflow(ctx, workflowID, "", "The session is being erased."); err != nil && !history.IsNotFound(err) {
		return err
	}
	left, err := p.traced(ctx, workflowID)
	if err != nil {
		return err
	}
	for asked, unlisted := map[run]bool{}, 0; ; {
		listed, err := p.listed(ctx)
		if err != nil {
			return err
		}
		if left = append(left, listed...); len(left) == 0 {
			// The embedded server knows of runs that no list shows yet, or any more.
			if err := p.scrub(ctx); !isNotReady(err) || unlisted == mostUnlisted {
				return err
			}
			unlisted++
		}
		for _, r := range left {
			if !asked[r] {
				if err := p.delete(ctx, r); err != nil {
					return err
				}
				asked[r] = true
			}
		}
		if left, err = p.remaining(ctx, left[:len(left)-len(listed)]); err != nil {
			return err
		}
		select {
		case <-time.After(checkEvery):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// traced follows histories back from the current run, since a list may lag. A
// run comes after those that it leads to, so a purge that is cut short finds the rest again.
func (p *purge) traced(ctx context.Context, workflowID string) (runs []run, err error) {
	for at, more := (history.Place{WorkflowID: workflowID}), true; more; {
		info, err := p.source.Describe(ctx, at.WorkflowID, at.RunID)
		if history.IsNotFound(err) {
			break
		} else if err != nil {
			return nil, err
		}
		at.RunID = info.GetExecution().GetRunId()
		runs = append(runs, run{workflowID, at.RunID})
		previous := ""
		for event, err := range p.source.Events(ctx, at) {
			if err != nil && !history.IsNotFound(err) {
				return nil, err
			}
			if started := event.GetWorkflowExecutionStartedEventAttributes(); started != nil {
				previous = started.GetContinuedExecutionRunId()
			} else if child := event.GetStartChildWorkflowExecutionInitiatedEventAttributes(); child != nil {
				runs = append(runs, run{workflowID: child.GetWorkflowId()})
			}
		}
		at.RunID, more = previous, previous != ""
	}
	slices.Reverse(runs)
	return runs, nil
}

// listed also finds the runs that the session does not lead to: subagents, resets, and starts that were refused.
func (p *purge) listed(ctx context.Context) (runs []run, err error) {
	request := &workflowservice.ListWorkflowExecutionsRequest{Query: p.query()}
	for first := true; first || len(request.NextPageToken) > 0; first = false {
		page, err := p.client.ListWorkflow(ctx, request)
		if err != nil {
			return nil, err
		}
		for _, info := range page.GetExecutions() {
			// Some databases compare without regard to case, and nothing else may be deleted.
			if r := (run{info.GetExecution().GetWorkflowId(), info.GetExecution().GetRunId()}); journal.WorkflowBelongsTo(r.workflowID, p.sessionID) {
				runs = append(runs, r)
			}
		}
		request.NextPageToken = page.GetNextPageToken()
	}
	return runs, nil
}

// query may match other sessions' runs too.
func (p *purge) query() string {
	// Temporal's SQL stores find no value that has a double quote or a backslash.
	switch odd := strings.IndexAny(p.sessionID, `"\`); {
	case odd == 0:
		return signals.SessionAttribute + " IS NOT NULL OR WorkflowType = " + strconv.Quote(signals.SessionWorkflow)
	case odd > 0:
		return fmt.Sprintf("%s STARTS_WITH %q OR WorkflowId STARTS_WITH %q", signals.SessionAttribute, p.sessionID[:odd], signals.SessionWorkflowID(p.sessionID[:odd]))
	}
	return fmt.Sprintf("%[1]s = %[2]q OR %[1]s STARTS_WITH %[3]q OR WorkflowId = %[4]q", signals.SessionAttribute, p.sessionID, p.sessionID+"~", signals.SessionWorkflowID(p.sessionID))
}

// delete also terminates. The server does both in the background.
func (p *purge) delete(ctx context.Context, r run) error {
	_, err := p.client.WorkflowService().DeleteWorkflowExecution(ctx, &workflowservice.DeleteWorkflowExecutionRequest{
		Namespace: p.source.Namespace, WorkflowExecution: &commonpb.WorkflowExecution{WorkflowId: r.workflowID, RunId: r.runID},
	})
	if history.IsNotFound(err) {
		return nil
	}
	return err
}

// remaining drops the leading runs that are gone.
func (p *purge) remaining(ctx context.Context, runs []run) ([]run, error) {
	for ; len(runs) > 0; runs = runs[1:] {
		if _, err := p.source.Describe(ctx, runs[0].workflowID, runs[0].runID); !history.IsNotFound(err) {
			return runs, err
		}
	}
	return nil, nil
}
