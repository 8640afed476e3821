package target

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents/internal/host/datadir"
)

func TestTemporalsAddressMayBeThatOfTheLocalRuntime(t *testing.T) {
	for _, home := range []string{"HOME", "XDG_DATA_HOME", "LOCALAPPDATA"} {
		t.Setenv(home, t.TempDir())
	}
	t.Setenv(datadir.Variable, "")
	t.Setenv(ArchiveVariable, "")
	dir, err := datadir.Resolve("")
	require.NoError(t, err)
	require.NoError(t, os.MkdirAll(string(dir), 0o700))
	require.NoError(t, dir.SetRuntime(datadir.Runtime{PID: 1, Port: 7233}))

	for _, own := range []string{"localhost:7233", "127.0.0.1:7233"} {
		t.Setenv("TEMPORAL_ADDRESS", own)
		found, err := Locate("")
		require.NoError(t, err)
		require.Equal(t, dir.Archive(), found.Folder)
	}
	t.Setenv("TEMPORAL_ADDRESS", "127.0.0.1:7234")
	_, err = Locate("")
	require.ErrorContains(t, err, "PERDURE_ARCHIVE is not set")
}
