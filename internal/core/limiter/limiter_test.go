package limiter

import (
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/perdure-run/agents"
)

func TestNoLimitIsPassedAndEveryoneIsServed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := agents.ModelLimit{RequestsPerMinute: rapid.IntRange(0, 40).Draw(t, "pace"), Concurrent: rapid.IntRange(0, 3).Draw(t, "at once")}
		var s State
		var grants []time.Time
		now, asked, holding := time.Unix(1e9, 0), 0, map[string]time.Time{}
		grant := func() {
			maps.DeleteFunc(holding, func(_ string, since time.Time) bool { return now.Sub(since) >= Lease })
			for _, waiter := range s.Grant(now) {
				grants, holding[waiter.Caller] = append(grants, now), now
			}
			require.True(t, limit.Concurrent == 0 || len(holding) <= limit.Concurrent)
		}
		t.Repeat(map[string]func(*rapid.T){
			"ask": func(t *rapid.T) {
				for range rapid.IntRange(1, 20).Draw(t, "callers") {
					asked++
					s.Take(Request{Waiter: Waiter{Caller: strconv.Itoa(asked), Turn: "turn"}, Party: strconv.Itoa(asked % 3), Limit: limit}, now)
				}
			},
			"leave": func(t *rapid.T) {
				caller := rapid.SampledFrom(append(slices.Sorted(maps.Keys(holding)), "nobody")).Draw(t, "caller")
				delete(holding, caller)
				s.Take(Request{Waiter: Waiter{Caller: caller}, Limit: limit}, now)
			},
			"wait": func(t *rapid.T) {
				now = now.Add(time.Duration(rapid.IntRange(0, 20_000).Draw(t, "ms")) * time.Millisecond)
			},
			"": func(*rapid.T) { grant() },
		})
		for rounds := 0; s.Waiting() > 0; rounds++ {
			require.LessOrEqual(t, rounds, 2*asked)
			if at, _ := s.Wake(); at.After(now) {
				now = at
			}
			grant()
		}
		require.Len(t, grants, asked)
		for i := limit.RequestsPerMinute; limit.RequestsPerMinute > 0 && i < len(grants); i++ {
			require.GreaterOrEqual(t, grants[i].Sub(grants[i-limit.RequestsPerMinute]), time.Minute)
		}
	})
}

func TestAFloodIsTurnedAwayBeforeAnyoneElse(t *testing.T) {
	var s State
	now, limit := time.Unix(1e9, 0), agents.ModelLimit{Concurrent: 2}
	for i := range mostWaiting + 10 {
		s.Take(Request{Waiter: Waiter{Caller: strconv.Itoa(i), Turn: "turn"}, Party: "flood", Limit: limit}, now)
	}
	s.Take(Request{Waiter: Waiter{Caller: "quiet", Turn: "turn"}, Party: "quiet", Limit: limit}, now)
	require.Equal(t, mostWaiting, s.Waiting())
	require.Equal(t, []Waiter{{Caller: "0", Turn: "turn"}, {Caller: "quiet", Turn: "turn"}}, s.Grant(now))
}
