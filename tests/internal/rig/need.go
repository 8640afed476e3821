package rig

import (
	"os"
	"os/exec"
	"testing"
)

// Need returns the path of a program. Without it the test is skipped, or in CI it fails.
func Need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	switch {
	case err != nil && os.Getenv("CI") == "true":
		t.Fatalf("CI must have %s: %v", program, err)
	case err != nil:
		t.Skipf("this test needs %s: %v", program, err)
	}
	return path
}
