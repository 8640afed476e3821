package machines_test

import (
	"fmt"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/signals"
)

var eventName = rapid.SampledFrom([]string{"paid", "paid", "withdrawn"})

func (w *world) proposeBuiltin(call journal.Call) journal.Call {
	if call.BusinessKey, call.Repeatable, call.RetryFor = "", false, 0; w.chance(4, "a task") {
		call.Spawn = &journal.Spawn{Lanes: 1, Slots: 1, Background: true}
	} else {
		call.Order, call.ReadOnly, call.Repeatable = w.order(), true, true
	}
	return call
}

// order returns what a call of a built-in tool asks of its turn.
func (w *world) order() *journal.Order {
	lasts := new(rapid.SampledFrom([]time.Duration{0, 3 * time.Second, 20 * time.Second}).Draw(w.t, "lasts"))
	task := []string{journal.CallID(1, 1, 1)}
	for _, item := range w.items {
		if item.Detached != nil {
			task = []string{item.Detached.Call}
		}
	}
	return rapid.SampledFrom([]*journal.Order{
		{Wait: &journal.Prompt{Kind: journal.Event}, For: lasts, Names: []string{eventName.Draw(w.t, "awaits")}},
		{Wait: &journal.Prompt{Kind: journal.Event}, For: lasts, Names: []string{"paid", "withdrawn"}},
		{Wait: &journal.Prompt{Kind: journal.Sleep}, For: lasts},
		{Wait: &journal.Prompt{Kind: journal.Asked, Notify: true}},
		{Wait: &journal.Prompt{Kind: journal.Tasks}},
		{Cancel: true, Names: task},
		{Steer: journal.Inline(agents.Text("hurry")), Names: task},
	}).Draw(w.t, "order")
}

func (c *caller) sendEvent() {
	n := len(c.events)
	event := signals.Event{Name: eventName.Draw(c.t, "event"), Payload: fmt.Append(nil, n), Key: fmt.Sprint("key-", n)}
	if n > 0 && c.chance(3, "repeats an event") {
		event = rapid.SampledFrom(c.events).Draw(c.t, "earlier event")
	}
	event.RequestID = fmt.Sprint("event-", n)
	c.events = append(c.events, event)
	c.send(signals.EventSignal, journal.Inline(event).JSON)
}

// checkArrivals wants each event that was accepted given to one call or else kept, and no other.
func (c *caller) checkArrivals() {
	accepted := map[string]int{}
	for _, event := range c.events {
		require.Len(c.t, c.receipts[event.RequestID], 1, "receipts of %s", event.RequestID)
		if verdict := c.receipts[event.RequestID][0].Verdict; verdict != journal.Terminated {
			require.Equal(c.t, journal.Received, verdict)
			accepted[journal.EventKey(event.Key)] = 1
		}
	}
	keys, found := map[string]string{}, map[string]int{}
	for _, item := range c.items {
		if item.Arrival != nil {
			keys[item.Arrival.ID] = item.Arrival.Key
		} else if item.Resolve != nil && item.Resolve.Waking != nil && item.Resolve.Waking.Event != nil {
			found[keys[item.Resolve.Waking.Event.ID]]++
		}
	}
	for _, kept := range c.view().Unclaimed {
		found[keys[kept.ID]]++
	}
	require.Equal(c.t, accepted, found)
}

// checkWakings wants no wait to run out early or beside its event, and no turn to end before its tasks.
func (c *caller) checkWakings() {
	var view journal.View
	for _, item := range c.items {
		if r := item.Resolve; r != nil && r.Waking != nil && r.Waking.EndedBy == agents.EndedByTime {
			wait := view.Wait(r.Callback)
			require.False(c.t, r.At.Before(wait.Until), "a wait ended early")
			require.False(c.t, slices.ContainsFunc(view.Unclaimed, func(a journal.Arrival) bool { return wait.Takes(&a) }), "a wait timed out though its event had come")
		} else if item.End != nil {
			require.Empty(c.t, view.Tasks(), "a turn ended before its tasks")
		}
		view.Apply(&item)
	}
}
