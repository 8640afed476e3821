package testenv

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

// promptAttempts follow each other without a pause. Later ones wait on the
// clock, so that an activity that always fails neither spins nor moves time.
const promptAttempts = 5

// ExecuteActivity does the server's part. The SDK would ignore
// WaitForCancellation, stop at ten attempts, and pause on its own clock.
func (o *outbound) ExecuteActivity(ctx workflow.Context, activityType string, args ...any) workflow.Future {
	input, err := encode(args...)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return readyFuture(ctx, err)
	}
	options := workflow.GetActivityOptions(ctx)
	options.ActivityID = cmp.Or(options.ActivityID, o.run.env.newID("activity"))
	o.run.note(enumspb.EVENT_TYPE_ACTIVITY_TASK_SCHEDULED)
	future, settable := workflow.NewFuture(ctx)
	scheduled := o.Now(ctx)
	workflow.Go(ctx, func(ctx workflow.Context) {
		for attempt := int32(1); o.run.isOpen(); attempt++ {
			ended := o.attempt(ctx, options, activityType, arguments(input), attempt)
			err := ended.Get(ctx, nil)
			pause, again := nextPause(options.RetryPolicy, attempt, err)
			limit := options.ScheduleToCloseTimeout
			if again && ctx.Err() == nil && (limit == 0 || o.Now(ctx).Add(pause).Sub(scheduled) < limit) {
				if attempt < promptAttempts || o.pause(ctx, pause) {
					continue
				}
				ended = readyFuture(ctx, ctx.Err())
			}
			if err == nil {
				o.run.note(enumspb.EVENT_TYPE_ACTIVITY_TASK_COMPLETED)
			} else {
				o.run.note(enumspb.EVENT_TYPE_ACTIVITY_TASK_FAILED)
			}
			settable.Chain(ended)
			return
		}
	})
	return future
}

// attempt returns a future that is ready.
func (o *outbound) attempt(ctx workflow.Context, options workflow.ActivityOptions, activityType string, args []any, attempt int32) workflow.Future {
	if ctx.Err() != nil {
		return readyFuture(ctx, ctx.Err())
	}
	c := &call{activityType: activityType, attempt: attempt}
	remove := o.run.add(options.ActivityID, c)
	// No worker is ever lost here, so heartbeats have nothing to show.
	options.HeartbeatTimeout, options.RetryPolicy = forever, &temporal.RetryPolicy{MaximumAttempts: 1}
	if options.StartToCloseTimeout > 0 {
		options.ScheduleToCloseTimeout = cmp.Or(options.ScheduleToCloseTimeout, forever)
	}
	apart, _ := workflow.NewDisconnectedContext(ctx)
	future := o.Next.ExecuteActivity(workflow.WithActivityOptions(apart, options), activityType, args...)
	if workflow.Await(ctx, future.IsReady) != nil {
		c.cancel()
		waitUntil(ctx, func() bool { return future.IsReady() || !options.WaitForCancellation })
	}
	if remove(); c.stopped || !future.IsReady() {
		return readyFuture(ctx, temporal.NewCanceledError())
	}
	return future
}

// pause reports whether it lasted. Like the server's, it adds nothing to the history.
func (o *outbound) pause(ctx workflow.Context, d time.Duration) bool {
	over := false
	o.run.env.clock.set(o.run, d, func() {
		over = true
		o.run.wake()
	})
	return workflow.Await(ctx, func() bool { return over }) == nil
}

// nextPause applies a retry policy, with Temporal's defaults, to how an attempt ended.
func nextPause(policy *temporal.RetryPolicy, attempt int32, err error) (_ time.Duration, again bool) {
	p := cmp.Or(policy, &temporal.RetryPolicy{})
	if _, ran := errors.AsType[*temporal.ActivityError](err); !ran || attempt == p.MaximumAttempts {
		return 0, false
	}
	first := cmp.Or(p.InitialInterval, time.Second)
	grown := float64(first) * math.Pow(cmp.Or(p.BackoffCoefficient, 2), float64(attempt-1))
	pause := time.Duration(min(grown, float64(cmp.Or(p.MaximumInterval, 100*first))))
	if failed, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		// No other worker will come with an activity that this one lacks.
		final := failed.NonRetryable() || failed.Type() == "ActivityNotRegisteredError" || slices.Contains(p.NonRetryableErrorTypes, failed.Type())
		return cmp.Or(failed.NextRetryDelay(), pause), !final
	}
	return pause, true
}

// ExecuteLocalActivity leaves cancellation and retries to the SDK, as a worker does.
func (o *outbound) ExecuteLocalActivity(ctx workflow.Context, activityType string, args ...any) workflow.Future {
	future := o.Next.ExecuteLocalActivity(ctx, activityType, args...)
	remove := o.run.add(o.run.env.newID("local"), &call{activityType: activityType, isLocal: true})
	workflow.Go(ctx, func(ctx workflow.Context) {
		waitUntil(ctx, future.IsReady)
		remove()
	})
	return future
}
