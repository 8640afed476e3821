package activities

import (
	"context"

	"github.com/perdure-run/agents/internal/core/turn"
)

// findPunctual tells an overdue wait what Temporal accepted for it in time.
func (h *host) findPunctual(ctx context.Context, in turn.Overdue) (turn.Punctual, error) {
	f := h.journals(ctx).Hold(in.Scope.ID)
	defer f.Release()
	if err := f.Sync(ctx); err != nil {
		return nil, err
	}
	queued, err := f.Queued(ctx, in.Callback)
	punctual := turn.Punctual{}
	for _, request := range queued {
		if request.Accepted.Before(in.Deadline) {
			punctual[request.Digest()] = request.Accepted
		}
	}
	return punctual, err
}
