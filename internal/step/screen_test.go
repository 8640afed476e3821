package step

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gocloud.dev/blob/memblob"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/store/archive"
)

// A step that is interrupted while it stores a rewrite still has its facts journalled.
//
// Rules: K2, T18.
func TestAMessageWhoseRewriteWasNotStoredIsScreenedAgain(t *testing.T) {
	bucket := memblob.OpenBucket(nil)
	stored, err := archive.OpenOrCreate(t.Context(), bucket, nil, func(context.Context) error { return nil })
	require.NoError(t, err)
	require.NoError(t, bucket.Close())
	bounds, err := limits.Resolve(agents.Limits{})
	require.NoError(t, err)

	redact := agents.Hook{Name: "redact", PreAgentTurn: func(_ context.Context, m *agents.HookedMessage) (*agents.Verdict, error) {
		m.Content = agents.Text(strings.Repeat("*", 2*limits.InlineBytes)).Content
		return nil, nil
	}}
	m := &member{host: &Host{Services: Services{Limits: bounds}}, store: stored.Session("s"), agent: agents.Agent{Guardrails: []agents.Hook{redact}}}
	s := &modelStep{member: m, hooks: &hooks{member: m}, transcript: &journal.Transcript{}}
	s.transcript.Fresh = []journal.Unanswered{{Message: agents.Text("My PIN is 4711."), At: journal.ChapterStart(1), Unscreened: true}}

	_, err = s.screen(t.Context())
	require.Error(t, err)
	for _, fact := range s.facts {
		require.NoError(t, s.transcript.Add(&journal.Item{Fact: fact}, nil))
	}
	assert.True(t, s.transcript.Fresh[0].Unscreened)
}
