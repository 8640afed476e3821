package activities

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/outbound"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/core/turn"
)

func (h *host) countNotifiers(_ context.Context, agent string) (int, error) {
	notifiers, err := h.steps.Notifiers(agent)
	return len(notifiers), err
}

func (h *host) notify(ctx context.Context, in turn.Notifying) error {
	ctx, stop := h.keepAlive(ctx)
	defer stop()
	notifiers, err := h.steps.Notifiers(in.Scope.Agent)
	if err != nil || in.Notifier >= len(notifiers) {
		// In a rolling deployment the next attempt may meet a worker that has it.
		return fmt.Errorf("agent %q has no notifier %d on this worker", in.Scope.Agent, in.Notifier+1)
	}
	store, err := h.steps.Store(in.Scope)
	if err != nil {
		return err
	}
	notification, err := in.Note.Notification(in.Scope, store.Loader(ctx))
	if err != nil {
		return err
	}
	if err := h.addBackground(ctx, in.Scope.ID, &notification.Callback); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, NotifyTimeout)
	defer cancel()
	if err := h.steps.Notify(ctx, notifiers[in.Notifier], notification); err != nil {
		return h.undelivered(ctx, err)
	}
	return nil
}

func (h *host) addBackground(ctx context.Context, sessionID string, callback *agents.Callback) error {
	c, err := h.client(ctx)
	if err != nil {
		return err
	}
	state, err := c.Session(sessionID).Callback(ctx, callback.ID)
	if state != nil {
		callback.Background = state.Callback.Background
	} else if errors.Is(err, agents.ErrSessionNotFound) {
		return nil
	}
	return err
}

// undelivered passes the receiver's word on the next attempt to Temporal.
func (h *host) undelivered(ctx context.Context, err error) error {
	var options temporal.ApplicationErrorOptions
	if told, ok := errors.AsType[*outbound.RetryError](err); ok {
		options.NonRetryable = told.Never
		// Attempts are counted, so a wait shorter than the retry policy's would use them up in minutes.
		if usual := min(time.Second<<min(activity.GetInfo(ctx).Attempt-1, 12), time.Hour); told.Delay > usual {
			options.NextRetryDelay = told.Delay
		}
	}
	// The SDK logs what an activity returns.
	return temporal.NewApplicationErrorWithOptions(limits.Clip(h.steps.Loggable(err), limits.KiB), "", options)
}
