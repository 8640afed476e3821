// Package behaviour_test proves the rules of behaviour through the public API,
// against a real Temporal server. Only the model is scripted.
//
// The same tests run on `perdure dev` and, with -cluster, on a deployment with
// S3, NATS and worker processes.
//
// Rules: S3.
package behaviour_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"go.temporal.io/sdk/client"

	"github.com/perdure-run/agents/tests/internal/deployment"
	"github.com/perdure-run/agents/tests/internal/remote"
	"github.com/perdure-run/agents/tests/internal/rig"
)

var cluster = flag.String("cluster", "", "run on a cluster whose Temporal is \"postgres\" or \"stock\"")

const workerProcesses = 3

// All tests share one runtime or cluster.
var (
	// dataDir is the folder of `perdure dev`. On a cluster it is empty, and the environment points to the servers.
	dataDir   string
	namespace = client.DefaultNamespace
	// pool is nil, except on a cluster.
	pool *remote.Pool
)

func TestMain(m *testing.M) {
	remote.ServeIfWorker()
	// The tests mostly wait, so more of them run at once than there are cores.
	_ = flag.Set("test.parallel", "6")
	flag.Parse()
	run := runEmbedded
	if *cluster != "" {
		run = runOnCluster
	}
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runEmbedded(m *testing.M) (err error) {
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

func runOnCluster(m *testing.M) error {
	servers, err := deployment.Start(deployment.Kind(*cluster))
	if err != nil {
		return err
	}
	defer servers.Stop()
	namespace = deployment.Namespace
	env := rig.Environ(servers.Env...)
	os.Clearenv()
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	if pool, err = remote.StartPool(workerProcesses, servers.Env); err != nil {
		return err
	}
	m.Run()
	return errors.Join(pool.Stop(), placements.report(os.Stdout))
}
