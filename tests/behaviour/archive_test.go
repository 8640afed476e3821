package behaviour_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	workflowpb "go.temporal.io/api/workflow/v1"
	"gocloud.dev/blob/fileblob"
	"gocloud.dev/blob/memblob"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/host/target"
	"github.com/perdure-run/agents/internal/store/archive"
	"github.com/perdure-run/agents/internal/store/history"
	"github.com/perdure-run/agents/signals"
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
	_, err := archive.Create(f.ctx, wrong)
	require.NoError(t, err)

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
	pause := rig.Only[*agents.WaitStarted](f.readUntil(turn.Events(f.ctx, nil), has[*agents.WaitStarted](1)))[0].Wait
	misplaced.Stop()
	require.Equal(t, agents.PauseArchive, pause.Key)
	require.Contains(t, pause.Title, "wrong archive")
	require.Zero(t, f.paid.Load())

	f.startWorker()
	require.Equal(t, "saw: paid", f.end(turn).Info().Text, "the approval was not spent")
	require.EqualValues(t, 1, f.paid.Load())
}

// Rules: T10.
func TestAKeyRepeatedWhileTheArchiveIsAwayAppliesOnce(t *testing.T) {
	f := setUp(t)
	f.worker.Close()
	dir := filepath.Join(t.TempDir(), "archive")
	_, err := (&target.Target{Folder: dir}).CreateArchive(f.ctx)
	require.NoError(t, err)
	bucket, err := fileblob.OpenBucket(dir, nil)
	require.NoError(t, err)
	hosting, reading := &worker.Options{Archive: bucket, Tuning: f.tuning}, &starter.Options{Archive: bucket, Namespace: f.namespace, Timeouts: starter.Timeouts{Pending: patience}}
	w, err := worker.New(f.ctx, f.conn.Temporal(), hosting, f.agent)
	require.NoError(t, err)
	require.NoError(t, w.Start())
	defer w.Stop()
	c, err := starter.New(f.ctx, f.conn.Temporal(), reading)
	require.NoError(t, err)
	session, err := c.StartSession(f.ctx, f.agent.Name, nil)
	require.NoError(t, err)
	const payment = `{"text": "call pay", "key": "once"}`
	f.signal(session, signals.MessageSignal, payment)
	f.readUntil(session.Events(f.ctx, nil), has[*agents.TurnEnded](1))
	f.complete(session, "next")
	pending := func() []*workflowpb.PendingActivityInfo {
		description, err := f.conn.Temporal().DescribeWorkflowExecution(f.ctx, signals.SessionWorkflowID(session.ID()), "")
		require.NoError(t, err)
		return description.GetPendingActivities()
	}
	f.eventually("only the archive has the key", func() bool { return len(pending()) == 0 })
	f.eventually("the namespace lists a session", func() bool { return history.FirstStart(f.conn.Temporal())(f.ctx) != nil })

	require.NoError(t, os.Rename(dir, dir+".away"))
	f.signal(session, signals.MessageSignal, payment)
	f.eventually("the look-up is retried", func() bool {
		require.EqualValues(t, 1, f.paid.Load())
		return slices.ContainsFunc(pending(), func(a *workflowpb.PendingActivityInfo) bool { return a.GetAttempt() >= 2 })
	})
	_, err = worker.New(f.ctx, f.conn.Temporal(), hosting, f.agent)
	require.ErrorIs(t, err, history.ErrHasSessions)
	_, err = starter.New(f.ctx, f.conn.Temporal(), reading)
	require.ErrorIs(t, err, history.ErrHasSessions)

	require.NoError(t, os.Rename(dir+".away", dir))
	f.complete(session, "last")
	require.Equal(t, []string{"call pay", "next", "last"}, f.told(session))
	require.EqualValues(t, 1, f.paid.Load())
}
