package rig

import (
	"iter"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
)

// Collect returns all that an iterator yields, which must be no error.
func Collect[T any](t testing.TB, values iter.Seq2[T, error]) []T {
	t.Helper()
	var all []T
	for value, err := range values {
		require.NoError(t, err)
		all = append(all, value)
	}
	return all
}

// As returns a value of an interface as the variant that it must be.
func As[T, I any](t testing.TB, value I) T {
	t.Helper()
	variant, ok := any(value).(T)
	require.True(t, ok, "want a %T, got a %T: %+v", variant, value, value)
	return variant
}

// Only returns the values of one variant.
func Only[T, I any](values []I) []T {
	var variants []T
	for _, value := range values {
		if variant, ok := any(value).(T); ok {
			variants = append(variants, variant)
		}
	}
	return variants
}

// Durable returns the events that are not deltas.
func Durable(events []agents.Event) []agents.Event {
	var durable []agents.Event
	for _, event := range events {
		if _, live := event.(*agents.TextDelta); !live {
			durable = append(durable, event)
		}
	}
	return durable
}

// Shown returns the text that a view shows after these events' deltas.
func Shown(events []agents.Event) string {
	var text, entryID string
	for _, delta := range Only[*agents.TextDelta](events) {
		if delta.Reset || delta.EntryID != entryID {
			text, entryID = "", delta.EntryID
		}
		text += delta.Text
	}
	return text
}

// Said returns the text of the model's finished messages, a line each.
func Said(events []agents.Event) (text string) {
	for _, completed := range Only[*agents.EntryCompleted](events) {
		if message, ok := completed.Entry.(*agents.MessageEntry); ok && message.Role == agents.RoleAssistant {
			text += message.Text + "\n"
		}
	}
	return text
}
