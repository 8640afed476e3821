package activities

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/perdure-run/agents/internal/journal"
	"github.com/perdure-run/agents/internal/limits"
)

// NotifyTimeout bounds one attempt of a notifier.
const NotifyTimeout = 30 * time.Second

// Notifying is the input of [Notify]: a note, and the index of one of the agent's notifiers.
type Notifying struct {
	Scope    journal.Scope `json:"scope"`
	Note     journal.Note  `json:"note"`
	Notifier int           `json:"notifier"`
}

func (h *Host) countNotifiers(_ context.Context, agent string) (int, error) {
	hosted, ok := h.agents[agent]
	if !ok {
		return 0, &goneError{agent}
	}
	return len(hosted.Notifiers), nil
}

func (h *Host) notify(ctx context.Context, in Notifying) error {
	ctx, stop := h.keepAlive(ctx)
	defer stop()
	notifiers := h.agents[in.Scope.Agent].Notifiers
	if in.Notifier >= len(notifiers) {
		// In a rolling deployment the next attempt may meet a worker that has it.
		return fmt.Errorf("agent %q has no notifier %d on this worker", in.Scope.Agent, in.Notifier+1)
	}
	store, err := h.store(in.Scope)
	if err != nil {
		return err
	}
	notification, err := in.Note.Notification(in.Scope, store.Loader(ctx))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, NotifyTimeout)
	defer cancel()
	if _, err := guard(ctx, func() (struct{}, error) { return struct{}{}, notifiers[in.Notifier].Notify(ctx, notification) }); err != nil {
		// The SDK logs what an activity returns.
		return errors.New(limits.Clip(h.loggable(err), limits.KiB))
	}
	return nil
}
