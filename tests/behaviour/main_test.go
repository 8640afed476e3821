// Package behaviour_test proves the rules of behaviour through the public API,
// against a real Temporal server. Only the model is scripted.
package behaviour_test

import (
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/perdure-run/agents/tests/internal/rig"
)

// dataDir is the folder of the `perdure dev` that all tests share.
var dataDir string

func TestMain(m *testing.M) {
	// The tests mostly wait, so more of them run at once than there are cores.
	_ = flag.Set("test.parallel", "6")
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) (err error) {
	if dataDir, err = os.MkdirTemp("", "perdure-behaviour"); err != nil {
		return err
	}
	defer os.RemoveAll(dataDir)
	dev, err := rig.Dev(dataDir, "--no-worker")
	if err != nil {
		return err
	}
	defer dev.Kill()
	m.Run()
	return nil
}
