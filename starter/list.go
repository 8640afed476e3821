package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/converter"
	"golang.org/x/sync/errgroup"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/follow"
	"github.com/perdure-run/agents/internal/names"
	"github.com/perdure-run/agents/signals"
)

// ListOptions narrow a list.
type ListOptions struct {
	// Agent keeps only the sessions of one agent, with their subagents. Empty keeps all.
	Agent string
	// Owner keeps only the sessions that were started for them.
	Owner string
	// Approver keeps only the callbacks that they may answer. It does not narrow a list of sessions.
	Approver string
}

// ListSessions yields the sessions, open ones first. The list may lag a moment,
// and leaves out sessions that ended before Temporal's retention; those are
// still read by id. An error is yielded last.
func (c *Client) ListSessions(ctx context.Context, opts *ListOptions) iter.Seq2[*agents.SessionInfo, error] {
	return c.list(ctx, opts, fmt.Sprintf("ExecutionStatus != 'ContinuedAsNew' AND %s IS NOT NULL", signals.StatusAttribute))
}

// ListCallbacks returns the open callbacks of all sessions, oldest first. One
// that opened a moment ago may be missing.
func (c *Client) ListCallbacks(ctx context.Context, opts *ListOptions) ([]agents.Callback, error) {
	approver := cmp.Or(opts, &ListOptions{}).Approver
	var mu sync.Mutex
	var callbacks []agents.Callback
	reads, readCtx := errgroup.WithContext(ctx)
	reads.SetLimit(8)
	for info, err := range c.list(ctx, opts, fmt.Sprintf("ExecutionStatus = 'Running' AND %s = '%s'", signals.StatusAttribute, signals.StatusBlocked)) {
		reads.Go(func() error {
			if err != nil {
				return err
			}
			open, err := c.Session(info.ID).openCallbacks(readCtx)
			mu.Lock()
			defer mu.Unlock()
			for _, callback := range open {
				// A subagent's are listed from its own session.
				if callback.SessionID == info.ID && (approver == "" || callback.MayAnswer(approver)) {
					callbacks = append(callbacks, callback)
				}
			}
			if errors.Is(err, agents.ErrSessionNotFound) {
				return nil // it was erased a moment ago
			}
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	slices.SortStableFunc(callbacks, func(a, b agents.Callback) int {
		return cmp.Or(a.OpenedAt.Compare(b.OpenedAt), cmp.Compare(a.SessionID, b.SessionID))
	})
	return callbacks, nil
}

func (s *Session) openCallbacks(ctx context.Context) ([]agents.Callback, error) {
	f, err := s.sync(ctx)
	if err != nil {
		return nil, err
	}
	defer f.Release()
	return f.Callbacks(ctx)
}

func (c *Client) list(ctx context.Context, opts *ListOptions, filter string) iter.Seq2[*agents.SessionInfo, error] {
	return func(yield func(*agents.SessionInfo, error) bool) {
		request := &workflowservice.ListWorkflowExecutionsRequest{Query: fmt.Sprintf("WorkflowType = '%s' AND %s", signals.SessionWorkflow, filter)}
		if agent := cmp.Or(opts, &ListOptions{}).Agent; agent != "" {
			if err := names.CheckAgent(agent); err != nil {
				yield(nil, fmt.Errorf("%w: %w", agents.ErrInvalidArgument, err))
				return
			}
			request.Query += fmt.Sprintf(" AND %s = '%s'", signals.AgentAttribute, agent)
		}
		if owner := cmp.Or(opts, &ListOptions{}).Owner; owner != "" {
			tags := c.archive.Tags(owner)
			request.Query += fmt.Sprintf(" AND %s IN ('%s', '%s')", signals.OwnerAttribute, tags[0], tags[1])
		}
		// A session that is rolling over can show as two runs for a moment.
		seen := map[string]bool{}
		for first := true; first || len(request.NextPageToken) > 0; first = false {
			page, err := c.temporal.ListWorkflow(ctx, request)
			if err != nil {
				yield(nil, fmt.Errorf("listing sessions: %w", err))
				return
			}
			for _, run := range page.GetExecutions() {
				info, err := c.describe(run)
				if err == nil && seen[info.ID] {
					continue
				}
				if !yield(info, err) || err != nil {
					return
				}
				seen[info.ID] = true
			}
			request.NextPageToken = page.GetNextPageToken()
		}
	}
}

func (c *Client) describe(run *workflowpb.WorkflowExecutionInfo) (*agents.SessionInfo, error) {
	workflowID := run.GetExecution().GetWorkflowId()
	var memo signals.Memo
	if err := c.source.Decode(workflowID, run.GetMemo().GetFields()[signals.SessionMemo], &memo); err != nil {
		return nil, err
	}
	id, _ := signals.SessionOf(workflowID)
	info := &agents.SessionInfo{
		ID: id, ParentID: memo.ParentID, RootID: signals.RootOf(id), Agent: memo.Agent, Owner: memo.Owner, Title: memo.Title, CreatedAt: memo.CreatedAt.UTC(), Termination: memo.Termination,
		Status:    attribute[agents.SessionStatus](run, signals.StatusAttribute),
		UpdatedAt: attribute[time.Time](run, signals.UpdatedAtAttribute).UTC(),
	}
	if info.Status == signals.StatusBlocked {
		info.Status = agents.SessionRunning
	}
	if status := run.GetStatus(); status != enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING && info.Termination == nil {
		info.Status, info.UpdatedAt = agents.SessionTerminated, run.GetCloseTime().AsTime()
		info.Termination = follow.CutOff(status == enumspb.WORKFLOW_EXECUTION_STATUS_FAILED)
	}
	return info, nil
}

// attribute reads a search attribute, which the server never passes through a user's converter.
func attribute[T any](run *workflowpb.WorkflowExecutionInfo, name string) (value T) {
	_ = converter.GetDefaultDataConverter().FromPayload(run.GetSearchAttributes().GetIndexedFields()[name], &value) // an absent one is its zero value
	return value
}
