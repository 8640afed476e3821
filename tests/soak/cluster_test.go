package soak_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/connect"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/deployment"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// A service is a process that is killed and started again.
type service struct {
	name    string
	launch  func() (*rig.Process, error)
	log     *os.File
	process *rig.Process
}

func (s *service) start() (err error) {
	// While the service was down, a passing connection may have been given its port.
	for range 5 {
		if s.process, err = s.launch(); err == nil {
			return nil
		}
		time.Sleep(time.Second)
	}
	return fmt.Errorf("starting %s: %w", s.name, err)
}

// kill is kill -9. It reports a process that had died by itself or had a data race.
func (s *service) kill() error {
	if s.process == nil {
		return nil
	}
	status, output := s.process.Stop(os.Kill), s.process.Output()
	s.process = nil
	_, err := fmt.Fprintf(s.log, "%s--- %s killed at %s\n", output, s.name, time.Now().Format(time.StampMilli))
	if status >= 0 || strings.Contains(output, "DATA RACE") {
		return fmt.Errorf("%s failed (exit status %d):\n%s", s.name, status, output)
	}
	return err
}

// A cluster is Temporal, NATS, the workers and any gateways, each in a process of its own.
type cluster struct {
	t                 *testing.T
	dir               string
	log               *os.File
	ledger            ledger
	provider          provider
	temporal, nats    *service
	workers, gateways []*service
	gatewayURLs       []string
	// hideArchive begins or ends an outage of the archive.
	hideArchive func(hidden bool) error
}

func startCluster(t *testing.T, f form) *cluster {
	c := &cluster{t: t, dir: keptOnFailure(t)}
	c.ledger = ledger(filepath.Join(c.dir, "ledger"))
	require.NoError(t, os.WriteFile(string(c.ledger), nil, 0o600))
	var err error
	c.log, err = os.Create(filepath.Join(c.dir, "processes.log"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = c.log.Close() })
	model := agentstest.NewServer(c.provider.script)
	t.Cleanup(model.Close)
	bank := newBank(c.ledger)
	t.Cleanup(bank.Close)

	env := f.servers(c)
	rig.Adopt(t, env)
	env = append(env, roleVariable+"=worker", ledgerVariable+"="+string(c.ledger), modelVariable+"="+model.URL(), bankVariable+"="+bank.URL)
	for i := range f.workers {
		c.workers = append(c.workers, c.start(fmt.Sprint("worker ", i), func() (*rig.Process, error) { return rig.Start(env, os.Args[0]) }))
	}
	return c
}

func (c *cluster) start(name string, launch func() (*rig.Process, error)) *service {
	s := c.keep(name, &deployment.Server{Launch: launch})
	require.NoError(c.t, s.start())
	return s
}

func (c *cluster) keep(name string, server *deployment.Server) *service {
	s := &service{name: name, launch: server.Launch, log: c.log, process: server.Process}
	c.t.Cleanup(func() { require.NoError(c.t, s.kill()) })
	return s
}

func keptOnFailure(t *testing.T) string {
	dir, err := os.MkdirTemp("", "perdure-soak-")
	require.NoError(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the data, the ledger and the processes' output are kept in %s", dir)
		} else {
			require.NoError(t, os.RemoveAll(dir))
		}
	})
	return dir
}

// dial opens a new client, waiting out an outage. Its timeouts are shorter than
// a recovery, so that callers do meet the errors that ask for a repeat.
func dial(ctx context.Context) (*connect.Runtime, error) {
	for {
		rt, err := connect.Open(ctx, &connect.Options{
			Logger: slog.New(slog.DiscardHandler),
			Client: starter.Timeouts{Pending: 3 * time.Second, Reconnect: 2 * time.Second},
		})
		if err == nil || sleep(ctx, retryPause) != nil {
			return rt, err
		}
	}
}
