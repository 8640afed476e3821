package starter

import (
	"context"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/follow"
	"github.com/perdure-run/agents/internal/journal"
)

// A CallbackState is a callback as it is now, or as it was when it was settled.
type CallbackState struct {
	Callback agents.Callback `json:"callback"`
	// Resolution is empty while it is open, and Answer is the answer that settled it, if one did.
	Resolution agents.Resolution `json:"resolution,omitempty"`
	Answer     *agents.Answer    `json:"answer,omitempty"`
}

// Callback returns a callback of the session or of a subagent under it, open or
// settled, or nil if there has been none with that id. It needs no worker.
func (s *Session) Callback(ctx context.Context, id string) (*CallbackState, error) {
	asker, err := s.keeper(ctx, id)
	if asker == nil {
		return nil, s.unread("", err)
	}
	return asker.ownCallback(ctx, id)
}

func (s *Session) ownCallback(ctx context.Context, id string) (*CallbackState, error) {
	f, err := s.read(ctx)
	if err != nil {
		return nil, err
	}
	defer f.Release()

	var last *journal.Wait
	var resolve *journal.Resolve
	reader, err := s.readCallback(ctx, f, id)
	if err != nil {
		return nil, err
	}
	for reader.Silent = true; resolve == nil && mayBeOpen(reader, id); {
		if _, more, err := reader.Next(ctx); err != nil {
			return nil, err
		} else if !more {
			break
		}
		if open := reader.View().Wait(id); open != nil {
			last = new(*open)
		} else if r := reader.Item().Resolve; r != nil && r.Callback == id {
			resolve = r
		}
	}
	if last == nil {
		return nil, nil
	}
	state, load := &CallbackState{}, s.client.archive.Session(s.id).Loader(ctx)
	if state.Callback, err = last.Callback(s.id, load); err == nil && resolve != nil {
		state.Resolution = resolve.Resolution
		state.Answer, err = resolve.LoadAnswer(load)
	}
	if err != nil {
		return nil, err
	}
	return state, nil
}

// readCallback returns a reader of the chapters that have all that is still to be known of a callback.
func (s *Session) readCallback(ctx context.Context, f *follow.Follower, id string) (*follow.Reader, error) {
	turn := journal.CallbackTurn(id)
	if journal.KindOf(id).Rules().Outlives {
		switch view, err := f.View(ctx); {
		case err != nil:
			return nil, err
		case view.Knows(id):
			turn = view.At.Turn
		case journal.CallbackSession(s.id, id) != s.id:
			turn = 1 // the id has a subagent's turn, not the root's
		}
	}
	return f.Read(max(1, turn), journal.Cursor{}), nil
}

// mayBeOpen reports whether a reader can still find anything about a callback.
func mayBeOpen(r *follow.Reader, id string) bool {
	if journal.KindOf(id).Rules().Outlives {
		return r.Item() == nil || r.Item().Close == nil
	}
	return r.View().Outcome == nil
}
