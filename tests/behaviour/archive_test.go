package behaviour_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"gocloud.dev/blob/memblob"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
	"github.com/perdure-run/agents/worker"
)

// Rules: X4.
func TestTheWrongArchiveIsNamedAndDamagesNothing(t *testing.T) {
	f := setUp(t, asking)
	session := f.start()
	turn, blocked := f.block(session, "call pay")
	wrong := memblob.OpenBucket(nil)

	stranger, err := starter.New(f.ctx, f.conn.Temporal(), &starter.Options{Archive: wrong, Namespace: f.namespace, Timeouts: starter.Timeouts{Pending: patience}})
	require.NoError(t, err)
	_, startErr := stranger.StartSession(f.ctx, f.agent.Name, nil)
	_, sendErr := stranger.Session(session.ID()).SendMessage(f.ctx, agents.Text("hello"), nil)
	for _, err := range []error{startErr, sendErr, firstError(stranger.Session(session.ID()).Events(f.ctx, nil))} {
		require.ErrorContains(t, err, "wrong archive")
	}

	f.worker.Close()
	misplaced, err := worker.New(f.ctx, f.conn.Temporal(), &worker.Options{Archive: wrong, Tuning: f.tuning}, f.agent)
	require.NoError(t, err)
	require.NoError(t, misplaced.Start())
	f.answer(turn, blocked.Callbacks[0], agents.Allow())
	failure := rig.As[*agents.Failed](t, f.result(turn)).Error
	misplaced.Stop()
	require.True(t, failure.Code == agents.CodeTurnFailed && !failure.Retryable, "%+v", failure)
	require.Contains(t, failure.Message, "wrong archive")
	require.Equal(t, []agents.Outcome{"not_run"}, outcomes(f.toolResults(session)))

	f.startWorker()
	require.Equal(t, "echo: still here", f.complete(session, "still here").Text)
	require.Equal(t, []string{"call pay", "still here"}, f.told(session))
	require.Zero(t, f.paid.Load())
}
