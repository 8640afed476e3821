package read

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
)

// fill sets every byte and text that a value can reach, and makes the slices that are missing.
func fill(t *testing.T, v reflect.Value, with byte) {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		fill(t, v.Elem(), with)
	case reflect.Struct:
		for field, value := range v.Fields() {
			// A session's end is not copied at all.
			if field.IsExported() && field.Name != "Termination" {
				fill(t, value, with)
			}
		}
	case reflect.Slice:
		if v.IsNil() {
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		}
		for _, element := range v.Seq2() {
			fill(t, element, with)
		}
	case reflect.String:
		v.SetString(string(with))
	case reflect.Uint8:
		v.SetUint(uint64(with))
	case reflect.Bool:
	default:
		t.Fatalf("a field of kind %v is new: see that it is copied, and fill it here", v.Kind())
	}
}

func TestAReaderThatChangesItsEventsChangesNoOthers(t *testing.T) {
	filled := func() []agents.Event {
		events := []agents.Event{&agents.TurnStarted{}, &agents.SessionUpdated{}}
		for _, entry := range []agents.Entry{&agents.MessageEntry{}, &agents.ReasoningEntry{}, &agents.ToolCallEntry{}, &agents.ToolResultEntry{}} {
			events = append(events, &agents.EntryAdded{Entry: entry}, &agents.EntryCompleted{Entry: entry})
		}
		fill(t, reflect.ValueOf(events), 'a')
		return events
	}
	kept := filled()
	copies, ok := copyEvents(kept)
	require.True(t, ok)
	assert.Equal(t, kept, copies)
	fill(t, reflect.ValueOf(copies), 'b')
	assert.Equal(t, filled(), kept)

	_, ok = copyEvents([]agents.Event{&agents.TurnStarted{}, &agents.SessionUpdated{Termination: &agents.Termination{}}})
	assert.False(t, ok)
}
