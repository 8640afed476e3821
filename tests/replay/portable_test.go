package replay_test

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents/tests/internal/rig"
)

// forgetHost drops what the server keeps about itself, which names its host and
// its database's path, and which it makes again when it starts.
const forgetHost = `
CREATE TEMP VIEW own AS SELECT id FROM namespaces WHERE name = 'temporal-system';
DELETE FROM history_node WHERE tree_id IN (SELECT run_id FROM executions WHERE namespace_id IN own);
DELETE FROM history_tree WHERE tree_id IN (SELECT run_id FROM executions WHERE namespace_id IN own);
DELETE FROM activity_info_maps WHERE namespace_id IN own;
DELETE FROM current_executions WHERE namespace_id IN own;
DELETE FROM executions WHERE namespace_id IN own;
DELETE FROM task_queues WHERE instr(task_queue_id, CAST('temporal-sys' AS BLOB)) OR NOT instr(task_queue_id, CAST('perdure/' AS BLOB));
DELETE FROM cluster_membership;
DELETE FROM cluster_metadata_info;
VACUUM;`

// portable returns the files of a stopped runtime's data folder that hold its sessions.
func portable(t *testing.T, dir string) fs.FS {
	databases := map[string]string{"temporal.db": forgetHost, "visibility.db": "VACUUM;"}
	for name, statements := range databases {
		output, err := exec.CommandContext(t.Context(), "sqlite3", filepath.Join(dir, name), statements).CombinedOutput()
		require.NoError(t, err, "recording needs the sqlite3 command\n%s", output)
	}
	host, err := os.Hostname()
	require.NoError(t, err)
	// The server's own worker runs the schedules. Its name keeps its length, so that the database stays whole.
	named := regexp.MustCompile(`(temporal-system@)` + regexp.QuoteMeta(host) + `|` + regexp.QuoteMeta(host) + `(:[0-9a-f]{8}-)`)
	nameless := "${1}" + strings.Repeat("_", len(host)) + "${2}"
	files := fstest.MapFS{}
	eachFile(t, os.DirFS(dir), func(name string, data []byte) {
		if databases[name] != "" || filepath.Dir(name) != "." {
			files[name] = &fstest.MapFile{Data: named.ReplaceAll(data, []byte(nameless))}
		}
	})
	return files
}

// requireAnonymous looks for this machine's paths, and for its name as Temporal writes it.
func requireAnonymous(t *testing.T, dir string, all ...fs.FS) {
	host, err := os.Hostname()
	require.NoError(t, err)
	host = regexp.QuoteMeta(host)
	telling := regexp.MustCompile(`[\w-]@` + host + `\b|` + host + `:[0-9a-f]{8}-|` + regexp.QuoteMeta(dir) + `|` + regexp.QuoteMeta(rig.Root()))
	for _, files := range all {
		eachFile(t, files, func(name string, data []byte) {
			if at := telling.FindIndex(data); at != nil {
				t.Fatalf("%s tells of this machine: %q", name, data[max(0, at[0]-100):min(len(data), at[1]+100)])
			}
		})
	}
}

func eachFile(t *testing.T, files fs.FS, visit func(name string, data []byte)) {
	require.NoError(t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(files, name)
		if err == nil {
			visit(name, data)
		}
		return err
	}))
}

func writeZip(t *testing.T, path string, files fs.FS) {
	var data bytes.Buffer
	w := zip.NewWriter(&data)
	w.RegisterCompressor(zip.Deflate, func(out io.Writer) (io.WriteCloser, error) { return flate.NewWriter(out, flate.BestCompression) })
	require.NoError(t, w.AddFS(files))
	require.NoError(t, w.Close())
	require.NoError(t, os.WriteFile(path, data.Bytes(), 0o644))
}
