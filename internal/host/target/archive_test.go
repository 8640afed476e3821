package target

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// This test's program links no cloud's driver, like a user's that forgot to.
func TestAMissingDriverIsNamedWithItsImport(t *testing.T) {
	_, err := (&Target{Bucket: "s3://bucket?endpoint=http://127.0.0.1:1"}).OpenArchive(t.Context())
	require.ErrorContains(t, err, `import _ "github.com/perdure-run/agents/connect/s3"`)
}

func TestAFileURLGivesItsFolderOnEachSystem(t *testing.T) {
	for text, want := range map[string][2]string{
		"file:///srv/my%20archive": {"/srv/my archive", `\srv\my archive`},
		"file://./archive":         {"./archive", `.\archive`},
		"file:///C:/archive":       {"/C:/archive", `C:\archive`},
		"file://C:/archive":        {"C:/archive", `C:\archive`},
	} {
		address, err := parseBucket(text)
		require.NoError(t, err)
		require.Equal(t, want, [2]string{folderOf(address, '/'), folderOf(address, '\\')})
	}
}
