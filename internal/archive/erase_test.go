package archive

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents/internal/journal"
)

// Rules: D9.
func TestAWriteThatFailsBesideAnErasureLeavesNothingBehind(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for name, write := range map[string]func(*Store) error{
		"a body": func(s *Store) error {
			_, err := s.PutBody(cancelled, []byte("late"))
			return err
		},
		"a page": func(s *Store) error {
			_, err := s.Seal(cancelled, []journal.Item{{Position: journal.ChapterStart(1), Fact: journal.Fact{Break: true}}})
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			a := openFolder(t, t.TempDir())
			store := a.Session("s")
			require.ErrorIs(t, write(store), context.Canceled)

			require.NoError(t, store.Bury(t.Context()))
			require.NoError(t, a.write(t.Context(), store.root+"landed", []byte("after the eraser listed")))
			require.ErrorIs(t, write(store), ErrErased)
			left, err := a.list(t.Context(), store.root)
			require.NoError(t, err)
			require.Equal(t, []string{store.root + tombstone}, left)
		})
	}
}
