package behaviour_test

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/sdk/converter"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/archive"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/worker"
)

// Rules: D1.
func TestAnOutageOfTheArchiveHoldsAMessageAndGrowsNoHistory(t *testing.T) {
	f := setUp(t)
	f.worker.Close()
	dir := t.TempDir()
	bucket, err := archive.OpenFolder(dir)
	require.NoError(t, err)
	w, err := worker.New(f.ctx, f.conn.Temporal(), &worker.Options{Archive: bucket, Tuning: f.tuning}, f.agent)
	require.NoError(t, err)
	require.NoError(t, w.Start())
	defer w.Stop()
	c, err := starter.New(f.ctx, f.conn.Temporal(), &starter.Options{Archive: bucket, Namespace: f.namespace, Timeouts: starter.Timeouts{Pending: patience}})
	require.NoError(t, err)
	session, err := c.StartSession(f.ctx, f.agent.Name, nil)
	require.NoError(t, err)

	// A link to itself makes every read and write below it fail.
	sessions := filepath.Join(dir, "sessions")
	require.NoError(t, errors.Join(os.Rename(sessions, sessions+".away"), os.Symlink("sessions", sessions)))
	f.signal(session, signals.MessageSignal, `{"text": "hello", "key": "k"}`)
	workflowID := signals.SessionWorkflowID(session.ID())
	attempt := func() int32 {
		description, err := f.conn.Temporal().DescribeWorkflowExecution(f.ctx, workflowID, "")
		require.NoError(t, err)
		for _, pending := range description.GetPendingActivities() {
			return pending.GetAttempt()
		}
		return 0
	}
	f.eventually("the look-up is retried", func() bool { return attempt() >= 2 })
	length, first := len(f.history(workflowID)), attempt()
	f.eventually("it is retried again", func() bool { return attempt() >= first+2 })
	require.Len(t, f.history(workflowID), length)

	require.NoError(t, errors.Join(os.Remove(sessions), os.Rename(sessions+".away", sessions)))
	f.readUntil(session.Events(f.ctx, nil), has[*agents.TurnEnded](1))
	require.Equal(t, []string{"hello"}, f.told(session))
}

// Rules: U3.
func TestASignalThatIsNotJSONYieldsANotice(t *testing.T) {
	f := setUp(t)
	session := f.start()
	payload := converter.NewRawValue(&commonpb.Payload{Metadata: map[string][]byte{converter.MetadataEncoding: []byte("binary/unheard-of")}, Data: []byte{0xff, 0}})
	require.NoError(t, f.conn.Temporal().SignalWorkflow(f.ctx, signals.SessionWorkflowID(session.ID()), "", signals.MessageSignal, payload))
	f.readUntil(session.Events(f.ctx, nil), has[*agents.Notice](1))
	require.Equal(t, "turn-1", f.complete(session, "hello").TurnID)
}

// Rules: S14.
func TestRefusedStartsDoNotKeepABlockedSessionFromItsIdleLimit(t *testing.T) {
	f := setUp(t, asking, func(f *fixture) { f.agent.IdleLimit = 8 * time.Second })
	session := f.start()
	turn, _ := f.block(session, "call pay")
	f.eventually("the session ends", func() bool {
		_, err := session.StartTurn(f.ctx, agents.Text("again?"), key(rand.Text()))
		require.Error(t, err)
		time.Sleep(300 * time.Millisecond)
		return errors.Is(err, agents.ErrSessionTerminated)
	})
	require.Equal(t, agents.CauseIdleLimit, f.result(turn).(*agents.Interrupted).Cause)
}
