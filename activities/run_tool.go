package activities

import (
	"context"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/turn"
)

// runTool keeps itself alive, since it holds its result back through an outage, and may outlast its activity.
func (h *host) runTool(ctx context.Context, call turn.ToolCall) (turn.ToolEnd, error) {
	work, stop := h.keepAlive(ctx)
	defer stop()
	info := activity.GetInfo(ctx)
	if info.WorkflowExecution.RunID != call.RunID {
		return turn.ToolEnd{Result: journal.Uncertain(call.Call.ID, "the turn was reset.")}, nil
	} else if info.Attempt > 1 {
		// Format 1 leaves retries to the server.
		call.Tried, call.Before = int(info.Attempt)-1, agents.OutcomeUnknown
	}
	began := time.Now()
	attempt := h.steps.RunTool(work, call, info.ActivityType.Name != RunTool.In(format.One))
	abandoned := attempt.Result != nil && attempt.Result.Abandoned
	if taken := h.awaitServer(work, time.Since(began)); attempt.Late != nil && (!taken || abandoned) {
		go h.reportLate(context.WithoutCancel(ctx), call, attempt.Late)
	}
	return attempt.ToolEnd, nil
}
