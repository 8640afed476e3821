package testenv

import (
	"slices"
	"sync/atomic"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents/workflows"
)

// A clock replaces the SDK's, which runs ahead whenever all is idle, and cannot
// skip at all while an activity runs.
type clock struct {
	start   time.Time
	elapsed atomic.Int64
	// alarms is in the order in which they ring.
	alarms []*alarm
}

type alarm struct {
	at    time.Time
	owner *run
	ring  func()
}

func (c *clock) now() time.Time { return c.start.Add(time.Duration(c.elapsed.Load())) }

func (c *clock) set(owner *run, d time.Duration, ring func()) *alarm {
	a := &alarm{at: c.now().Add(d), owner: owner, ring: ring}
	i := slices.IndexFunc(c.alarms, func(other *alarm) bool { return other.at.After(a.at) })
	if i < 0 {
		i = len(c.alarms)
	}
	c.alarms = slices.Insert(c.alarms, i, a)
	return a
}

func (c *clock) clear(matches func(*alarm) bool) { c.alarms = slices.DeleteFunc(c.alarms, matches) }

// moveTo never moves back.
func (c *clock) moveTo(t time.Time) {
	c.elapsed.Store(max(c.elapsed.Load(), int64(t.Sub(c.start))))
	for len(c.alarms) > 0 && !c.alarms[0].at.After(t) {
		due := c.alarms[0]
		c.alarms = c.alarms[1:]
		due.ring()
	}
}

// Now returns the time that workflows see.
func (e *Env) Now() time.Time { return e.clock.now() }

func (o *outbound) Now(workflow.Context) time.Time { return o.run.env.Now() }

func (o *outbound) NewTimer(ctx workflow.Context, d time.Duration) workflow.Future {
	return o.NewTimerWithOptions(ctx, d, workflow.TimerOptions{})
}

// NewTimerWithOptions also serves Sleep and AwaitWithTimeout.
func (o *outbound) NewTimerWithOptions(ctx workflow.Context, d time.Duration, options workflow.TimerOptions) workflow.Future {
	r, clock := o.run, &o.run.env.clock
	if d <= 0 {
		return readyFuture(ctx, nil)
	}
	isPause, fired := options.Summary == workflows.RetrySummary, false
	r.note(enumspb.EVENT_TYPE_TIMER_STARTED)
	timer := clock.set(r, d, func() {
		fired = true
		r.note(enumspb.EVENT_TYPE_TIMER_FIRED)
		r.wake()
	})
	future, settable := workflow.NewFuture(ctx)
	workflow.Go(ctx, func(ctx workflow.Context) {
		if isPause {
			clock.moveTo(timer.at)
		}
		err := workflow.Await(ctx, func() bool { return fired })
		if err != nil {
			clock.clear(func(a *alarm) bool { return a == timer })
			r.note(enumspb.EVENT_TYPE_TIMER_CANCELED)
		}
		settable.Set(nil, err)
	})
	return future
}
