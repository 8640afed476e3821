package activities

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"
	"go.temporal.io/sdk/activity"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/starter"
)

// lateFor is how long a worker tries to tell of a call that returned late.
const lateFor = time.Hour

var errUnrecorded = errors.New("the doubt is not recorded yet")

// reportLate settles the doubt that a call has opened, if it has, once the tool returns after all.
func (h *host) reportLate(ctx context.Context, call turn.ToolCall, late func() (agents.Answer, bool)) {
	answer, tells := late()
	if !tells {
		return
	}
	answer.By = agents.ByLateReturn
	ctx, cancel := context.WithTimeout(ctx, lateFor)
	defer cancel()
	go func() {
		select {
		case <-activity.GetWorkerStopChannel(ctx):
			cancel()
		case <-ctx.Done():
		}
	}()
	// If this fails too, the doubt stays for a person.
	_, _ = backoff.Retry(ctx, func() (none struct{}, _ error) {
		if unknown, err := h.endedUnknown(ctx, call); !unknown {
			return none, untilGone(err)
		}
		result, err := h.settle(ctx, call.Scope.ID, journal.WaitID(call.Scope.ID, journal.Doubt, call.Call.ID, 0), answer)
		if err == nil && result.Status == starter.NotFound {
			err = errUnrecorded
		}
		return none, untilGone(err)
	}, backoff.WithMaxElapsedTime(lateFor))
}

func untilGone(err error) error {
	if errors.Is(err, agents.ErrSessionNotFound) || errors.Is(err, agents.ErrInvalidArgument) {
		return backoff.Permanent(err)
	}
	return err
}

// endedUnknown waits for the result that the turn gives the call.
func (h *host) endedUnknown(ctx context.Context, call turn.ToolCall) (bool, error) {
	c, err := h.client(ctx)
	if err != nil {
		return false, err
	}
	for event, err := range c.Session(call.Scope.ID).Turn(journal.TurnID(call.Turn)).Events(ctx, nil) {
		if err != nil {
			return false, err
		} else if completed, ok := event.(*agents.EntryCompleted); ok {
			if result, ok := completed.Entry.(*agents.ToolResultEntry); ok && result.ToolCallID == call.Call.ID {
				return result.Outcome == agents.OutcomeUnknown, nil
			}
		}
	}
	return false, nil
}
