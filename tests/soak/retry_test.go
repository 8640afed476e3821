package soak_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/starter"
)

const (
	retryPause     = 200 * time.Millisecond
	maxOtherErrors = 1000
)

// insist repeats a call for as long as it fails with an error whose
// documentation says to. A refusal is the call's answer. Any other error fails
// the test, but the run goes on so that it can still show worse faults.
func (r *run) insist(ctx context.Context, call func() error) error {
	for {
		err := call()
		switch {
		case err == nil, ctx.Err() != nil, isRefusal(err):
			return err
		case errors.Is(err, agents.ErrPending):
			r.tally.add(pendingErrors, 1)
		case errors.Is(err, agents.ErrUnconfirmed):
			r.tally.add(unknownErrors, 1)
		case errors.Is(err, agents.ErrObservationLost):
			r.tally.add(lostErrors, 1)
		case errors.Is(err, agents.ErrSessionBusy):
			r.tally.add(overloadErrors, 1)
		case r.tally.get(otherErrors) < maxOtherErrors:
			r.tally.add(otherErrors, 1)
			r.t.Errorf("an error that does not say how to go on: %v", err)
		default:
			return err
		}
		if sleep(ctx, retryPause) != nil {
			return fmt.Errorf("gave up repeating: %w", err)
		}
	}
}

func isRefusal(err error) bool {
	return is[*starter.BusyError](err) || is[*agents.TurnConflictError](err) || errors.Is(err, agents.ErrIdempotencyConflict)
}

// resumeFrom returns the cursor that a lost read names, or else the reader's own.
func resumeFrom(own agents.Cursor, err error) agents.Cursor {
	if lost, ok := errors.AsType[*agents.ObservationLostError](err); ok {
		return lost.Cursor
	}
	return own
}
