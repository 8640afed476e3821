// Package gateway_test drives the gateway as other programs and browsers do, on a real server.
package gateway_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/perdure-run/agents/tests/internal/rig"
)

// The tests share a `dev` with no worker, and each hosts an agent of its own.
var binary, dataDir string

// patience bounds what must happen eventually. It is no speed target.
const patience = 90 * time.Second

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "4") // the tests mostly wait
	if err := withRuntime(func() { m.Run() }); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func withRuntime(run func()) (err error) {
	if binary, err = rig.Binary(); err != nil {
		return err
	}
	if dataDir, err = os.MkdirTemp("", "perdure-gateway-"); err != nil {
		return err
	}
	defer os.RemoveAll(dataDir)
	dev, err := rig.Dev(dataDir, "--no-worker")
	if err != nil {
		return err
	}
	defer dev.Kill()
	run()
	return nil
}

// lacks ends a test that needs more than Go and make.
func lacks(t *testing.T, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("this test needs %s", what)
	}
	t.Skipf("this test needs %s", what)
}

// program returns the first of the names that is on the PATH.
func program(t *testing.T, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	lacks(t, names[0]+" on the PATH")
	return ""
}
