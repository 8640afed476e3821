package activities

import (
	"context"
	"errors"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
)

// inquire returns the root's doubts that could hold a subagent's calls. Those that turned out to have
// happened count until the root's model has read so, since it may have given the subagent its task before.
func (h *host) inquire(ctx context.Context, in turn.Inquiry) ([]journal.Wait, error) {
	view, err := h.RootView(ctx, in.Scope.Parent())
	if err != nil {
		return nil, err
	}
	var found journal.Account // it holds each doubt once
	for _, call := range in.Calls {
		found.Add(journal.Account{Doubts: view.Concerning(&call)})
	}
	return found.Doubts, nil
}

// reconcile asks a tool's reconciler once, and settles the doubt if the answer can be believed.
func (h *host) reconcile(ctx context.Context, in turn.Reconciling) (done bool, _ error) {
	view, err := h.RootView(ctx, in.Scope.ID)
	if errors.Is(err, agents.ErrSessionNotFound) || (err == nil && view.Wait(in.Doubt.ID) == nil) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	answer, done, err := h.steps.Reconcile(ctx, in)
	if answer == nil {
		return done, err
	}
	answer.By = agents.ByReconciler
	_, err = h.settle(ctx, in.Scope.ID, in.Doubt.ID, *answer)
	return err == nil, err
}

func (h *host) settle(ctx context.Context, sessionID, doubtID string, answer agents.Answer) (*starter.AnswerResult, error) {
	c, err := h.client(ctx)
	if err != nil {
		return nil, err
	}
	if answer.Result != nil && limits.CheckOutput(*answer.Result, h.steps.Limits) != nil {
		answer.Result = nil // that it happened matters more
	}
	return c.Session(signals.RootOf(sessionID)).Answer(ctx, doubtID, answer, &starter.AnswerOptions{IdempotencyKey: answer.By})
}
