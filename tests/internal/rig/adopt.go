package rig

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Adopt points this process's clients at a test's servers, whatever the user has set for Temporal and S3.
func Adopt(t testing.TB, env []string) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "TEMPORAL_") || strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "") // restores it afterwards
			require.NoError(t, os.Unsetenv(name))
		}
	}
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
}
