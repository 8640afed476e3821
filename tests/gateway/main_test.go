// Package gateway_test drives the gateway as other programs and browsers do, on a real server.
package gateway_test

import (
	"flag"
	"fmt"
	"os"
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
	if chromium.stop != nil {
		chromium.stop()
	}
	return nil
}
