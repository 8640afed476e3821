package replay_test

import (
	"context"
	"log/slog"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/connect"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/order"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// Rules: D7, D6, S15, A4, C2, C4.
func TestASavedDataFolderGoesOn(t *testing.T) {
	forEachVersion(t, func(t *testing.T, f fixture) {
		dir, seen := t.TempDir(), f.seen(t)
		require.NoError(t, os.CopyFS(dir, f.unzip(t, dataFile)))
		server, err := rig.Dev(dir, "--no-worker")
		require.NoError(t, err)
		defer server.Kill()

		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		s := &stage{T: t, cast: newCast(leftBlocked), ctx: ctx}
		rt, err := connect.Open(ctx, &connect.Options{DataDir: dir, Logger: slog.New(slog.DiscardHandler), Client: starter.Timeouts{Pending: patience}}, s.agent)
		require.NoError(t, err)
		defer rt.Close()
		s.temporal = rt.Temporal()

		for id, want := range seen {
			s.session = rt.Client().Session(id)
			require.Equal(t, want, sightings(s.stored(nil)), id)
		}
		s.session = rt.Client().Session(leftBlocked)
		s.approveAndGoOn(seen[leftBlocked])

		s.session, err = rt.Client().StartSession(ctx, leftBlocked, nil)
		require.NoError(t, err)
		current := fixtureOf(versionOf(t, s.history(&commonpb.WorkflowExecution{WorkflowId: signals.SessionWorkflowID(s.session.ID())})))
		require.ElementsMatch(t, slices.Collect(maps.Keys(scenarios)), slices.Collect(maps.Keys(current.seen(t))), "run `make fixtures`")
	})
}

func (s *stage) approveAndGoOn(seen []sighting) {
	record, err := s.session.Turn("turn-2").Get(s.ctx)
	require.NoError(s, err)
	blocked := rig.As[*agents.Blocked](s, record)
	require.JSONEq(s, `{"amount":5}`, string(blocked.Callbacks[0].Input))
	require.Equal(s, "saw: paid", s.answer(blocked, agents.Allow()).Text)
	require.Equal(s, "echo: next", run[*agents.Completed](s, "next").Text)
	require.EqualValues(s, 1, s.paid.Load())

	all := s.stored(nil)
	require.NoError(s, order.Check(all))
	require.Equal(s, seen, sightings(all[:len(seen)]))
	for i, saved := range seen {
		require.Equal(s, all[i+1:], s.stored(saved.Cursor), "after %v", saved)
	}
}
