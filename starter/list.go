package starter

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/converter"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/names"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/signals"
)

// ListOptions narrow a list.
type ListOptions struct {
	// Agent keeps only the sessions of one agent, with their subagents. Empty keeps all.
	Agent string
	// Owner keeps only the sessions that were started for them.
	Owner string
	// Status keeps only the sessions that have it.
	Status agents.SessionStatus
	// Standing keeps only the open sessions that have it.
	Standing agents.Standing
	// Words keeps only the sessions that have each of them in their title, id, agent or owner, in any order and letter case.
	Words string
	// RootsOnly leaves subagents' sessions out of a list of sessions.
	RootsOnly bool
	// ByActivity lists the sessions that were last active first.
	ByActivity bool
	// After is the Cursor of a listed callback, to go on after it.
	After agents.Cursor
	// Approver keeps only the callbacks that they may answer. It does not narrow a list of sessions.
	Approver string
}

// ListSessions yields the sessions, open ones first. The list may lag a moment,
// and leaves out sessions that ended before Temporal's retention; those are
// still read by id. An error is yielded last.
func (c *Client) ListSessions(ctx context.Context, opts *ListOptions) iter.Seq2[*agents.SessionInfo, error] {
	if opts != nil && opts.ByActivity {
		return func(yield func(*agents.SessionInfo, error) bool) {
			for found, err := range c.byActivity(ctx, opts, place{}) {
				if !yield(found.info, err) {
					return
				}
			}
		}
	}
	return c.list(ctx, opts, everySession)
}

// keeps applies the options that Temporal cannot: titles may be encrypted.
func (o *ListOptions) keeps(info *agents.SessionInfo) bool {
	if o == nil {
		return true
	}
	text := fold(strings.Join([]string{info.Title, info.ID, info.Agent, info.Owner}, " "))
	return (!o.RootsOnly || info.ParentID == "") && !slices.ContainsFunc(strings.Fields(fold(o.Words)), func(word string) bool { return !strings.Contains(text, word) })
}

func fold(text string) string { return cases.Fold().String(norm.NFKC.String(text)) }

func (c *Client) byActivity(ctx context.Context, opts *ListOptions, after place) iter.Seq2[listed, error] {
	return func(yield func(listed, error) bool) {
		for found, err := range c.inOrder(ctx, opts, everySession, newestFirst, after) {
			// The session at the cursor was on the page before.
			if (err != nil || (found.place != after && opts.keeps(found.info))) && !yield(found, err) {
				return
			}
		}
	}
}

func (c *Client) pageByActivity(ctx context.Context, after string, size int, opts *ListOptions) (sessions []*agents.SessionInfo, next string, _ error) {
	last, err := parsePlace(after)
	if err != nil {
		return nil, "", err
	}
	for found, err := range c.byActivity(ctx, opts, last) {
		if err != nil {
			return nil, "", err
		} else if len(sessions) == size {
			return sessions, last.cursor(), nil
		}
		sessions, last = append(sessions, found.info), found.place
	}
	return sessions, "", nil
}

const everySession = "ExecutionStatus != 'ContinuedAsNew' AND " + signals.StatusAttribute + " IS NOT NULL"

// ListSessionsPage returns up to size sessions of [Client.ListSessions], for a
// caller that cannot hold an iterator. After is empty, or the next of the page
// before with the same options; next is empty at the end. A session that changes
// between two pages may be on both, or on neither. A page may be short, or empty, before the end.
func (c *Client) ListSessionsPage(ctx context.Context, after string, size int, opts *ListOptions) (sessions []*agents.SessionInfo, next string, _ error) {
	query, err := c.query(opts, everySession)
	if err = cmp.Or(err, checkPageSize(size)); err != nil {
		return nil, "", err
	} else if opts != nil && opts.ByActivity {
		return c.pageByActivity(ctx, after, size, opts)
	}
	encoded, _, _ := strings.Cut(after, ".")
	token, _ := base64.RawURLEncoding.DecodeString(encoded)
	// Whatever went wrong above, the text will not be the one that the token encodes to.
	if pageCursor(query, token) != after {
		return nil, "", fmt.Errorf("%w: %.80q is not the next of a page of this list", agents.ErrInvalidCursor, after)
	}
	page, err := c.temporal.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{Query: query, PageSize: int32(size), NextPageToken: token})
	if err != nil {
		return nil, "", fmt.Errorf("listing sessions: %w", err)
	}
	for _, run := range page.GetExecutions() {
		info, err := c.describe(run)
		if err != nil {
			return nil, "", err
		} else if opts.keeps(info) && !slices.ContainsFunc(sessions, func(s *agents.SessionInfo) bool { return s.ID == info.ID }) {
			sessions = append(sessions, info)
		}
	}
	return sessions, pageCursor(query, page.GetNextPageToken()), nil
}

func checkPageSize(size int) error {
	if size < 1 || size > 1000 {
		return fmt.Errorf("%w: a page has 1 to 1,000 items, not %d", agents.ErrInvalidArgument, size)
	}
	return nil
}

// pageCursor adds a checksum, since Temporal's stores differ in what they make of a bad token.
func pageCursor(query string, token []byte) string {
	if len(token) == 0 {
		return ""
	}
	return base64.RawURLEncoding.EncodeToString(token) + "." + journal.Hash(append([]byte(query), token...))[:8]
}

// listedAs holds the values of the status attribute that stand for each status of an open session.
var listedAs = map[agents.SessionStatus][]string{
	agents.SessionRunning: {string(agents.SessionRunning), signals.StatusBlocked, signals.StatusPaused, signals.StatusAwaitingEvent, signals.StatusSleeping},
	agents.SessionWaiting: {string(agents.SessionWaiting), signals.StatusDoubt, signals.StatusFailed},
}

// Each standing is also a value of the status attribute.
var standings = []agents.Standing{agents.StandingBlocked, agents.StandingPaused, agents.StandingAwaitingEvent, agents.StandingSleeping, agents.StandingDoubt, agents.StandingFailed}

func openWith(statuses ...string) string {
	return fmt.Sprintf("ExecutionStatus = 'Running' AND %s IN ('%s')", signals.StatusAttribute, strings.Join(statuses, "', '"))
}

func (c *Client) query(opts *ListOptions, filter string) (string, error) {
	o := cmp.Or(opts, &ListOptions{})
	query := fmt.Sprintf("WorkflowType = '%s' AND %s", signals.SessionWorkflow, filter)
	if o.Agent != "" {
		if err := names.CheckAgent(o.Agent); err != nil {
			return "", fmt.Errorf("%w: %w", agents.ErrInvalidArgument, err)
		}
		query += fmt.Sprintf(" AND %s = '%s'", signals.AgentAttribute, o.Agent)
	}
	if o.Owner != "" {
		tags := c.archive.Tags(o.Owner)
		query += fmt.Sprintf(" AND %s IN ('%s', '%s')", signals.OwnerAttribute, tags[0], tags[1])
	}
	if o.Standing != "" {
		if !slices.Contains(standings, o.Standing) {
			return "", fmt.Errorf("%w: the standing %.40q is not one of %v", agents.ErrInvalidArgument, o.Standing, standings)
		}
		query += " AND " + openWith(string(o.Standing))
	}
	switch o.Status {
	case "":
	case agents.SessionRunning, agents.SessionWaiting:
		query += " AND " + openWith(listedAs[o.Status]...)
	case agents.SessionTerminated:
		query += " AND ExecutionStatus != 'Running'"
	default:
		return "", fmt.Errorf("%w: the status %.40q is not running, waiting or terminated", agents.ErrInvalidArgument, o.Status)
	}
	return query, nil
}

func (c *Client) list(ctx context.Context, opts *ListOptions, filter string) iter.Seq2[*agents.SessionInfo, error] {
	return func(yield func(*agents.SessionInfo, error) bool) {
		query, err := c.query(opts, filter)
		if err != nil {
			yield(nil, err)
			return
		}
		request := &workflowservice.ListWorkflowExecutionsRequest{Query: query}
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
				if err == nil && (seen[info.ID] || !opts.keeps(info)) {
					continue
				}
				if err != nil {
					yield(nil, err)
					return
				} else if !yield(info, nil) {
					return
				}
				seen[info.ID] = true
			}
			request.NextPageToken = page.GetNextPageToken()
		}
	}
}

// describe returns what it can beside an error.
func (c *Client) describe(run *workflowpb.WorkflowExecutionInfo) (*agents.SessionInfo, error) {
	workflowID := run.GetExecution().GetWorkflowId()
	var memo signals.Memo
	err := c.source.Decode(workflowID, run.GetMemo().GetFields()[signals.SessionMemo], &memo)
	id, _ := journal.SessionOfWorkflow(workflowID)
	info := &agents.SessionInfo{
		ID: id, ParentID: memo.ParentID, RootID: signals.RootOf(id), Agent: memo.Agent, Owner: memo.Owner, Title: memo.Title, ForkOf: memo.ForkOf, CreatedAt: memo.CreatedAt.UTC(), Termination: memo.Termination,
		Cost:      cmp.Or(memo.Cost, agents.Cost{Currency: "USD"}),
		Status:    attribute[agents.SessionStatus](run, signals.StatusAttribute),
		UpdatedAt: attribute[time.Time](run, signals.UpdatedAtAttribute).UTC(),
	}
	if standing := agents.Standing(info.Status); slices.Contains(standings, standing) && run.GetStatus() == enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING {
		info.Standing = standing
	}
	if run.GetStatus() == enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING {
		info.Waits = memo.Waits
	}
	for status, values := range listedAs {
		if slices.Contains(values, string(info.Status)) {
			info.Status = status
		}
	}
	// The listing lacks what the active turn has spent.
	if cost := &info.Cost; info.Status == agents.SessionRunning && cost.Amount != "" {
		if cost.Amount, cost.AtLeast = "", cost.Amount; cost.AtLeast == "0" {
			cost.AtLeast = ""
		}
	}
	if status := run.GetStatus(); status != enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING && info.Status != agents.SessionTerminated {
		info.Status, info.UpdatedAt = agents.SessionTerminated, run.GetCloseTime().AsTime()
		cutOff := journal.Killed
		if status == enumspb.WORKFLOW_EXECUTION_STATUS_FAILED {
			cutOff = journal.Broken
		}
		info.Termination = cmp.Or(info.Termination, cutOff.Termination())
	}
	return info, err
}

// attribute reads a search attribute, which the server never passes through a user's converter.
func attribute[T any](run *workflowpb.WorkflowExecutionInfo, name string) (value T) {
	_ = converter.GetDefaultDataConverter().FromPayload(run.GetSearchAttributes().GetIndexedFields()[name], &value) // an absent one is its zero value
	return value
}
