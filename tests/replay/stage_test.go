package replay_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/client"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// A stage is what a scenario plays on. Each step checks that it did what its name says.
type stage struct {
	*testing.T
	*cast
	ctx      context.Context
	temporal client.Client
	client   *starter.Client
	session  *starter.Session
	// firings are recorded beside the session.
	firings []*historypb.History
}

// run starts a turn, and wants a record of one kind.
func run[R agents.Record](s *stage, text string) R {
	record, err := s.begin(text).Result(s.ctx, nil)
	require.NoError(s, err)
	return rig.As[R](s, record)
}

// ends waits past any open callbacks.
func ends[R agents.Record](s *stage, turn *starter.Turn) R {
	return rig.As[R](s, rig.Only[*agents.TurnEnded](rig.Collect(s, turn.Events(s.ctx, nil)))[0].State)
}

func (s *stage) begin(text string) *starter.Turn {
	turn, err := s.session.StartTurn(s.ctx, agents.Text(text), nil)
	require.NoError(s, err)
	return turn
}

func (s *stage) refused(text string) {
	_, err := s.session.StartTurn(s.ctx, agents.Text(text), nil)
	require.ErrorAs(s, err, new(*starter.BusyError))
}

// answer answers the callbacks in order, and waits for the turn to complete.
func (s *stage) answer(blocked *agents.Blocked, answers ...agents.Answer) *agents.Completed {
	require.Len(s, blocked.Callbacks, len(answers))
	for i, answer := range answers {
		result, err := s.session.Answer(s.ctx, blocked.Callbacks[i].ID, answer, nil)
		require.NoError(s, err)
		require.Equal(s, starter.Answered, result.Status)
	}
	return ends[*agents.Completed](s, s.session.Turn(blocked.TurnID))
}

// speaking returns a turn whose reply has stopped half way.
func (s *stage) speaking() *starter.Turn {
	turn := s.begin("hang")
	for event, err := range turn.Events(s.ctx, nil) {
		require.NoError(s, err)
		if _, ok := event.(*agents.TextDelta); ok {
			return turn
		}
	}
	require.FailNow(s, "the turn ended without a word")
	return nil
}

// working returns a turn that is inside the tool slow.
func (s *stage) working() *starter.Turn {
	turn := s.begin("call slow")
	select {
	case <-s.inSlow:
	case <-s.ctx.Done():
		require.FailNow(s, "the tool was never entered")
	}
	return turn
}

func (s *stage) cancel() { require.NoError(s, s.session.Cancel(s.ctx, nil)) }

func (s *stage) stored(after agents.Position) []agents.Event {
	return rig.Collect(s, s.session.Events(s.ctx, &starter.EventsOptions{After: after, StoredOnly: true}))
}
