package behaviour_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// leave stores an answer while no worker runs.
func (f *fixture) leave(session *starter.Session, callback agents.Callback, answer agents.Answer) *agents.PendingError {
	f.Helper()
	_, err := f.impatientClient().Session(session.ID()).Answer(f.ctx, callback.ID, answer, nil)
	return errorAs[*agents.PendingError](f, err)
}

func TestAnAnswerThatWaitsForAWorkerIsShown(t *testing.T) {
	f := setUp(t, asking)
	session := f.start()
	turn, blocked := f.block(session, "call pay")
	f.worker.Close()
	require.Nil(t, f.leave(session, blocked.Callbacks[0], allowBy("lead", 0, "")).Ahead)
	require.Equal(t, "lead", f.state(session, blocked.Callbacks[0]).Callback.Background.Queued[0].By)
	require.Equal(t, "lead", f.leave(session, blocked.Callbacks[0], agents.Deny("")).Ahead.By)
	f.startWorker()
	require.Equal(t, "saw: paid", f.end(turn).Info().Text)
	require.Empty(t, f.state(session, blocked.Callbacks[0]).Callback.Background.Queued)
}

// Rules: A13.
func TestADeadlineGoesByWhenTemporalAcceptedAnAnswer(t *testing.T) {
	const allow = `{"callback_id": %q, "decision": "allow"}`
	for name, c := range map[string]struct {
		message               string
		early, extended, paid bool
	}{
		"in time":               {message: "call pay", early: true, paid: true},
		"in time to a subagent": {message: rig.Spawn("helper", "call pay"), early: true, paid: true},
		"late":                  {message: "call pay"},
		"within an extension":   {message: "call pay", extended: true, paid: true},
	} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t, askingToPay, delegating, rollingOver, func(f *fixture) { f.agent.Approvals.Timeout = 8 * time.Second })
			session := f.start()
			turn, blocked := f.block(session, c.message)
			callback := blocked.Callbacks[0]
			f.worker.Close()
			if c.early {
				f.signal(session, signals.AnswerSignal, fmt.Sprintf(allow, callback.ID))
			} else if c.extended {
				f.signal(session, signals.ExtendSignal, fmt.Sprintf(`{"callback_id": %q, "deadline": %q}`, callback.ID, callback.Deadline.Add(time.Hour).Format(time.RFC3339)))
			}
			if time.Now().After(callback.Deadline) {
				t.Skip("This machine was too slow to send anything before the deadline.")
			}
			time.Sleep(time.Until(callback.Deadline) + time.Second)
			if !c.early {
				f.signal(session, signals.AnswerSignal, fmt.Sprintf(allow, callback.ID))
			}
			f.startWorker()
			require.Equal(t, c.paid, strings.HasSuffix(f.end(turn).Info().Text, "saw: paid"))
			require.Equal(t, c.paid, f.paid.Load() == 1)
		})
	}
}
