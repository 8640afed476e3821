package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// packed packs two files that hold their own names, and returns the archive's name and bytes.
func packed(t *testing.T, out, version string, p platform) (string, []byte) {
	t.Helper()
	t.Chdir(t.TempDir())
	for _, name := range []string{"perdure", "LICENSE"} {
		require.NoError(t, os.WriteFile(name, []byte(name), 0o600))
	}
	path, err := p.pack(out, version, time.Date(2030, 1, 31, 0, 0, 0, 0, time.UTC), "perdure", "LICENSE")
	require.NoError(t, err)
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return filepath.Base(path), data
}

func TestAnArchiveHoldsOneFolderWithAnExecutable(t *testing.T) {
	name, data := packed(t, t.TempDir(), "v1.2.3", platform{"linux", "arm64"})
	require.Equal(t, "perdure_v1.2.3_linux_arm64.tar.gz", name)
	plain, err := gzip.NewReader(bytes.NewReader(data))
	require.NoError(t, err)
	var members []member
	for archive := tar.NewReader(plain); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		require.NoError(t, err)
		content, err := io.ReadAll(archive)
		require.NoError(t, err)
		members = append(members, member{header.Name, header.FileInfo().Mode(), content})
	}
	require.Equal(t, []member{
		{"perdure_v1.2.3_linux_arm64/perdure", 0o755, []byte("perdure")},
		{"perdure_v1.2.3_linux_arm64/LICENSE", 0o644, []byte("LICENSE")},
	}, members)

	_, again := packed(t, t.TempDir(), "v1.2.3", platform{"linux", "arm64"})
	require.Equal(t, data, again)
}

func TestWindowsGetsAZip(t *testing.T) {
	name, data := packed(t, t.TempDir(), "v1.2.3", platform{"windows", "amd64"})
	require.Equal(t, "perdure_v1.2.3_windows_amd64.zip", name)
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	require.NoError(t, err)
	require.Len(t, archive.File, 2)
	content, err := fs.ReadFile(archive, "perdure_v1.2.3_windows_amd64/LICENSE")
	require.NoError(t, err)
	require.Equal(t, "LICENSE", string(content))
}

func TestChecksumsCoverAllArchivesOfOneVersion(t *testing.T) {
	out := t.TempDir()
	packed(t, out, "v1.2.30", platform{"linux", "amd64"})
	var want string
	for _, p := range []platform{{"darwin", "arm64"}, {"windows", "amd64"}} {
		name, data := packed(t, out, "v1.2.3", p)
		want += fmt.Sprintf("%x  %s\n", sha256.Sum256(data), name)
		path, err := writeChecksums(out, "v1.2.3")
		require.NoError(t, err)
		sums, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Equal(t, want, string(sums))
	}
}

func TestPlatformsAreCheckedBeforeAnyIsBuilt(t *testing.T) {
	for _, bad := range []string{"linux", "linux/", "/amd64", "linux/amd64,darwin/arm64"} {
		require.ErrorContains(t, run("absent-go", t.TempDir(), []string{"linux/amd64", bad}), "is not a platform")
	}
	require.ErrorContains(t, run("absent-go", t.TempDir(), nil), "at least one platform")
}
