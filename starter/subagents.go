package starter

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/signals"
)

// Subagents returns the sessions of the session's direct subagents, newest
// first. They can be read, answered and interrupted, but take no messages.
func (s *Session) Subagents(ctx context.Context) (children []*Session, _ error) {
	err := s.walk(ctx, func(item *journal.Item) bool {
		if item.Spawned != "" {
			children = append(children, s.client.Session(item.Spawned))
		}
		return true
	})
	if err != nil {
		return nil, err
	}
	slices.Reverse(children)
	return children, nil
}

// onlyForRoot refuses what a subagent's parent alone decides.
func (s *Session) onlyForRoot(verb string) error {
	if root := signals.RootOf(s.id); root != s.id {
		return fmt.Errorf("%w: %q is a subagent's session; %s its root, %q", agents.ErrUnsupported, s.id, verb, root)
	}
	return nil
}

// keeper returns the session that settles a callback: the root for a doubt, and
// otherwise the one that its id names, if that is this one or in the tree under it.
func (s *Session) keeper(ctx context.Context, callbackID string) (*Session, error) {
	if rules := journal.KindOf(callbackID).Rules(); !rules.Inbox {
		return nil, nil
	} else if rules.Outlives {
		return s.client.Session(signals.RootOf(s.id)), nil
	}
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
