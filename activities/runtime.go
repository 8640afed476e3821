package activities

import (
	"cmp"
	"context"
	"time"

	"go.temporal.io/sdk/client"

	"go.temporal.io/sdk/activity"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limiter"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/internal/step"
	"github.com/perdure-run/agents/internal/store/history"
	"github.com/perdure-run/agents/signals"
)

// These make a host the [step.Runtime] of its steps.

func (*host) Logger(ctx context.Context) step.Logger { return activity.GetLogger(ctx) }

func (h *host) Now() time.Time { return history.Now(h.Client) }

func (h *host) Schedules(ctx context.Context) step.Schedules { return h.book(ctx) }

func (*host) Stopping(ctx context.Context) <-chan struct{} { return activity.GetWorkerStopChannel(ctx) }

func (h *host) Announce(ctx context.Context, number int) error {
	to := activity.GetInfo(ctx).WorkflowExecution
	return h.Client.SignalWorkflow(ctx, to.ID, to.RunID, turn.SpeakingSignal, number)
}

func (h *host) TellLimiter(ctx context.Context, limiterID string, request limiter.Request, asks bool) error {
	if asks {
		request.Turn = activity.GetInfo(ctx).WorkflowExecution.ID
	}
	options := client.StartWorkflowOptions{TaskQueue: signals.LimitQueue, WorkflowTaskTimeout: signals.TaskTimeout}
	_, err := h.Client.SignalWithStartWorkflow(ctx, limiterID, limiter.RequestSignal, request, options, signals.LimitWorkflow, limiter.State{})
	return err
}

func (h *host) ReportStall(ctx context.Context, stall turn.Stall) error {
	to := activity.GetInfo(ctx).WorkflowExecution
	if _, isSession := journal.SessionOfWorkflow(to.ID); isSession {
		return nil // it has no turn to pause
	}
	return h.Client.SignalWorkflow(ctx, to.ID, to.RunID, turn.StalledSignal, stall)
}

func (h *host) Ask(ctx context.Context, sessionID string, question journal.Wait) (*journal.Resolve, error) {
	f := h.journals(ctx).Hold(sessionID)
	defer f.Release()
	to := activity.GetInfo(ctx).WorkflowExecution
	if err := h.Client.SignalWorkflow(ctx, to.ID, to.RunID, turn.AskedSignal, question); err != nil {
		return nil, err
	}
	for item, err := range f.Read(journal.CallbackTurn(question.ID), journal.Cursor{}).Items(ctx, true) {
		if err != nil {
			return nil, err
		}
		if item.Resolve != nil && item.Resolve.Callback == question.ID {
			return item.Resolve, nil
		} else if item.End != nil {
			break
		}
	}
	return &journal.Resolve{Resolution: agents.ResolutionClosed}, nil
}

// upgradeWait bounds one attempt's wait for a session to be taken over.
const upgradeWait = 5 * time.Second

// RootView returns the view of the root above a session, or of itself. A session on the
// way that is still of an earlier format could not pass on a doubt or a hold, and is waited for.
func (h *host) RootView(ctx context.Context, sessionID string) (*journal.View, error) {
	f := h.journals(ctx).Hold(sessionID)
	defer f.Release()
	if err := f.Sync(ctx); err != nil {
		return nil, err
	}
	upgrading, cancel := context.WithTimeout(ctx, upgradeWait)
	defer cancel()
	if f.Upgrade(upgrading) != nil {
		return nil, cmp.Or(f.Err(), stillWaiting(sessionID+" to move to this release"))
	}
	session, err := f.Found(ctx)
	if err != nil {
		return nil, err
	} else if session.Subagent != nil {
		return h.RootView(ctx, session.Parent())
	}
	return f.View(ctx)
}

func (h *host) Swap(ctx context.Context, sessionID string, rootTurn int, swap *turn.Swap) (taken bool, _ error) {
	rootID := signals.RootOf(sessionID)
	f := h.journals(ctx).Hold(rootID)
	defer f.Release()
	if err := h.Client.SignalWorkflow(ctx, signals.SessionWorkflowID(rootID), "", turn.RelaySignal, turn.Relay{Session: sessionID, Swap: swap}); history.IsNotFound(err) {
		return false, step.ErrRootEnded
	} else if err != nil {
		return false, err
	}
	for item, err := range f.Read(rootTurn, journal.Cursor{}).Items(ctx, true) {
		switch {
		case err != nil:
			return false, err
		case item.Swapped != nil && item.Swapped.ID == swap.ID:
			return item.Swapped.Taken, nil
		case item.End != nil:
			return false, step.ErrRootEnded
		}
	}
	return false, step.ErrRootEnded
}
