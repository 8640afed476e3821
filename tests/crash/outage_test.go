package crash_test

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// Rules: X3, S15.
func TestAPauseSurvivesACrash(t *testing.T) {
	var up atomic.Bool
	s := newStack(t, func(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
		if !up.Load() {
			return agentstest.Reply{Status: http.StatusServiceUnavailable}
		}
		return rig.Puppet(ctx, req)
	}, quickly)
	w := s.watch(s.begin("hello", nil), sees[*agents.WaitStarted])
	s.killBothAndRestart()
	up.Store(true)
	record, _, events := w.finish()
	require.Equal(t, "echo: hello", rig.As[*agents.Completed](t, record).Text)
	require.Len(t, rig.Only[*agents.WaitStarted](events), 1)
}

// moveArchive takes the archive away, as an unmounted share is. Nothing may have taken its place by the time it is back.
func (s *stack) moveArchive() (back func()) {
	archive := filepath.Join(s.dir, "archive")
	require.NoError(s, os.Rename(archive, archive+".away"))
	return func() {
		require.NoDirExists(s, archive)
		require.NoError(s, os.Rename(archive+".away", archive))
	}
}

// awaitPause does something at the first event that is due, and reads on to the turn's pause.
// A reader that began after that might find the turn's start sealed, in an archive that is gone.
func (s *stack) awaitPause(turn *starter.Turn, isDue func([]agents.Event) bool, do func()) agents.Wait {
	do = sync.OnceFunc(do)
	for event, err := range turn.Events(s.ctx, nil) {
		require.NoError(s, err)
		if started, ok := event.(*agents.WaitStarted); ok {
			return started.Wait
		} else if isDue([]agents.Event{event}) {
			do()
		}
	}
	require.FailNow(s, "the turn ended without a pause")
	return agents.Wait{}
}

// Rules: D1, T10.
func TestAMissingArchiveDiscardsNoPaidReplyAndForgetsNoKey(t *testing.T) {
	reply, moved := strings.Repeat("long ", 20_000), make(chan struct{})
	s := newStack(t, func(context.Context, *agents.ModelRequest) agentstest.Reply {
		return agentstest.Reply{Text: reply, Wait: moved}
	}, quickly)
	session, err := s.client.StartSession(s.ctx, "", nil)
	require.NoError(t, err)
	send := func(session *starter.Session) (*starter.Turn, error) {
		return session.SendMessage(s.ctx, agents.Text("write"), &starter.SendOptions{IdempotencyKey: "k"})
	}
	turn, err := send(session)
	require.NoError(t, err)
	w := s.watch(turn, sees[*agents.TextDelta])
	var back func()
	pause := s.awaitPause(turn, sees[*agents.TextDelta], func() {
		back = s.moveArchive()
		close(moved)
	})
	require.Equal(t, agents.PauseArchive, pause.Key)
	back()
	record, _, _ := w.finish()
	require.Equal(t, reply, rig.As[*agents.Completed](t, record).Text)

	impatient := s.connect(starter.Timeouts{Pending: quickly / 2, Reconnect: quickly / 2}).Session(session.ID())
	_, err = session.Run(s.ctx, agents.Text("next"), nil)
	require.NoError(t, err)
	back = s.moveArchive()
	_, err = send(impatient)
	require.Error(t, err, "without the archive, nobody can know that the key was used")
	back()
	again, err := send(session)
	require.NoError(t, err)
	require.Equal(t, turn.ID(), again.ID())
	require.Len(t, s.model.Requests(), 2)
}

// Rules: A4, D1.
func TestAMissingArchiveSpendsNoApproval(t *testing.T) {
	s := newStack(t, rig.Puppet, quickly)
	s.release()
	// Instructions this long are in the archive, and a tool cannot begin without them.
	turn := s.begin("call pay", &starter.SessionOptions{PermissionMode: agents.PermissionAsk, Instructions: strings.Repeat("long ", 1000)})
	w := s.watch(turn, sees[*agents.CallbackOpened])
	s.worker.Kill() // and its cache with it
	s.startWorker()
	var back func()
	pause := s.awaitPause(turn, sees[*agents.CallbackOpened], func() {
		back = s.moveArchive()
		_, err := turn.Answer(s.ctx, "approval-1-1-1", agents.Allow(), nil)
		require.NoError(t, err)
	})
	require.Equal(t, agents.PauseArchive, pause.Key)
	require.Empty(t, s.ledger())
	back()
	record, _, _ := w.finish()
	require.Equal(t, "saw: done", rig.As[*agents.Completed](t, record).Text)
	require.Len(t, s.ledger(), 1)
}

func TestACallThatMeetsAMissingArchiveSaysHowToGoOn(t *testing.T) {
	s := newStack(t, rig.Puppet, quickly)
	s.release()
	turn := s.begin("call pay", &starter.SessionOptions{PermissionMode: agents.PermissionAsk})
	blocked, err := turn.Result(s.ctx, nil)
	require.NoError(t, err)
	answer := func(session *starter.Session) error {
		_, err := session.Answer(s.ctx, "approval-1-1-1", agents.Allow(), &starter.AnswerOptions{IdempotencyKey: "k"})
		return err
	}
	require.NoError(t, answer(turn.Session()))
	_, err = turn.Result(s.ctx, nil)
	require.NoError(t, err)
	// A session that has ended is wholly sealed.
	require.NoError(t, turn.Session().Cancel(s.ctx, nil))
	closed := s.open(starter.Timeouts{}).Temporal().GetWorkflow(s.ctx, signals.SessionWorkflowID(turn.Session().ID()), "").Get(s.ctx, nil)
	require.ErrorContains(t, closed, "canceled")

	impatient := s.connect(starter.Timeouts{Pending: quickly / 2, Reconnect: quickly / 2}).Session(turn.Session().ID())
	back := s.moveArchive()
	require.ErrorIs(t, answer(impatient), agents.ErrUnconfirmed)
	_, err = impatient.SendMessage(s.ctx, agents.Text(strings.Repeat("long ", 20_000)), nil)
	require.ErrorIs(t, err, agents.ErrUnconfirmed)
	for _, err = range impatient.Events(s.ctx, &starter.EventsOptions{After: blocked.Info().Cursor}) {
		require.ErrorIs(t, err, agents.ErrObservationLost)
	}
	require.Equal(t, blocked.Info().Cursor, rig.As[*agents.ObservationLostError](t, err).Cursor)
	back()
	require.NoError(t, answer(impatient))
	require.Len(t, s.ledger(), 1)
}
