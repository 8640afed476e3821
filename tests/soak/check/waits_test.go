package check_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/tests/soak/check"
)

var noon = time.Date(2030, time.January, 31, 12, 0, 0, 0, time.UTC)

func whole(entry agents.Entry) agents.Event { return &agents.EntryCompleted{Entry: entry} }

// timely returns the faults of these kinds, so that observations need not be sound in every other way.
func timely(faults []check.Fault) (kinds []check.Kind) {
	for _, fault := range faults {
		if slices.Contains([]check.Kind{check.Lost, check.Doubled, check.Early}, fault.Kind) {
			kinds = append(kinds, fault.Kind)
		}
	}
	return kinds
}

func TestWaitsEventsAndTasksAreNeverLostDoubledOrEarly(t *testing.T) {
	const end, event, told = 1, 2, 5
	waited := func() *check.Session {
		result := &agents.ToolResultEntry{Name: "agents.wait_for_event"}
		result.Content = agents.Text(`{"untrusted_payload":"a"}`).Content
		return &check.Session{News: []string{`"a"`}, Children: []*check.Session{{}}, Stored: []agents.Event{
			&agents.WaitStarted{Wait: agents.Wait{ID: "w", Kind: agents.WaitSleep, Until: noon}},
			&agents.WaitEnded{WaitID: "w", EndedBy: agents.EndedByTime, At: noon},
			whole(result),
			whole(&agents.ToolCallEntry{ToolCallID: "c", Name: agents.SpawnTool, Arguments: []byte(`{"background":true}`)}),
			whole(&agents.ToolResultEntry{ToolCallID: "c"}),
			whole(&agents.ContextMessage{Kind: agents.ContextTask, Text: "The task c has ended."}),
		}}
	}
	require.Empty(t, timely(check.Faults(waited())))
	planted := func(want check.Kind, plant func(*check.Session)) {
		s := waited()
		plant(s)
		require.Equal(t, []check.Kind{want}, timely(check.Faults(s)))
	}
	for _, i := range []int{end, event, told} {
		planted(check.Lost, func(s *check.Session) { s.Stored = slices.Delete(s.Stored, i, i+1) })
		planted(check.Doubled, func(s *check.Session) { s.Stored = append(s.Stored, s.Stored[i]) })
	}
	planted(check.Doubled, func(s *check.Session) { s.Kept = []agents.OutsideEvent{{Payload: []byte(`"a"`)}} })
	planted(check.Early, func(s *check.Session) { s.Stored[end].(*agents.WaitEnded).At = noon.Add(-time.Millisecond) })
	planted(check.Early, func(s *check.Session) { check.Entries[*agents.ContextMessage](s.Stored)[0].TurnID = "turn-2" })
}

func TestAFiringIsNeverLostDoubledOrEarly(t *testing.T) {
	const id = "tick-2030-01-31T12:00:00Z"
	faults := func(sent ...time.Time) []check.Kind {
		clock := check.Clock{Firings: []check.Firing{{WorkflowID: id, Closed: noon}}, Paused: noon.Add(time.Hour)}
		for _, at := range sent {
			message := &agents.MessageEntry{Role: agents.RoleUser, By: id}
			message.At = at
			clock.Stored = append(clock.Stored, whole(message))
		}
		return timely(clock.Faults())
	}
	require.Empty(t, faults(noon))
	require.Equal(t, []check.Kind{check.Lost}, faults())
	require.Equal(t, []check.Kind{check.Doubled}, faults(noon, noon))
	require.Equal(t, []check.Kind{check.Early}, faults(noon.Add(-time.Second)))
}
