package machines_test

import (
	"fmt"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/turn"
)

// An acceptance is a request about a callback, as Temporal's history has it.
type acceptance struct {
	turn.Delivery
	at time.Time
}

func (w *world) nextKey() string { return fmt.Sprint("act-", len(w.accepted)) }

func (w *world) accept(name string, payload []byte) {
	if act, err := turn.VerbOf(format.Current, name).Parse(format.Current, payload); err == nil {
		w.accepted = append(w.accepted, acceptance{act, w.now})
	}
	w.send(name, payload)
}

// untaken returns the requests about a callback that were accepted before its deadline, and have no effect among some items.
func (w *world) untaken(callback string, deadline time.Time, items []journal.Item) []acceptance {
	return slices.DeleteFunc(slices.Clone(w.accepted), func(a acceptance) bool {
		own := a.Act()
		return own.Callback != callback || !a.at.Before(deadline) || slices.ContainsFunc(items, func(item journal.Item) bool {
			return (item.Refusal != nil && item.Refusal.Key == own.Key && item.Refusal.Fault != journal.NotOpen) || (item.Update != nil && item.Update.Key == own.Key)
		})
	})
}

func (w *world) findPunctual(s *segment, overdue turn.Overdue) {
	// The history is read at one moment, and its answer arrives at another.
	w.later(func() {
		punctual := turn.Punctual{}
		for _, a := range w.untaken(overdue.Callback, overdue.Deadline, w.items) {
			punctual[a.Digest()] = a.at
		}
		w.toSegment(s, func() { s.machine.Looked(overdue.Callback, viaJSON(w, punctual)) })
	})
}

// checkDeadlines wants every request that was accepted in time looked at, and no other.
func (c *caller) checkDeadlines() {
	var view journal.View
	for i, item := range c.items {
		var act *journal.Act
		if item.Update != nil {
			act = &item.Update.Act
		} else if item.Resolve != nil {
			act = &item.Resolve.Act
		}
		if act != nil && view.Wait(act.Callback) != nil && !view.Wait(act.Callback).Kind.Rules().Wakes && !view.Wait(act.Callback).Until.IsZero() {
			deadline := view.Wait(act.Callback).Until
			if item.Resolve != nil && item.Resolve.Resolution == agents.ResolutionExpired {
				require.Empty(c.t, c.untaken(act.Callback, deadline, c.items[:i]), "a request that came in time was passed over")
			}
			require.False(c.t, slices.ContainsFunc(c.accepted, func(a acceptance) bool { return a.Act().Key == act.Key && !a.at.Before(deadline) }), "a late request counted")
		}
		view.Apply(&item)
	}
}
