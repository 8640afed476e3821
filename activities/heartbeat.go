package activities

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"google.golang.org/grpc/codes"

	"github.com/perdure-run/agents/internal/store/history"
)

const (
	heartbeatInterval = time.Second
	// heartbeatWait bounds one heartbeat or health check.
	heartbeatWait = 2 * time.Second
)

// heartbeat goes around activity.RecordHeartbeat, which cancels the activity when
// one heartbeat fails: a brief outage of the server must not stop a healthy tool.
func (h *host) heartbeat(ctx context.Context, taskToken []byte) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), heartbeatWait)
	defer cancel()
	return h.Client.RecordActivityHeartbeat(ctx, taskToken)
}

// keepAlive heartbeats until stop is called. The context that it returns ends
// when the activity is cancelled or the server no longer knows it.
func (h *host) keepAlive(ctx context.Context) (_ context.Context, stop func()) {
	info := activity.GetInfo(ctx)
	if info.IsLocalActivity {
		return ctx, func() {}
	}
	work, cancel := context.WithCancelCause(ctx)
	done := make(chan struct{})
	go func() {
		ticker := time.NewTicker(min(heartbeatInterval, info.HeartbeatTimeout/4))
		defer ticker.Stop()
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
			}
			if err := h.heartbeat(ctx, info.TaskToken); temporal.IsCanceledError(err) || history.IsNotFound(err) {
				cancel(err)
			}
		}
	}()
	return work, func() {
		close(done)
		cancel(nil)
	}
}

// awaitServer holds an activity's result back through an outage. The SDK offers
// a result for ten seconds and then drops it, however long the server would wait.
// It reports false if the result may not be taken any more.
func (h *host) awaitServer(ctx context.Context, worked time.Duration) bool {
	// A heartbeat proves the database too, but its write would slow a quick tool.
	if ctx.Err() != nil || (worked < heartbeatInterval && h.serverAnswers(ctx)) {
		return ctx.Err() == nil
	}
	info := activity.GetInfo(ctx)
	// Once this gives up, the SDK makes its own attempt.
	_, err := backoff.Retry(ctx, func() (_ struct{}, err error) {
		switch err = h.heartbeat(ctx, info.TaskToken); serviceerror.ToStatus(err).Code() {
		case codes.Unavailable, codes.DeadlineExceeded, codes.ResourceExhausted:
			return struct{}{}, err
		default:
			return struct{}{}, backoff.Permanent(err)
		}
	}, backoff.WithBackOff(backoff.NewConstantBackOff(heartbeatInterval/4)), backoff.WithMaxElapsedTime(info.HeartbeatTimeout))
	return err == nil
}

func (h *host) serverAnswers(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, heartbeatWait)
	defer cancel()
	_, err := h.Client.CheckHealth(ctx, nil)
	return err == nil
}
