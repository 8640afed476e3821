package target

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// This test's program links no cloud's driver, like a user's that forgot to.
func TestAMissingDriverIsNamedWithItsImport(t *testing.T) {
	_, err := (&Target{Bucket: "s3://bucket?endpoint=http://127.0.0.1:1"}).OpenArchive(t.Context())
	require.ErrorContains(t, err, `import _ "gocloud.dev/blob/s3blob"`)
}
