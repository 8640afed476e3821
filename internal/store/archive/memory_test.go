package archive

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/store/crypt"
)

func memoryOf(t *testing.T, a *Archive) *Memory {
	memory, err := a.Memory(t.Context(), "clerk", "ada")
	require.NoError(t, err)
	return memory
}

func appending(key string, mayRepeat bool) Change {
	return Change{File: agents.MemoryFile{Path: "acme.md"}, Key: key, MayRepeat: mayRepeat, Edit: func(latest agents.MemoryFile) (string, bool, error) {
		return latest.Text + key, false, nil
	}}
}

func TestRacingChangesAndTheirRetriesApplyOnceEach(t *testing.T) {
	dir := t.TempDir()
	var writers errgroup.Group
	for i, key := range strings.Split("abcdefghabcdefgh", "") {
		memory := memoryOf(t, openFolder(t, dir))
		writers.Go(func() error { return second(memory.Change(t.Context(), appending(key, true))) })
		if i%5 == 4 {
			require.NoError(t, writers.Wait())
		}
	}
	require.NoError(t, writers.Wait())
	file, err := memoryOf(t, openFolder(t, dir)).Read(t.Context(), "./acme.md")
	require.NoError(t, err)
	require.Equal(t, 8, file.Version)
	require.ElementsMatch(t, []byte("abcdefgh"), []byte(file.Text))
}

func TestAMemoryIsEncryptedWithItsNamesAndErasedWhole(t *testing.T) {
	dir := t.TempDir()
	bucket, err := OpenFolder(dir)
	require.NoError(t, err)
	defer bucket.Close()
	keys, err := crypt.Parse(crypt.NewKey())
	require.NoError(t, err)
	a, err := OpenOrCreate(t.Context(), bucket, keys, func(context.Context) error { return nil })
	require.NoError(t, err)
	require.NoError(t, second(memoryOf(t, a).Change(t.Context(), appending("pays late", false))))
	stored := func() (all string) {
		require.NoError(t, filepath.WalkDir(filepath.Join(dir, "memory"), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				data, _ := os.ReadFile(path)
				all += strings.TrimPrefix(path, dir) + string(data)
			}
			return ignore(err, fs.ErrNotExist)
		}))
		return all
	}
	require.NotEmpty(t, stored())
	require.NotRegexp(t, `pays late|acme\.md|clerk`, stored())
	require.NoError(t, memoryOf(t, a).EraseAll(t.Context()))
	require.Empty(t, stored())
}

func TestAMemoryRefusesBadPathsAndLargeFiles(t *testing.T) {
	memory := memoryOf(t, openFolder(t, t.TempDir()))
	write := func(path, text string) error {
		return second(memory.Change(t.Context(), Change{File: agents.MemoryFile{Path: path}, Key: path, Edit: Replace(0, text)}))
	}
	for _, path := range []string{"", ".", "../a", "a/../b", "a//b", "a/", "a\nb", "\xff", strings.Repeat("a", 201)} {
		require.ErrorIs(t, write(path, "text"), agents.ErrInvalidArgument, "%q", path)
	}
	require.ErrorContains(t, write("a", strings.Repeat("x", 32<<10+1)), "32 KiB")
}
