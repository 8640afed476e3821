package read

import (
	"context"
	"errors"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
)

// Account reads what a session and its subagents have left to answer for, in its last two
// chapters, which for a subagent are all. A call that is still at work counts as lost.
func (h *Hub) Account(ctx context.Context, sessionID string) (journal.Account, error) {
	f := h.Hold(sessionID)
	defer f.Release()
	if err := f.Sync(ctx); errors.Is(err, agents.ErrSessionNotFound) {
		return journal.Account{}, nil
	} else if err != nil {
		return journal.Account{}, err
	}
	session, err := f.Found(ctx)
	if err != nil {
		return journal.Account{}, err
	}
	head, _ := f.Head()
	reckoning, r := journal.Reckoning{Scope: session.Scope, Now: time.Now().UTC()}, f.Read(max(1, head.Turn-1), journal.Cursor{})
	for r.Silent = true; r.next.Before(head); reckoning.Add(r.Item()) {
		if _, more, err := r.Next(ctx); err != nil {
			return journal.Account{}, err
		} else if !more {
			break
		}
	}
	reckoning.CutOff()
	for _, subagent := range reckoning.Unheard {
		account, err := h.Account(ctx, subagent)
		if err != nil {
			return journal.Account{}, err
		}
		reckoning.Account.Add(account)
	}
	return reckoning.Account, nil
}
