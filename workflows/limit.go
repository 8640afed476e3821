package workflows

import (
	"fmt"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents/internal/core/limiter"
	"github.com/perdure-run/agents/signals"
)

const (
	// limitLingers is long enough for every lease and the pace to have run out, so that an end forgets nothing.
	limitLingers = 2 * limiter.Lease
	limitEvents  = 2000
)

// runLimit gives turns their permits to ask one model. It ends once nobody has wanted one for a while, and the next request starts it anew.
func runLimit(ctx workflow.Context, state limiter.State) error {
	requests, info := workflow.GetSignalChannel(ctx, limiter.RequestSignal), workflow.GetInfo(ctx)
	for heard := workflow.Now(ctx); ; {
		now := workflow.Now(ctx)
		for requests.Len() > 0 {
			if request := (limiter.Request{}); requests.ReceiveAsync(&request) {
				state.Take(request, now)
			}
			heard = now
		}
		granted := state.Grant(now)
		workflow.SetCurrentDetails(ctx, fmt.Sprintf("%d model calls wait their turn, for %d owners.", state.Waiting(), len(state.Parties)))
		end := later(heard, state.Next).Add(limitLingers)
		switch {
		case info.GetCurrentHistoryLength() >= limitEvents:
			// What comes meanwhile is taken in, so that a flood cannot put the rollover off for ever.
			sendPermits(ctx, &state, granted)
			for request := (limiter.Request{}); requests.ReceiveAsync(&request); request = (limiter.Request{}) {
				state.Take(request, workflow.Now(ctx))
			}
			return workflow.NewContinueAsNewError(ctx, signals.LimitWorkflow, state)
		case len(granted) > 0:
			sendPermits(ctx, &state, granted)
			heard = now
			continue
		case state.Waiting() == 0 && !now.Before(end):
			return nil
		}
		options := workflow.AwaitOptions{Timeout: end.Sub(now)}
		if state.Waiting() > 0 {
			wake, paced := state.Wake()
			if options.Timeout = wake.Sub(now); paced {
				options.TimerOptions.Summary = RetrySummary
			}
		}
		if _, err := workflow.AwaitWithOptions(ctx, options, func() bool { return requests.Len() > 0 }); err != nil {
			return err
		}
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// sendPermits frees the place of a turn that has ended.
func sendPermits(ctx workflow.Context, state *limiter.State, granted []limiter.Waiter) {
	sent := make([]workflow.Future, len(granted))
	for i, waiter := range granted {
		permit := limiter.NewPermit(workflow.GetInfo(ctx).WorkflowExecution.ID, waiter, workflow.Now(ctx))
		sent[i] = workflow.SignalExternalWorkflow(ctx, waiter.Turn, "", limiter.PermitSignal, permit)
	}
	for i, waiter := range granted {
		if sent[i].Get(ctx, nil) != nil {
			state.Free(waiter.Caller)
		}
	}
}
