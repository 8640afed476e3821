package read

import (
	"context"
	"time"

	enumspb "go.temporal.io/api/enums/v1"

	"github.com/perdure-run/agents/internal/store/history"
)

// windDownWait bounds the wait for the turn of a terminated session, which needs a worker to stop.
const windDownWait = 5 * time.Second

// Sync waits until the follower has everything that was journalled before the
// call. That is what keeps a later read from showing an earlier state.
func (f *Follower) Sync(ctx context.Context) error {
	open, err := f.syncSession(ctx)
	if err != nil {
		return err
	}
	if !open {
		bounded, cancel := context.WithTimeout(ctx, windDownWait)
		defer cancel()
		if err := f.Ended(bounded); bounded.Err() == nil {
			return err
		}
	}

	f.mu.Lock()
	f.hurry()
	segment := f.segment
	if segment == nil || segment.closed {
		f.mu.Unlock()
		return ctx.Err()
	}
	at := segment.Place
	f.mu.Unlock()
	info, err := f.hub.describe(ctx, at)
	if err != nil && !history.IsNotFound(err) {
		return err
	}
	return f.await(ctx, func() bool {
		return f.segment != segment || segment.closed || segment.lastEvent >= info.GetHistoryLength()
	})
}

func (f *Follower) syncSession(ctx context.Context) (open bool, err error) {
	for {
		var run *stream
		var at history.Place
		var ended bool
		if err := f.await(ctx, func() bool {
			run, at, ended = f.run, f.run.Place, f.ended()
			return f.err == nil && (ended || at.RunID != "")
		}); err != nil || ended {
			return false, err
		}
		info, err := f.hub.describe(ctx, history.Place{WorkflowID: at.WorkflowID})
		if err != nil && !history.IsNotFound(err) {
			return false, err
		}
		current := info.GetExecution().GetRunId() == at.RunID
		if err := f.await(ctx, func() bool {
			return f.err == nil && (f.run != run || run.closed || f.ended() || (current && run.lastEvent >= info.GetHistoryLength()))
		}); err != nil {
			return false, err
		}
		f.mu.Lock()
		// The run that was left may be a reset, whose journal lies in another.
		left, cutOff := f.run != run, run.closed
		f.mu.Unlock()
		if !left && (current || cutOff) {
			return !cutOff && info.GetStatus() == enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING, nil
		}
	}
}
