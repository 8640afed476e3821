package step

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"
)

// lastWord is how long user code has to return once its context has ended.
const lastWord = 500 * time.Millisecond

var errAbandoned = errors.New("the call did not return when its context ended")

// errBrokeOff marks code that stopped at a point which it did not choose.
var errBrokeOff = errors.New("panic")

func outOfTime(ctx context.Context) bool {
	return errors.Is(context.Cause(ctx), context.DeadlineExceeded)
}

// guard runs user code, which may panic, exit its goroutine or ignore its context.
func guard[T any](ctx context.Context, h *Host, run func() (T, error)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	ended := make(chan outcome, 1)
	go func() {
		o := outcome{err: fmt.Errorf("%w: its goroutine exited", errBrokeOff)}
		defer func() {
			if p := recover(); p != nil {
				o.err = fmt.Errorf("%w: %v", errBrokeOff, p)
				h.runtime.Logger(ctx).Error("A tool, hook or model panicked.", "stack", string(debug.Stack()))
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
