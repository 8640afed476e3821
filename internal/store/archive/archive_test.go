package archive

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"gocloud.dev/blob"

	"github.com/perdure-run/agents/internal/core/journal"
)

func openFolder(t *testing.T, dir string) *Archive {
	bucket, err := OpenFolder(dir)
	require.NoError(t, err)
	t.Cleanup(func() { _ = bucket.Close() })
	return open(t, bucket)
}

func open(t *testing.T, bucket *blob.Bucket) *Archive {
	a, err := OpenOrCreate(t.Context(), bucket, nil, func(context.Context) error { return nil })
	require.NoError(t, err)
	return a
}

func TestAnArchiveKeepsItsIdentityAndItsFirstWrites(t *testing.T) {
	dir := t.TempDir()
	first, again := openFolder(t, dir), openFolder(t, dir)
	require.NoError(t, again.Expect(first.ID()))
	require.ErrorContains(t, openFolder(t, t.TempDir()).Expect(first.ID()), "wrong archive")

	require.NoError(t, first.Session("s").PutStart(t.Context(), &journal.Session{Title: "first"}))
	require.NoError(t, again.Session("s").PutStart(t.Context(), &journal.Session{Title: "second"}))
	start, err := again.Session("s").Start(t.Context())
	require.NoError(t, err)
	require.Equal(t, "first", start.Title)
}

func TestADamagedBodyIsReported(t *testing.T) {
	dir := t.TempDir()
	store := openFolder(t, dir).Session("s")
	hash, err := store.PutBody(t.Context(), []byte(`"pay 10"`))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, store.prefix, "body-"+hash), []byte(`"pay 99"`), 0o600))
	_, err = openFolder(t, dir).Session("s").Loader(t.Context())(hash)
	require.ErrorContains(t, err, "damaged")
	require.NotErrorIs(t, err, ErrUnavailable)
}

func TestLastChapterFindsTheEndOfAnyJournal(t *testing.T) {
	store := openFolder(t, t.TempDir()).Session("s")
	tail := journal.Tail{Start: journal.ChapterStart(1)}
	check := func(fact journal.Fact, wantTurn, wantItems int) {
		tail.Append(journal.Item{Fact: fact})
		sealed, err := store.Seal(t.Context(), &journal.Scope{ID: "s"}, tail.Whole())
		require.NoError(t, err)
		tail.Merge(sealed, nil)
		turn, items, err := store.LastChapter(t.Context())
		require.NoError(t, err)
		require.Equal(t, []int{wantTurn, wantItems}, []int{turn, len(items)})
	}
	for turn := 1; turn < 10; turn++ {
		check(journal.Fact{Waiting: true}, turn, 0)
		check(journal.Fact{Break: true}, turn, 2)
		check(journal.Fact{Break: true}, turn, 3)
		check(journal.Fact{End: &journal.Outcome{Kind: journal.Completed}}, turn+1, 0)
	}
}
