package behaviour_test

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"gocloud.dev/blob"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// objects returns the names under a session's prefix in the archive.
func (f *fixture) objects(sessionID string) (names []string) {
	prefix := prefixOf(sessionID)
	for all := f.bucket().List(&blob.ListOptions{Prefix: prefix}); ; {
		object, err := all.Next(f.ctx)
		if errors.Is(err, io.EOF) {
			return names
		}
		require.NoError(f, err)
		names = append(names, strings.TrimPrefix(object.Key, prefix))
	}
}

func prefixOf(sessionID string) string {
	return "sessions/" + journal.Hash([]byte(sessionID))[:32] + "/"
}

func (f *fixture) requireGone(workflowIDs ...string) {
	for _, id := range workflowIDs {
		_, err := f.conn.Temporal().DescribeWorkflowExecution(f.ctx, id, "")
		require.ErrorContains(f, err, "not found", id)
	}
}

// Rules: D9, D10.
func TestErasingRemovesASessionAndLeavesItsForkWhole(t *testing.T) {
	f := setUp(t, rollingOver, inProcess)
	// The id holds what a list's query might trip over.
	id := `it's "odd" \ %_ ` + rand.Text()
	session, err := f.client.StartSession(f.ctx, f.agent.Name, &starter.SessionOptions{ID: id})
	require.NoError(t, err)
	large := strings.Repeat("x", 20_000)
	for _, text := range []string{large, "call pay", "three"} {
		f.complete(session, text)
	}
	fork, err := session.Fork(f.ctx, "", nil)
	require.NoError(t, err)
	_, toolContext := f.beginSlow(session)

	// A first attempt is cut short once it has begun, as by a crash.
	cut, crash := context.WithCancel(f.ctx)
	go func() {
		defer crash()
		<-toolContext.Done()
	}()
	if err := session.Erase(cut); err != nil {
		require.ErrorIs(t, err, agents.ErrUnconfirmed)
		require.ErrorContains(t, err, "only partly erased")
	}
	for range 2 {
		require.NoError(t, f.newClient().Session(id).Erase(f.ctx))
	}

	require.Equal(t, []string{"erased"}, f.objects(id))
	f.requireGone(signals.SessionWorkflowID(id), signals.TurnWorkflowID(id, 1, 1), signals.TurnWorkflowID(id, 4, 1))
	require.ErrorIs(t, firstError(f.newClient().Session(id).Events(f.ctx, nil)), agents.ErrSessionNotFound)
	require.ErrorIs(t, firstError(session.Events(f.ctx, nil)), agents.ErrSessionNotFound)
	_, err = f.client.StartSession(f.ctx, f.agent.Name, &starter.SessionOptions{ID: id})
	require.ErrorIs(t, err, agents.ErrSessionExists)
	require.ErrorIs(t, f.client.Session(rand.Text()).Erase(f.ctx), agents.ErrSessionNotFound)

	f.worker.Close()
	f.startWorker()
	f.complete(fork, "still here")
	require.Equal(t, []string{large, "call pay", "three", "still here"}, f.told(f.newClient().Session(fork.ID())))
}

// Rules: D9, G8.
func TestErasingFindsTheSubagentsOfAnIdThatListsCannotMatch(t *testing.T) {
	f := setUp(t, delegating)
	for _, id := range []string{`"` + rand.Text(), rand.Text() + `\`} {
		session, err := f.client.StartSession(f.ctx, f.agent.Name, &starter.SessionOptions{ID: id})
		require.NoError(t, err)
		f.complete(session, rig.Spawn("helper", "hello"))
		child := signals.SessionWorkflowID(f.subagents(session, 1)[0].ID())
		require.NoError(t, session.Erase(f.ctx))
		f.requireGone(child)
	}
}

// Rules: D9.
func TestAToolThatOutlivesAnErasureLeavesNothing(t *testing.T) {
	entered, release := make(chan none), make(chan none)
	f := setUp(t, with(agents.NewTool("stubborn", "", func(ctx context.Context, _ none) (string, error) {
		close(entered)
		<-ctx.Done()
		close(release)
		return strings.Repeat("private ", 5000), nil
	}, nil)))
	session, err := f.client.StartSession(f.ctx, f.agent.Name, nil)
	require.NoError(t, err)
	f.begin(session, "call stubborn")
	receive(f, entered)
	require.NoError(t, session.Erase(f.ctx))
	receive(f, release)
	f.worker.Close() // it waits for the result to be written, and taken away
	require.Equal(t, []string{"erased"}, f.objects(session.ID()))
}
