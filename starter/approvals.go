package starter

import (
	"context"
	"fmt"
	"slices"

	"github.com/perdure-run/agents"
)

// approvals runs a wait's handler beside the wait, so that events keep arriving.
type approvals struct {
	session *Session
	handler ApprovalHandler
	offered map[string]bool

	// These describe the handler's current call; done is nil when there is none.
	current string
	cancel  context.CancelFunc
	done    chan error
}

// offer hands the handler the next open approval that it has not seen, and
// reports whether it is at work. Blocked is nil when no callback is open.
func (a *approvals) offer(ctx context.Context, blocked *agents.Blocked) (busy bool) {
	var open []agents.Callback
	if blocked != nil && a.handler != nil {
		open = blocked.Callbacks
	}
	if slices.ContainsFunc(open, func(c agents.Callback) bool { return c.ID == a.current }) {
		return true
	}
	a.abandon()
	i := slices.IndexFunc(open, func(c agents.Callback) bool { return c.Kind == agents.CallbackApproval && !a.offered[c.ID] })
	if i < 0 {
		return false
	}
	callback, done := open[i], make(chan error, 1)
	a.offered[callback.ID], a.current, a.done = true, callback.ID, done
	ctx, a.cancel = context.WithCancel(ctx)
	go func() {
		if err := a.handle(ctx, callback); err != nil {
			done <- fmt.Errorf("handling approval %s of session %q: %w", callback.ID, callback.SessionID, err)
		}
		close(done)
	}()
	return true
}

func (a *approvals) handle(ctx context.Context, callback agents.Callback) (err error) {
	defer func() {
		// The caller cannot recover on this goroutine.
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v", p)
		}
	}()
	answer, err := a.handler(ctx, callback)
	if err != nil || answer.Decision == agents.DecisionAsk || ctx.Err() != nil {
		return err
	}
	_, err = a.session.Answer(ctx, callback.ID, answer, nil)
	return err
}

// abandon ends the handler's current call, if there is one.
func (a *approvals) abandon() {
	if a.cancel != nil {
		a.cancel()
	}
	a.current, a.cancel, a.done = "", nil, nil
}
