package archive

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"gocloud.dev/blob/memblob"

	"github.com/perdure-run/agents/internal/core/journal"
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
			_, err := s.Seal(cancelled, &journal.Scope{ID: "s"}, []journal.Item{{Position: journal.ChapterStart(1), Fact: journal.Fact{Break: true}}})
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			a := openFolder(t, dir)
			store := a.Session("s")
			require.ErrorIs(t, write(store), context.Canceled)

			require.NoError(t, store.Bury(t.Context()))
			require.NoError(t, os.WriteFile(filepath.Join(dir, store.root, "landed"), []byte("after the eraser listed"), 0o600))
			require.ErrorIs(t, write(store), ErrErased)
			left, err := a.list(t.Context(), store.root)
			require.NoError(t, err)
			require.Equal(t, []string{store.root + tombstone}, left)
		})
	}
}

// tardy is a store whose writes time out, and land all the same.
type tardy struct {
	objects
	landsAfter time.Duration
}

func (u tardy) write(ctx context.Context, name string, data []byte) error {
	time.AfterFunc(u.landsAfter, func() { _ = u.objects.write(ctx, name, data) })
	return context.DeadlineExceeded
}

type undeleting struct{ objects }

func (undeleting) remove(context.Context, string) error { return nil }

// Rules: D9.
func TestAWriteThatTimedOutAndLandsAfterAnErasureIsTakenAway(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, bucket := t.Context(), memblob.OpenBucket(nil)
		writer, eraser := open(t, bucket), open(t, bucket).Session("s")
		writer.objects = tardy{writer.objects, 5 * time.Minute}
		left := func() []string {
			names, err := writer.list(ctx, eraser.root)
			require.NoError(t, err)
			return names
		}
		require.ErrorIs(t, second(writer.Session("s").PutBody(ctx, []byte("late"))), ErrUnavailable)
		require.NoError(t, eraser.Bury(ctx))
		require.NoError(t, eraser.Clear(ctx))
		time.Sleep(5*time.Minute + time.Second)
		require.Len(t, left(), 2, "it has landed")
		time.Sleep(3 * watchLasts)
		require.Equal(t, []string{eraser.root + tombstone}, left())
		_, watched := writer.watches.Load(eraser.root)
		require.False(t, watched)
	})
}

// Rules: D9.
func TestInAFolderNoWriteOutlivesAnErasureEvenIfItsWriterNeverLooks(t *testing.T) {
	ctx, a := t.Context(), openFolder(t, t.TempDir())
	for _, id := range []string{"a", "b", "c", "d", "e"} {
		store := a.Session(id)
		var writers sync.WaitGroup
		for _, name := range []string{"1", "2", "3", "sub/4"} {
			writers.Go(func() {
				for err := error(nil); err == nil; {
					err = a.write(ctx, store.root+name, []byte("late"))
				}
			})
		}
		require.NoError(t, store.Bury(ctx))
		require.NoError(t, store.Clear(ctx))
		writers.Wait()
		left, err := a.list(ctx, store.root)
		require.NoError(t, err)
		require.Equal(t, []string{store.root + tombstone}, left)
	}
}

// Rules: D9.
func TestAnErasureThatCouldNotDeleteFails(t *testing.T) {
	a := openFolder(t, t.TempDir())
	a.objects = undeleting{a.objects}
	require.NoError(t, second(a.Session("s").PutBody(t.Context(), []byte("private"))))
	require.ErrorContains(t, a.Session("s").Clear(t.Context()), "still there")
}
