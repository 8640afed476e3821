// Package deployment starts, on loopback, the servers that a team would run in
// production: Temporal, an S3 server and NATS.
package deployment

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/perdure-run/agents/tests/internal/rig"
)

// Namespace is not Temporal's default, so that code which assumes that one fails.
const Namespace = "perdure"

// offline keeps Temporal from looking for a newer release on the internet.
var offline = []string{"TEMPORAL_VERSION_CHECK_DISABLED=1"}

// A Kind is a way to run Temporal.
type Kind string

const (
	Postgres Kind = "postgres" // on PostgreSQL, with examples/cluster/dynamic-config.yaml
	Stock    Kind = "stock"    // `temporal server start-dev`, as it comes
)

// A Deployment is a set of running servers, whose data lasts until Stop.
type Deployment struct {
	// Env points a process at the servers.
	Env []string
	// Postgres is the address of PostgreSQL, if there is one. Its user postgres needs no password.
	Postgres string
	// S3 is the URL of the S3 server.
	S3             string
	Temporal, NATS *Server

	dir      string
	lastPort int
	closers  []func()
}

// Start starts the servers, and prepares them with `perdure setup`.
func Start(kind Kind) (*Deployment, error) {
	temporal, ok := map[Kind]func(*Deployment) error{Postgres: (*Deployment).startOnPostgres, Stock: (*Deployment).startStock}[kind]
	if !ok {
		return nil, fmt.Errorf("a cluster is %q or %q, not %q", Postgres, Stock, kind)
	}
	dir, err := os.MkdirTemp("", "perdure-cluster-")
	if err != nil {
		return nil, err
	}
	d := &Deployment{dir: dir, closers: []func(){func() { _ = os.RemoveAll(dir) }}}
	// The S3 server takes some seconds to elect itself, which Temporal's start fills.
	for _, step := range []func(*Deployment) error{(*Deployment).startS3, (*Deployment).startNATS, temporal, (*Deployment).createBucket, (*Deployment).setUp} {
		if err := step(d); err != nil {
			d.Stop()
			return nil, err
		}
	}
	return d, nil
}

// Stop ends the servers and deletes their data.
func (d *Deployment) Stop() {
	for _, closer := range slices.Backward(d.closers) {
		closer()
	}
}

func (d *Deployment) startNATS() (err error) {
	port := d.port()
	d.Env = append(d.Env, "PERDURE_NATS=nats://"+address(port))
	d.NATS, err = d.startServers("nats", port)
	return err
}

// setUp also has `perdure doctor` find nothing at all to mend.
func (d *Deployment) setUp() error {
	binary, err := rig.Binary()
	if err != nil {
		return err
	}
	if _, err := run(d.Env, binary, "setup"); err != nil {
		return err
	}
	report, err := run(d.Env, binary, "doctor")
	for line := range strings.Lines(report) {
		if err == nil && !strings.HasPrefix(line, "ok") {
			err = fmt.Errorf("perdure doctor is not content:\n%s", report)
		}
	}
	return err
}

func run(env []string, command ...string) (string, error) {
	cmd := exec.CommandContext(context.Background(), command[0], command[1:]...)
	cmd.Env, cmd.Dir = rig.Environ(env...), os.TempDir()
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%v: %w\n%s", command, err, output)
	}
	return string(output), nil
}

// await repeats a call to a server that is still starting.
func await(call func(context.Context) error) (last error) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	_, _ = backoff.Retry(ctx, func() (struct{}, error) {
		last = call(ctx)
		return struct{}{}, last
	}, backoff.WithBackOff(backoff.NewConstantBackOff(200*time.Millisecond)))
	return last
}

func lookPath(program, source string) (string, error) {
	path, err := exec.LookPath(program)
	if err != nil {
		return "", fmt.Errorf("%w; install %s", err, source)
	}
	return path, nil
}
