package rig

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

// Need returns the path of a program. Without it the test is skipped, or in CI it fails.
func Need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	switch {
	case err != nil && os.Getenv("CI") == "true":
		t.Fatalf("CI must have %s: %v", program, err)
	case err != nil:
		SkipWithout(t, program)
	}
	return path
}

// SkipWithout skips a test for want of something. Since go test names skipped tests
// only under -v, it also writes a line to the file that `make test` prints at its end.
func SkipWithout(t testing.TB, missing string) {
	t.Helper()
	if path := os.Getenv("PERDURE_SKIPPED"); path != "" {
		file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
		require.NoError(t, err)
		_, err = fmt.Fprintf(file, "Skipped the tests that need %s.\n", missing)
		require.NoError(t, errors.Join(err, file.Close()))
	}
	t.Skip("this test needs", missing)
}
