package read

import (
	"context"
	"time"

	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/internal/store/history"
	"github.com/perdure-run/agents/signals"
)

// Format returns that of the session's workflow, or zero before a worker has accepted it.
func (f *Follower) Format() format.Number {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.format
}

// Wake gives a session's workflow a task and nothing to do in it. A worker of this release that takes the task takes the session over.
func (h *Hub) Wake(ctx context.Context, sessionID string) error {
	err := h.source.SignalAnyWorker(ctx, signals.SessionWorkflowID(sessionID), turn.ProgressSignal, turn.Progress{})
	if history.IsNotFound(err) {
		return nil
	}
	return err
}

// Upgrade wakes a session of an earlier format until it is of the current one, or has ended.
// In a rolling upgrade, a worker of the earlier release may take any of those tasks.
func (f *Follower) Upgrade(ctx context.Context) error {
	isCurrent := func() bool { return f.format >= format.Current || f.ended() }
	for gap := time.Duration(0); ; gap = min(gap+time.Second/4, time.Second) {
		waiting, cancel := context.WithTimeout(ctx, gap)
		err := f.await(waiting, isCurrent)
		if cancel(); err == nil || ctx.Err() != nil || f.Err() != nil {
			return err
		}
		if err := f.hub.Wake(ctx, f.id); err != nil {
			return err
		}
	}
}
