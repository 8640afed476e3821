package cli_test

import (
	"debug/buildinfo"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestVersionIsWhatGoRecordedInTheBinary(t *testing.T) {
	t.Parallel()
	info, err := buildinfo.ReadFile(binary)
	require.NoError(t, err)
	version, platform := strings.Trim(info.Main.Version, "()"), runtime.GOOS+"/"+runtime.GOARCH

	line := fmt.Sprintf("perdure %s (%s, %s)\n", version, info.GoVersion, platform)
	perdure(t, "version").exits(0).prints(line)
	perdure(t, "--version").exits(0).prints(line)
	require.Equal(t, []map[string]string{{"type": "version", "version": version, "go": info.GoVersion, "platform": platform}},
		objects[map[string]string](perdure(t, "version", "--json").exits(0)))
}
