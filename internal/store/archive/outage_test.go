package archive

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gocloud.dev/blob"
	"gocloud.dev/blob/fileblob"
	"gocloud.dev/blob/memblob"

	"github.com/perdure-run/agents/internal/core/journal"
)

// keyedPage is a whole page that uses an idempotency key.
func keyedPage(turn int, key string) []journal.Item {
	first := journal.Item{Position: journal.ChapterStart(turn), Fact: journal.Fact{Input: &journal.Input{Key: key}}}
	return []journal.Item{first, {Position: first.Next(), Fact: journal.Fact{Break: true}}}
}

func second[T any](_ T, err error) error { return err }

// everyOperation returns the error of each of a store's operations.
func everyOperation(ctx context.Context, s *Store) map[string]error {
	_, _, lastChapter := s.LastChapter(ctx)
	return map[string]error{
		"PutBody":       second(s.PutBody(ctx, []byte(`"body"`))),
		"PutStart":      s.PutStart(ctx, &journal.Session{}),
		"PutImported":   second(s.PutImported(ctx, nil)),
		"Seal":          second(s.Seal(ctx, &journal.Scope{ID: "s"}, keyedPage(2, "other"))),
		"Key":           second(s.Key(ctx, "used")),
		"Granted":       second(s.Granted(ctx, "pay")),
		"Start":         second(s.Start(ctx)),
		"Page":          second(s.Page(ctx, journal.ChapterStart(1))),
		"Loader":        second(s.Loader(ctx)(hashOf("absent"))),
		"CheckImported": s.CheckImported(ctx, hashOf("absent")),
		"LastChapter":   lastChapter,
		"IsEmpty":       second(s.IsEmpty(ctx)),
		"CheckErased":   s.CheckErased(ctx),
		"Bury":          s.Bury(ctx),
		"Clear":         s.Clear(ctx),
	}
}

func requireOutage(t *testing.T, s *Store) {
	t.Helper()
	for name, err := range everyOperation(t.Context(), s) {
		require.ErrorIs(t, err, ErrUnavailable, name)
		require.NotErrorIs(t, err, ErrMissing, name)
	}
}

func filesIn(t *testing.T, dir string) (names []string) {
	require.NoError(t, filepath.WalkDir(dir, func(name string, _ fs.DirEntry, err error) error {
		names = append(names, name)
		return err
	}))
	return names
}

// Rules: T10, D6.
func TestAFolderThatIsAwayIsAnOutage(t *testing.T) {
	standIns := map[string]func(t *testing.T, dir string){
		"nothing":         func(*testing.T, string) {},
		"an empty folder": func(t *testing.T, dir string) { require.NoError(t, os.Mkdir(dir, 0o700)) },
		"a file":          func(t *testing.T, dir string) { require.NoError(t, os.WriteFile(dir, nil, 0o600)) },
		"another archive": func(t *testing.T, dir string) {
			require.NoError(t, os.Mkdir(dir, 0o700))
			require.NoError(t, second(openFolder(t, dir).Session("s").Seal(t.Context(), &journal.Scope{ID: "s"}, keyedPage(1, "used"))))
		},
	}
	buckets := map[string]func(dir string) (*blob.Bucket, error){
		"ours":        OpenFolder,
		"a program's": func(dir string) (*blob.Bucket, error) { return fileblob.OpenBucket(dir, nil) },
		"prefixed": func(dir string) (*blob.Bucket, error) {
			bucket, err := fileblob.OpenBucket(dir, &fileblob.Options{CreateDir: true})
			return blob.PrefixedBucket(bucket, "apps/perdure-"), err
		},
	}
	for standIn, place := range standIns {
		for kind, openBucket := range buckets {
			t.Run(standIn+"/"+kind, func(t *testing.T) {
				t.Parallel()
				parent := t.TempDir()
				dir, away := filepath.Join(parent, "archive"), filepath.Join(parent, "away")
				require.NoError(t, os.Mkdir(dir, 0o700))
				bucket, err := openBucket(dir)
				require.NoError(t, err)
				store := open(t, bucket).Session("s")
				require.NoError(t, second(store.Seal(t.Context(), &journal.Scope{ID: "s"}, keyedPage(1, "used"))))
				stored, err := bucket.Exists(t.Context(), store.prefix+pageName(journal.ChapterStart(1)))
				require.True(t, stored, "the driver finds what was written: %v", err)

				require.NoError(t, os.Rename(dir, away))
				place(t, dir)
				before := filesIn(t, parent)
				requireOutage(t, store)
				require.Equal(t, before, filesIn(t, parent))

				require.NoError(t, errors.Join(os.RemoveAll(dir), os.Rename(away, dir)))
				use, err := store.Key(t.Context(), "used")
				require.NoError(t, err)
				require.NotNil(t, use)
				names, err := store.archive.list(t.Context(), store.root)
				require.NoError(t, err)
				require.Len(t, names, 2)
			})
		}
	}
}

// Rules: T10, D6.
func TestABucketThatIsEmptiedOrReplacedIsAnOutage(t *testing.T) {
	ctx, bucket := t.Context(), memblob.OpenBucket(nil)
	a := open(t, bucket)
	require.NoError(t, bucket.Delete(ctx, idName))
	requireOutage(t, a.Session("s"))
	require.NoError(t, second(Create(ctx, bucket)))
	requireOutage(t, a.Session("s"))
	objects, _, err := bucket.ListPage(ctx, blob.FirstPageToken, 10, nil)
	require.NoError(t, err)
	require.Len(t, objects, 1)

	require.NoError(t, bucket.WriteAll(ctx, idName, []byte(a.ID()), nil))
	_, err = a.Session("s").Page(ctx, journal.ChapterStart(1))
	require.ErrorIs(t, err, ErrMissing)
	require.NotErrorIs(t, err, ErrUnavailable)
}

// Rules: T10, D6.
func TestAFolderThatComesAndGoesNeverLies(t *testing.T) {
	ctx, parent := t.Context(), t.TempDir()
	dir, away := filepath.Join(parent, "archive"), filepath.Join(parent, "away")
	require.NoError(t, os.Mkdir(dir, 0o700))
	store := openFolder(t, dir).Session("s")
	require.NoError(t, second(store.Seal(ctx, &journal.Scope{ID: "s"}, keyedPage(1, "used"))))

	moving, stop := context.WithCancel(ctx)
	var mover sync.WaitGroup
	mover.Go(func() {
		for moving.Err() == nil && !t.Failed() {
			assert.NoError(t, errors.Join(os.Rename(dir, away), os.Rename(away, dir)))
		}
	})
	defer mover.Wait()
	defer stop()
	worked := func(err error) bool {
		if err != nil {
			require.ErrorIs(t, err, ErrUnavailable)
		}
		return err == nil
	}
	var written []string
	for i := 0; len(written) < 20 && !t.Failed(); i++ {
		for range 20 {
			if use, err := store.Key(ctx, "used"); worked(err) {
				require.NotNil(t, use)
			}
			if empty, err := store.IsEmpty(ctx); worked(err) {
				require.False(t, empty)
			}
		}
		if hash, err := store.PutBody(ctx, fmt.Append(nil, i)); worked(err) {
			written = append(written, hash)
		}
	}
	stop()
	mover.Wait()
	for _, hash := range written {
		require.FileExists(t, filepath.Join(dir, store.root, bodyKind+hash))
	}
}

func TestOnlyAFirstStartCreatesAnArchive(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	_, err := OpenFolder(filepath.Join(dir, "absent"))
	require.ErrorIs(t, err, ErrUnavailable)

	bucket, err := OpenFolder(dir)
	require.NoError(t, err)
	require.ErrorIs(t, second(Open(ctx, bucket, nil)), ErrNoArchive)
	refusal := errors.New("it has sessions")
	_, err = OpenOrCreate(ctx, bucket, nil, func(context.Context) error { return refusal })
	require.ErrorIs(t, err, refusal)
	require.ErrorIs(t, err, ErrUnavailable)
	require.Equal(t, []string{dir}, filesIn(t, dir))

	require.NoError(t, os.Remove(dir))
	require.ErrorIs(t, second(Create(ctx, bucket)), ErrUnavailable)
	require.NoDirExists(t, dir)
}

func TestFirstStartsThatRaceAgreeOnOneIdentity(t *testing.T) {
	for range 20 {
		bucket, err := OpenFolder(t.TempDir())
		require.NoError(t, err)
		var ids [8]string
		var starts sync.WaitGroup
		for i := range ids {
			starts.Go(func() {
				id, err := Create(t.Context(), bucket)
				assert.NoError(t, err)
				ids[i] = id
			})
		}
		starts.Wait()
		for _, id := range ids {
			require.Equal(t, ids[0], id)
		}
	}
}

func BenchmarkLookingUpAFreeKey(b *testing.B) {
	bucket, err := OpenFolder(b.TempDir())
	require.NoError(b, err)
	a, err := OpenOrCreate(b.Context(), bucket, nil, func(context.Context) error { return nil })
	require.NoError(b, err)
	store := a.Session("s")
	require.NoError(b, second(store.Seal(b.Context(), &journal.Scope{ID: "s"}, keyedPage(1, "used"))))
	for b.Loop() {
		require.NoError(b, second(store.Key(b.Context(), "free")))
	}
}
