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

// begin adds a call, which is busy until end is called.
func (r *run) begin(activityID, activityType string, attempt int32) (c *call, end func()) {
	c = &call{run: r, activityType: activityType, attempt: attempt}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	r.calls[activityID] = c
	return c, func() {
		c.cancel()
		delete(r.calls, activityID)
	}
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
	var c *call
	if err := e.do(func() {
		e.working++
		if r := e.find(info.WorkflowExecution.ID, info.WorkflowExecution.RunID); r != nil && !info.IsLocalActivity {
			c = r.calls[info.ActivityID]
		}
	}); err != nil {
		return nil, nil //nolint:nilerr // nobody is left to tell, and the SDK would log it
	}
	stopped := false
	defer e.do(func() { //nolint:errcheck // a closed environment counts no more
		e.working--
		e.step()
		if stopped && c != nil {
			c.stopped = true
		}
	})
	if info.IsLocalActivity {
		return in.Next.ExecuteActivity(ctx, input)
	}
	if stopped = c == nil || c.ctx.Err() != nil; stopped {
		return nil, nil
	}

	ctx, cancel := context.WithCancel(context.WithValue(ctx, callKey{}, c))
	defer cancel()
	defer context.AfterFunc(c.ctx, cancel)()
	result, err = in.Next.ExecuteActivity(ctx, input)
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
	if c, ok := ctx.Value(callKey{}).(*call); ok {
		info.Attempt = c.attempt
	}
	return info
}
