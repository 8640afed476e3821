package check

import (
	"fmt"

	"github.com/perdure-run/agents"
)

// readers holds every live reading against the stored events.
func (c *checker) readers() {
	for i, seen := range c.Readers {
		c.reading(fmt.Sprint("reader ", i), seen, c.Stored)
	}
	for _, wait := range c.Waits {
		id := wait.Record.Info().TurnID
		c.reading("the wait for "+id, ofTurn(wait.Events, id), ofTurn(c.Stored, id))
	}
}

// reading reports only the first difference, since all that follows it is out of step.
func (c *checker) reading(who string, seen, stored []agents.Event) {
	places := map[agents.Cursor]int{}
	for i, event := range stored {
		places[event.Position()] = i
	}
	next, open := 0, map[string]bool{}
	for _, event := range seen {
		switch e := event.(type) {
		case *agents.EntryAdded:
			open[e.Entry.Info().ID] = true
		case *agents.EntryCompleted:
			delete(open, e.Entry.Info().ID)
		case *agents.TextDelta:
			// Deltas may be missed, but never come outside their entry.
			if open[e.EntryID] {
				continue
			}
			c.report(ReaderDiverged, "%s saw %s outside its entry", who, show(e))
			return
		}
		switch place, ok := places[event.Position()]; {
		case !ok:
			c.report(ReaderDiverged, "%s saw %s", who, show(event))
		case place < next:
			c.report(ReaderRepeat, "%s saw %s", who, show(event))
		case place > next:
			c.report(ReaderGap, "%s went past %s", who, show(stored[next]))
		case show(event) != show(stored[next]):
			c.report(ReaderDiverged, "%s saw %s for %s", who, show(event), show(stored[next]))
		default:
			next++
			continue
		}
		return
	}
	if next < len(stored) {
		c.report(ReaderGap, "%s stopped before %s", who, show(stored[next]))
	}
}

func ofTurn(events []agents.Event, turnID string) []agents.Event {
	var kept []agents.Event
	for _, event := range events {
		if event.Info().TurnID == turnID {
			kept = append(kept, event)
		}
	}
	return kept
}
