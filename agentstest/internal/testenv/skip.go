package testenv

import (
	"context"
	"slices"
	"time"
)

// Skip moves the clock on by d. It stops at every timer on the way, and there,
// at its start and at its end it lets all work come to rest.
func (e *Env) Skip(d time.Duration) error {
	var until time.Time
	for arrived := false; !arrived; {
		if err := e.atRest(func() {
			if until.IsZero() {
				until = e.Now().Add(d)
			}
			if arrived = len(e.clock.alarms) == 0 || e.clock.alarms[0].at.After(until); arrived {
				e.clock.moveTo(until)
			} else {
				e.clock.moveTo(e.clock.alarms[0].at)
			}
		}); err != nil {
			return err
		}
	}
	return nil
}

// atRest runs f in the loop once nothing more will happen by itself.
//
// The SDK's queue cannot be seen, but it keeps its order: if no step was taken
// between two visits to the loop, then all that was queued has run and has led to nothing.
func (e *Env) atRest(f func()) error {
	for seen, done := -1, false; !done; {
		var stepped <-chan struct{}
		if err := e.do(func() {
			quiet := seen == e.steps
			switch seen = e.steps; {
			case slices.ContainsFunc(e.runs, (*run).isBusy):
				stepped = e.stepped.next()
			case quiet:
				f()
				done = true
			}
		}); err != nil {
			return err
		}
		if stepped != nil {
			select {
			case <-stepped:
			case <-time.After(e.config.Patience / 10):
			}
		}
	}
	return nil
}

func (r *run) isBusy() bool {
	if !r.isOpen() {
		return false
	}
	for _, c := range r.calls {
		if c.isBusy() {
			return true
		}
	}
	return !r.begun
}

// isBusy reports whether Skip is to wait for the call. Code that is blocked
// cannot be told from code that is slow, unless it says what it waits for.
func (c *call) isBusy() bool {
	env := c.run.env
	switch {
	case c.ctx.Err() == nil && slices.ContainsFunc(c.waits, isUnclosed):
		c.awaitedSince, c.overdue = time.Time{}, false
		return false
	case c.overdue:
		return false
	case c.awaitedSince.IsZero():
		c.awaitedSince = time.Now()
	case time.Since(c.awaitedSince) > env.config.Patience:
		c.overdue = true
		env.config.Logger.Warn("Skip moves on although an activity is still at work. To take time in a test, use agentstest.Sleep.",
			"activity", c.activityType, "workflow", c.run.workflowID, "waited", env.config.Patience)
		return false
	}
	return true
}

func isUnclosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return false
	default:
		return true
	}
}

// Sleep waits for d on the clock of the activity's environment, or on the real
// one if ctx is of none. If the activity's time limit comes first, its context ends then.
func Sleep(ctx context.Context, d time.Duration) error {
	due := make(chan struct{})
	c, ok := ctx.Value(callKey{}).(*call)
	if !ok || d <= 0 {
		defer time.AfterFunc(d, func() { close(due) }).Stop()
		return wait(ctx, due)
	}
	env := c.run.env
	var timer *alarm
	if err := env.do(func() {
		left := forever
		if deadline, ok := ctx.Deadline(); ok {
			left = time.Until(deadline) - env.Now().Sub(c.beganAt)
		}
		timer = env.clock.set(c.run, min(d, left), func() {
			if left < d && c.end != nil {
				c.end(context.DeadlineExceeded)
			}
			close(due)
		})
	}); err != nil {
		return err
	}
	defer env.do(func() { env.clock.clear(func(a *alarm) bool { return a == timer }) }) //nolint:errcheck // a closed clock rings no more
	return Wait(ctx, due)
}

// Wait waits until a channel is closed. Meanwhile Skip does not wait for the activity that ctx is of, if any.
func Wait(ctx context.Context, until <-chan struct{}) error {
	c, ok := ctx.Value(callKey{}).(*call)
	if !ok {
		return wait(ctx, until)
	}
	env := c.run.env
	if err := env.do(func() { c.waits = append(c.waits, until); env.step() }); err != nil {
		return err
	}
	defer env.do(func() { //nolint:errcheck // a closed environment skips no more
		i := slices.Index(c.waits, until)
		c.waits = slices.Delete(c.waits, i, i+1)
	})
	return wait(ctx, until)
}

func wait(ctx context.Context, until <-chan struct{}) error {
	select {
	case <-until:
	case <-ctx.Done():
	}
	return ctx.Err()
}
