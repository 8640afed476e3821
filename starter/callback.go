package starter

import (
	"context"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/read"
)

// A CallbackState is a callback as it is now, or as it was when it was settled.
type CallbackState struct {
	Callback agents.Callback `json:"callback"`
	// Resolution is empty while it is open, and Answer is the answer that settled it, if one did.
	Resolution agents.Resolution `json:"resolution,omitempty"`
	Answer     *agents.Answer    `json:"answer,omitempty"`
	ResolvedAt time.Time         `json:"resolved_at,omitzero"`
	// Outcome and IsError say how an approval's call ended, once it has.
	Outcome agents.Outcome `json:"outcome,omitempty"`
	IsError bool           `json:"is_error,omitempty"`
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

	reader, err := s.readCallback(ctx, f, id)
	if err != nil {
		return nil, s.unread("", err)
	}
	var last *journal.Wait
	var resolve *journal.Resolve
	state, load := &CallbackState{}, s.client.archive.Session(s.id).Loader(ctx)
	for item, err := range reader.Items(ctx, false) {
		switch open := reader.View().Wait(id); {
		case err != nil:
			return nil, s.unread("", err)
		case open != nil:
			last = new(*open)
		case item.Resolve != nil && item.Resolve.Callback == id:
			resolve = item.Resolve
		case resolve != nil && item.Result != nil && item.Result.Call == last.Call:
			state.Outcome, state.IsError = item.Result.Outcome, item.Result.IsError
		}
		if !mayBeOpen(reader, id) || (resolve != nil && (last == nil || last.Kind != journal.Approval || state.Outcome != "")) {
			break
		}
	}
	if last == nil {
		return nil, nil
	}
	if state.Callback, err = last.Callback(s.id, load); err == nil && resolve != nil {
		state.Resolution, state.ResolvedAt = resolve.Resolution, resolve.At
		state.Answer, err = resolve.LoadAnswer(load)
	}
	if err == nil {
		err = s.addBackground(ctx, f, &state.Callback, state.ResolvedAt)
	}
	if err != nil {
		return nil, s.unread("", err)
	}
	return state, nil
}

// readCallback returns a reader of the chapters that have all that is still to be known of a callback.
func (s *Session) readCallback(ctx context.Context, f *read.Follower, id string) (*read.Reader, error) {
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
	return s.reader(f, max(1, turn), journal.Cursor{}), nil
}

// mayBeOpen reports whether a reader can still find anything about a callback.
func mayBeOpen(r *read.Reader, id string) bool {
	if journal.KindOf(id).Rules().Outlives {
		return r.Item() == nil || r.Item().Close == nil
	}
	return r.View().Outcome == nil
}
