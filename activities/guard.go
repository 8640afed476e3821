package activities

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/perdure-run/agents/internal/history"
)

// lastWord is how long user code has to return once its context has ended.
const lastWord = 500 * time.Millisecond

var errAbandoned = errors.New("the call did not return when its context ended")

func outOfTime(ctx context.Context) bool {
	return errors.Is(context.Cause(ctx), context.DeadlineExceeded)
}

// keepAlive heartbeats until stop is called. The context that it returns ends
// when the activity is cancelled or the server no longer knows it.
//
// It goes around activity.RecordHeartbeat, which cancels the activity when one
// heartbeat fails: a brief outage of the server must not stop a healthy tool.
func (h *host) keepAlive(ctx context.Context) (_ context.Context, stop func()) {
	info := activity.GetInfo(ctx)
	if info.IsLocalActivity {
		return ctx, func() {}
	}
	work, cancel := context.WithCancelCause(ctx)
	done := make(chan struct{})
	go func() {
		ticker := time.NewTicker(min(time.Second, info.HeartbeatTimeout/4))
		defer ticker.Stop()
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
			}
			bounded, release := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
			err := h.Client.RecordActivityHeartbeat(bounded, info.TaskToken)
			release()
			if temporal.IsCanceledError(err) || history.IsNotFound(err) {
				cancel(err)
			}
		}
	}()
	return work, func() {
		close(done)
		cancel(nil)
	}
}

// guard runs user code, which may panic, exit its goroutine or ignore its context.
func guard[T any](ctx context.Context, run func() (T, error)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	ended := make(chan outcome, 1)
	go func() {
		o := outcome{err: errors.New("its goroutine exited")}
		defer func() {
			if p := recover(); p != nil {
				o.err = fmt.Errorf("panic: %v", p)
				activity.GetLogger(ctx).Error("A tool, hook or model panicked.", "stack", string(debug.Stack()))
			}
			ended <- o
		}()
		o.value, o.err = run()
	}()

	o := outcome{err: errAbandoned}
	select {
	case o = <-ended:
	case <-ctx.Done():
		select {
		case o = <-ended:
		case <-time.After(lastWord):
		}
	}
	return o.value, o.err
}
