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
	f, err := s.sync(ctx)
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

// isAbove reports whether another session is in the tree under this one.
func (s *Session) isAbove(ctx context.Context, id string) (bool, error) {
	for id != s.id && id != signals.RootOf(id) {
		f, session, err := s.client.Session(id).find(ctx)
		if errors.Is(err, agents.ErrSessionNotFound) {
			return false, nil
		} else if err != nil {
			return false, err
		}
		f.Release()
		id = session.Parent()
	}
	return id == s.id, nil
}
