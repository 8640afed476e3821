package starter

import (
	"context"
	"iter"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
)

// Attempts yields each request that a model began to answer, with its usage: the
// session's own in order, and then its subagents'. It needs no worker. An error is yielded last.
func (s *Session) Attempts(ctx context.Context) iter.Seq2[*agents.Attempt, error] {
	return func(yield func(*agents.Attempt, error) bool) {
		for sessions, wanted := []*Session{s}, true; len(sessions) > 0 && wanted; sessions = sessions[1:] {
			reading := sessions[0]
			if err := reading.walk(ctx, func(item *journal.Item) bool {
				if attempt, ok := item.Attempt(reading.id); ok {
					wanted = yield(&attempt, nil)
				} else if item.Spawned != "" {
					sessions = append(sessions, s.client.Session(item.Spawned))
				}
				return wanted
			}); err != nil {
				yield(nil, err)
				return
			}
		}
	}
}
