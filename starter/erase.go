package starter

import (
	"context"
	"errors"
	"fmt"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/read"
	"github.com/perdure-run/agents/internal/store/archive"
	"github.com/perdure-run/agents/internal/store/purge"
)

// Erase stops the session and removes it and its subagents from Temporal and the archive, for
// good. It needs no worker, and returns once all is gone, which can take a
// cluster a minute or two. On `perdure dev`, no file of the data folder then holds its text.
// If it is cut short or cannot delete, the error matches [agents.ErrUnconfirmed]: call it again. Forks stay whole.
// The schedules that its model made are deleted, and what it wrote to a memory stays.
// So does its part of [Client.Usage] and [Client.ListEffects], without any content.
func (s *Session) Erase(ctx context.Context) error {
	if err := s.onlyForRoot("erase"); err != nil {
		return err
	}
	store := s.client.archive.Session(s.id)
	// This refuses the wrong archive, namespace or keys, with which only half would be erased.
	f, err := s.sync(ctx)
	if err == nil {
		f.Release()
		err = s.enterUnsealed(ctx)
	}
	_, refused := errors.AsType[*read.RefusedError](err)
	switch {
	case refused, errors.Is(err, archive.ErrErased):
		err = nil
	case errors.Is(err, agents.ErrSessionNotFound):
		// A start that never arrived may have left a history or a message.
		if empty, listErr := store.IsEmpty(ctx); listErr != nil || !empty {
			err = listErr
		}
	}
	if err != nil {
		return s.unreached("", err)
	}

	start, _ := store.Start(ctx) // without it, each schedule deletes itself when it next fires
	if err = store.Bury(ctx); err == nil && start != nil {
		err = s.client.unschedule(ctx, start.Scope)
	}
	if err == nil {
		err = purge.Session(ctx, s.client.temporal, s.client.source, s.id)
	}
	if err == nil {
		err = store.Clear(ctx)
	}
	if err != nil {
		return &agents.UnconfirmedError{SessionID: s.id, Err: fmt.Errorf("it is only partly erased: %w", err)}
	}
	return nil
}
