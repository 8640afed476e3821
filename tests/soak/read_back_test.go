package soak_test

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/soak/check"
)

// readBack adds the subagents, the stored events and the ledger to the observations. The
// workers are gone by then, so the ledger is final.
func (r *run) readBack(ctx context.Context, sessions []*check.Session) error {
	for _, session := range sessions {
		if err := r.adopt(ctx, session, session); err != nil {
			return err
		}
	}
	if err := each(r.cluster.workers, (*service).kill); err != nil {
		return err
	}
	effects, err := r.cluster.ledger.bySession()
	if err != nil {
		return err
	}
	rt, err := dial(ctx)
	if err != nil {
		return err
	}
	defer rt.Close()
	for _, session := range sessions {
		if session.Kept, err = rt.Client().Session(session.ID).KeptEvents(ctx); err != nil {
			return err
		}
		for _, member := range session.Tree() {
			member.Ledger = effects[member.ID]
			delete(effects, member.ID)
			if member.Stored, err = r.readStored(ctx, rt.Client().Session(member.ID), true); err != nil {
				return fmt.Errorf("reading %s back: %w", member.ID, err)
			}
		}
	}
	if len(effects) > 0 {
		return fmt.Errorf("tools were entered for sessions that nobody started: %v", effects)
	}
	return nil
}

func (r *run) readStored(ctx context.Context, session *starter.Session, storedOnly bool) (events []agents.Event, err error) {
	err = r.insist(ctx, func() error {
		events = nil
		for event, err := range session.Events(ctx, &starter.EventsOptions{StoredOnly: storedOnly}) {
			if err != nil {
				return err
			}
			events = append(events, event)
		}
		return nil
	})
	return events, err
}

// adopt waits for the end of the subagents under a session, and gives each the answers that were for it.
func (r *run) adopt(ctx context.Context, parent, root *check.Session) error {
	children, err := r.client.Session(parent.ID).Subagents(ctx)
	for _, session := range children {
		child := &check.Session{ID: session.ID()}
		parent.Children = append(parent.Children, child)
		root.Answers = slices.DeleteFunc(root.Answers, func(answer check.Answer) bool {
			// A doubt is its root's, whoever made the call.
			own := answer.Given.Happened == nil && strings.HasSuffix(answer.CallbackID, strings.TrimPrefix(child.ID, root.ID))
			if own {
				child.Answers = append(child.Answers, answer)
			}
			return own
		})
		if _, err := r.readStored(ctx, session, false); err != nil {
			return fmt.Errorf("waiting for the end of %s: %w", child.ID, err)
		}
		if err := r.adopt(ctx, child, root); err != nil {
			return err
		}
	}
	return err
}
