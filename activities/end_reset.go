package activities

import (
	"context"

	"go.temporal.io/sdk/activity"

	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/store/history"
)

// endReset stops the turn of a session that was reset, which Temporal leaves running, and waits until
// the journal's end is sealed. It reports false for a run that has gone on since its reset.
func (h *host) endReset(ctx context.Context, scope journal.Scope) (ended bool, _ error) {
	run := activity.GetInfo(ctx).WorkflowExecution
	if base, err := h.source(ctx).Superseded(ctx, run.ID, run.RunID); base == "" {
		return false, err
	}
	f := h.journals(ctx).Hold(scope.ID)
	defer f.Release()
	orphan, err := f.Orphan(ctx)
	if orphan != "" {
		err = h.Client.CancelWorkflow(ctx, orphan, "")
	}
	if err != nil && !history.IsNotFound(err) {
		return false, err
	}
	return true, f.Ended(ctx)
}
