package cli

import (
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestVersion(t *testing.T) {
	const changed = "v0.0.0-20300131170000-0123456789ab+dirty"
	for recorded, want := range map[string]string{"v1.2.3": "v1.2.3", changed: changed, "(devel)": "devel", "": "devel"} {
		require.Equal(t, want, versionIn(&debug.BuildInfo{Main: debug.Module{Version: recorded}}))
	}
	require.Equal(t, "devel", versionIn(nil))
}
