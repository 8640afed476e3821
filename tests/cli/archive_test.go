package cli_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents/internal/host/target"
)

// whileAway moves an archive's folder away, and calls check with nothing in its
// place and then with an empty folder. Neither may gain anything.
func whileAway(t *testing.T, dir string, check func()) {
	require.NoError(t, os.Rename(dir, dir+".away"))
	check()
	require.NoError(t, os.Mkdir(dir, 0o700))
	check()
	require.NoError(t, os.Remove(dir))
	require.NoError(t, os.Rename(dir+".away", dir))
}

func whileReplaced(t *testing.T, dir string, check func()) {
	require.NoError(t, os.Rename(dir, dir+".away"))
	_, err := (&target.Target{Folder: dir}).CreateArchive(t.Context())
	require.NoError(t, err)
	check()
	require.NoError(t, os.Remove(filepath.Join(dir, "archive-id")))
	require.NoError(t, os.Remove(dir))
	require.NoError(t, os.Rename(dir+".away", dir))
}

func TestADataFolderThatHasRunGetsNoNewArchive(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	s, dir := site{t: t, env: []string{"PERDURE_DATA=" + data}}, filepath.Join(data, "archive")
	dev := startDev(t, data, "--no-worker")
	running := func(cause string) func() {
		return func() {
			s.perdure("sessions").exits(1).says(cause)
			s.check("archive:failed keys:skipped sessions:skipped tasks:skipped", "doctor").says("archive", cause, "move it back")
			s.check("archive:failed", "setup", "--new-archive")
		}
	}
	whileAway(t, dir, running("missing or empty"))
	whileReplaced(t, dir, running("in the place of"))
	s.check("", "doctor")

	dev.Kill()
	stopped := func(cause string) func() {
		return func() {
			s.perdure("dev", "--port", "0", "--ui-port", "0", "--http-port", "0").exits(1).says(cause, "move it back")
		}
	}
	whileAway(t, dir, stopped("missing or empty"))
	whileReplaced(t, dir, stopped("in the place of"))
}

func TestANamespaceWithSessionsGetsNoNewArchive(t *testing.T) {
	s := newSite(t)
	s.check(allNew, "setup")
	s.startWorker()
	s.converse()
	require.Eventually(t, func() bool {
		pages, _ := filepath.Glob(filepath.Join(s.archive, "sessions", "*", "page-*[0-9]"))
		return len(pages) > 0
	}, patience, 50*time.Millisecond)
	file, err := agentFile(s.namespace)
	require.NoError(t, err)

	whileAway(t, s.archive, func() {
		for _, command := range [][]string{{"sessions"}, {"worker", "--agent", file}, {"serve"}} {
			s.perdure(command...).exits(1).says("missing or empty", "the namespace has sessions")
		}
		s.check("archive:failed", "setup").says("archive", "has sessions", "--new-archive")
		s.check("archive:failed keys:skipped sessions:skipped tasks:skipped", "doctor").says("archive", "has sessions")
	})
	s.perdure("run", s.namespace, "again", "--session", "first").exits(0).prints("2: again\n")
}
