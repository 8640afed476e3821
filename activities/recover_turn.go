package activities

import (
	"context"

	"go.temporal.io/sdk/activity"

	"github.com/perdure-run/agents/internal/history"
	"github.com/perdure-run/agents/internal/hosting"
	"github.com/perdure-run/agents/internal/journal"
)

// recoverTurn rebuilds a segment's state from the markers that it recorded.
func (h *host) recoverTurn(ctx context.Context, lost hosting.Lost) (journal.State, error) {
	ctx, stop := h.keepAlive(ctx)
	defer stop()
	state := lost.Segment.State
	store, err := h.store(lost.Segment.Scope)
	if err != nil {
		return state, err
	}
	source := history.NewSource(h.Client, activity.GetInfo(ctx).Namespace, h.Converter)
	at := history.Place{WorkflowID: lost.Segment.WorkflowID(), RunID: lost.RunID}
	for event, err := range source.Events(ctx, at) {
		if err != nil && !history.IsNotFound(err) {
			return state, err
		}
		if batch, err := source.Batch(at.WorkflowID, event); err != nil {
			return state, err
		} else if batch != nil {
			state.Replay(batch)
		}
	}
	sealed, err := store.Seal(ctx, state.Tail.Whole())
	state.Tail.Merge(sealed, nil)
	return state, err
}
