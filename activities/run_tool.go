package activities

import (
	"context"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/turn"
)

// OutcomeUnknown is the type of the error of a tool's activity whose details are its result.
const OutcomeUnknown = "OutcomeUnknown"

// runTool keeps itself alive, since it holds its result back through an outage, and may outlast its activity.
func (h *host) runTool(ctx context.Context, call turn.ToolCall) (turn.ToolEnd, error) {
	work, stop := h.keepAlive(ctx)
	defer stop()
	info := activity.GetInfo(ctx)
	switch {
	case info.WorkflowExecution.RunID != call.RunID:
		return turn.ToolEnd{Result: journal.Uncertain(call.Call.ID, "the turn was reset.")}, nil
	case info.IsLocalActivity:
		return h.runQuickTool(ctx, call)
	case info.Attempt > 1:
		// Format 1 leaves retries to the server.
		call.Tried, call.Before = int(info.Attempt)-1, agents.OutcomeUnknown
	}
	began := time.Now()
	attempt := h.steps.RunTool(work, call, info.ActivityType.Name != RunTool.In(format.One))
	abandoned := attempt.Result != nil && attempt.Result.Abandoned
	if taken := h.awaitServer(work, time.Since(began)); attempt.Late != nil && (!taken || abandoned) {
		go h.reportLate(context.WithoutCancel(ctx), call, attempt.Late)
	}
	if attempt.Result != nil && attempt.Result.Outcome == agents.OutcomeUnknown && info.ActivityType.Name != RunTool.In(format.One) {
		// As a failure, it stands out in the Temporal UI.
		return turn.ToolEnd{}, temporal.NewApplicationErrorWithOptions("The call may or may not have had its effect.", OutcomeUnknown, temporal.ApplicationErrorOptions{
			NonRetryable: true, Details: []any{attempt.ToolEnd}, Category: temporal.ApplicationErrorCategoryBenign, // the step has logged it
		})
	}
	return attempt.ToolEnd, nil
}

// runQuickTool declines, with no result, a tool that this process does not know to be quick. So one
// that kills its process is next tried as an ordinary activity, whose attempts are counted.
func (h *host) runQuickTool(ctx context.Context, call turn.ToolCall) (turn.ToolEnd, error) {
	if !h.steps.Paces.IsQuick(call.Scope, call.Call.Tool) {
		return turn.ToolEnd{}, nil
	}
	return h.steps.RunTool(ctx, call, true).ToolEnd, ctx.Err()
}
