package behaviour_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/sdk/converter"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/internal/store/archive"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
	"github.com/perdure-run/agents/worker"
)

// startOnOwnArchive returns a session, and functions that begin and end an outage of its archive.
func (f *fixture) startOnOwnArchive() (_ *starter.Session, down, up func() error) {
	f.worker.Close()
	dir := f.TempDir()
	bucket, err := archive.OpenFolder(dir)
	require.NoError(f, err)
	_, err = archive.Create(f.ctx, bucket)
	require.NoError(f, err)
	w, err := worker.New(f.ctx, f.conn.Temporal(), &worker.Options{Archive: bucket, Tuning: f.tuning}, f.agent)
	require.NoError(f, err)
	require.NoError(f, w.Start())
	f.Cleanup(w.Stop)
	c, err := starter.New(f.ctx, f.conn.Temporal(), &starter.Options{Archive: bucket, Namespace: f.namespace, Timeouts: starter.Timeouts{Pending: patience}})
	require.NoError(f, err)
	session, err := c.StartSession(f.ctx, f.agent.Name, nil)
	require.NoError(f, err)

	// A link to itself makes every read and write below it fail.
	sessions := filepath.Join(dir, "sessions")
	down = func() error {
		return errors.Join(os.Rename(sessions, sessions+".away"), os.Symlink("sessions", sessions))
	}
	up = func() error { return errors.Join(os.Remove(sessions), os.Rename(sessions+".away", sessions)) }
	return session, down, up
}

// Rules: D1.
func TestAnOutageOfTheArchiveHoldsAMessageAndGrowsNoHistory(t *testing.T) {
	f := setUp(t)
	session, down, up := f.startOnOwnArchive()
	require.NoError(t, down())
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

	require.NoError(t, up())
	f.readUntil(session.Events(f.ctx, nil), has[*agents.TurnEnded](1))
	require.Equal(t, []string{"hello"}, f.told(session))
}

func TestAReplyEntersAHistoryOnlyWhileTheArchiveIsDown(t *testing.T) {
	replies := make(chan string)
	f := setUp(t, scripted(func(ctx context.Context, _ *agents.ModelRequest) agentstest.Reply {
		select {
		case text := <-replies:
			return agentstest.Say(text)
		case <-ctx.Done():
			return agentstest.Reply{}
		}
	}))
	session, down, up := f.startOnOwnArchive()
	inHistory := func(text string) bool {
		return strings.Contains(fmt.Sprint(f.history(signals.SessionWorkflowID(session.ID()))), text)
	}
	during, after := strings.Repeat("d", 2000), strings.Repeat("a", 2000)

	turn := f.begin(session, "first")
	f.eventually("the model is asked", func() bool { return len(f.server.Requests()) > 0 })
	require.NoError(t, down())
	replies <- during
	require.Equal(t, during, rig.As[*agents.Completed](t, f.result(turn)).Text)
	require.True(t, inHistory(during))

	require.NoError(t, up())
	turn = f.begin(session, "second")
	replies <- after
	require.Equal(t, after, rig.As[*agents.Completed](t, f.result(turn)).Text)
	require.False(t, inHistory(after))
	require.Contains(t, f.lastRequest(), "assistant: "+during)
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
		return errors.Is(err, agents.ErrSessionTerminated)
	})
	require.Equal(t, agents.CauseIdleLimit, f.result(turn).(*agents.Interrupted).Cause)
}
