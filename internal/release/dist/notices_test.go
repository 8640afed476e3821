package main

import (
	"debug/buildinfo"
	"os"
	"path/filepath"
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNoticesHoldTheLicencesOfGoAndOfEachModule(t *testing.T) {
	path := filepath.Join(t.TempDir(), "notices")
	info := &buildinfo.BuildInfo{GoVersion: "go1", Deps: []*debug.Module{{Path: "github.com/stretchr/testify"}}}
	require.NoError(t, writeNotices("go", info, path))
	notices, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Regexp(t, `(?s)\n==== go1\b.*==== github.com/stretchr/testify@v\S+: LICENSE\n\nMIT License`, string(notices))
}

func TestAModuleWithoutALicenceFileIsStillNamed(t *testing.T) {
	folder := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, "license.go"), nil, 0o600))
	notices, err := noticesOf("example.com/bare", folder)
	require.NoError(t, err)
	require.Contains(t, string(notices), "example.com/bare\n\nIt comes with no licence file")

	_, err = noticesOf("example.com/absent", filepath.Join(folder, "absent"))
	require.ErrorIs(t, err, os.ErrNotExist)
}
