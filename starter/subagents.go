package starter

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/journal"
	"github.com/perdure-run/agents/signals"
)

// Subagents returns the sessions of the session's direct subagents, newest
// first. They can be read, answered and interrupted, but take no messages.
func (s *Session) Subagents(ctx context.Context) (children []*Session, _ error) {
	f, err := s.read(ctx)
	if err != nil {
		return nil, err
	}
	defer f.Release()
	reader := f.Read(1, journal.Cursor{})
	for reader.Silent = true; ; {
		if _, more, err := reader.Next(ctx); err != nil {
			return nil, err
		} else if !more {
			slices.Reverse(children)
			return children, nil
		}
		if id := reader.Item().Spawned; id != "" {
			children = append(children, s.client.Session(id))
		}
	}
}

// onlyForRoot refuses what a subagent's parent alone decides.
func (s *Session) onlyForRoot(verb string) error {
	if root := signals.RootOf(s.id); root != s.id {
		return fmt.Errorf("%w: %q is a subagent's session; %s its root, %q", agents.ErrUnsupported, s.id, verb, root)
	}
	return nil
}

// asker returns the session that a callback's id names: this one, one in the tree under it, or else nil.
func (s *Session) asker(ctx context.Context, callbackID string) (*Session, error) {
	asker := s.client.Session(journal.CallbackSession(s.id, callbackID))
	for id := asker.id; id != s.id; {
		if id == signals.RootOf(id) {
			return nil, nil
		}
		f, session, err := s.client.Session(id).find(ctx)
		if errors.Is(err, agents.ErrSessionNotFound) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		f.Release()
		id = session.Parent()
	}
	return asker, nil
}
