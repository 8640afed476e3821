package testenv

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/temporal"
)

// A call is one attempt at an activity, as its workflow and its code both see it.
type call struct {
	run          *run
	activityType string
	attempt      int32
	isLocal      bool
	beganAt      time.Time
	// end cancels the context that the code was given. It is nil while no code runs.
	end context.CancelCauseFunc
	// ctx ends when the workflow cancels the activity, or closes.
	ctx    context.Context
	cancel context.CancelFunc
	// stopped says that the cancellation kept the code from beginning, or was its error.
	stopped bool

	// These are for Skip.
	waits        []<-chan struct{}
	awaitedSince time.Time
	overdue      bool
}

type callKey struct{}

// add makes the run busy with a call until it is removed.
func (r *run) add(activityID string, c *call) (remove func()) {
	c.run, c.beganAt = r, r.env.Now()
	c.ctx, c.cancel = context.WithCancel(context.Background())
	r.calls[activityID] = c
	return func() {
		c.cancel()
		delete(r.calls, activityID)
	}
}

// callOf returns nil if the workflow waits for the activity no more.
func (e *Env) callOf(info activity.Info) *call {
	r := e.find(info.WorkflowExecution.ID, info.WorkflowExecution.RunID)
	if !r.isOpen() {
		return nil
	}
	if !info.IsLocalActivity {
		return r.calls[info.ActivityID]
	}
	// A workflow is not told the id of a local activity, but those of one type are alike here.
	for _, c := range r.calls {
		if c.isLocal && c.end == nil && c.activityType == info.ActivityType.Name {
			return c
		}
	}
	return nil
}

func (w *workerInterceptor) InterceptActivity(_ context.Context, next interceptor.ActivityInboundInterceptor) interceptor.ActivityInboundInterceptor {
	return &activityInbound{ActivityInboundInterceptorBase: interceptor.ActivityInboundInterceptorBase{Next: next}, env: w.env}
}

type activityInbound struct {
	interceptor.ActivityInboundInterceptorBase
	env *Env
}

func (in *activityInbound) Init(next interceptor.ActivityOutboundInterceptor) error {
	return in.Next.Init(newActivityOutbound(next, next.GetClient, in.env.client))
}

// ExecuteActivity passes a cancellation on at once, with no wait for a heartbeat.
func (in *activityInbound) ExecuteActivity(ctx context.Context, input *interceptor.ExecuteActivityInput) (result any, err error) {
	e, info := in.env, activity.GetInfo(ctx)
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	var c *call
	if err := e.do(func() {
		if c = e.callOf(info); c != nil {
			c.end = end
			e.working++
		}
	}); err != nil || c == nil {
		return nil, nil // nobody is left to tell, and the SDK would log it
	}
	stopped := c.ctx.Err() != nil
	defer e.do(func() { //nolint:errcheck // a closed environment counts no more
		c.end, c.stopped = nil, stopped
		e.working--
		e.step()
	})
	if stopped {
		return nil, nil
	}

	defer context.AfterFunc(c.ctx, func() { end(nil) })()
	result, err = in.Next.ExecuteActivity(context.WithValue(ctx, callKey{}, c), input)
	if stopped = c.ctx.Err() != nil && (errors.Is(err, context.Canceled) || temporal.IsCanceledError(err)); stopped {
		return nil, nil
	}
	return result, err
}

// activityOutbound is generic only because the SDK's type for a client here has no public name.
type activityOutbound[Client any] struct {
	interceptor.ActivityOutboundInterceptorBase
	client Client
}

func newActivityOutbound[Client any](next interceptor.ActivityOutboundInterceptor, _ func(context.Context) Client, c client.Client) *activityOutbound[Client] {
	return &activityOutbound[Client]{interceptor.ActivityOutboundInterceptorBase{Next: next}, c.(Client)}
}

func (o *activityOutbound[Client]) GetClient(context.Context) Client { return o.client }

func (o *activityOutbound[Client]) GetInfo(ctx context.Context) activity.Info {
	info := o.Next.GetInfo(ctx)
	if c, ok := ctx.Value(callKey{}).(*call); ok && !c.isLocal {
		info.Attempt = c.attempt
	}
	return info
}
