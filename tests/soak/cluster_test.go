package soak_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/connect"
	"github.com/perdure-run/agents/starter"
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

// A cluster is Temporal, NATS and the workers, each in a process of its own.
type cluster struct {
	ledger         ledger
	archive        string
	provider       provider
	temporal, nats *service
	workers        []*service
}

func startCluster(t *testing.T, workers int) *cluster {
	dir := keptOnFailure(t)
	c := &cluster{ledger: ledger(filepath.Join(dir, "ledger"))}
	archive, config := filepath.Join(dir, "archive"), filepath.Join(dir, "temporal.toml")
	c.archive = archive
	require.NoError(t, errors.Join(os.Mkdir(archive, 0o700), os.WriteFile(config, nil, 0o600), os.WriteFile(string(c.ledger), nil, 0o600)))
	log, err := os.Create(filepath.Join(dir, "processes.log"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = log.Close() })
	model := agentstest.NewServer(c.provider.script)
	t.Cleanup(model.Close)
	bank := newBank(c.ledger)
	t.Cleanup(bank.Close)

	start := func(name string, launch func() (*rig.Process, error)) *service {
		s := &service{name: name, launch: launch, log: log}
		require.NoError(t, s.start())
		t.Cleanup(func() { require.NoError(t, s.kill()) })
		return s
	}

	// Each server picks a free port, and is held to it from then on.
	temporalPort, natsPort := "0", "-1"
	c.temporal = start("Temporal", func() (*rig.Process, error) {
		return rig.Dev(filepath.Join(dir, "data"), "--no-worker", "--port", temporalPort)
	})
	temporalPort = announcedPort(t, c.temporal)
	c.nats = start("NATS", func() (*rig.Process, error) {
		return rig.Start([]string{roleVariable + "=nats", natsPortVariable + "=" + natsPort}, os.Args[0])
	})
	natsPort = announcedPort(t, c.nats)

	env := []string{
		"TEMPORAL_ADDRESS=127.0.0.1:" + temporalPort,
		"TEMPORAL_CONFIG_FILE=" + config, // empty, and read in place of the user's
		"PERDURE_ARCHIVE=" + (&url.URL{Scheme: "file", Path: filepath.ToSlash(archive)}).String(),
		"PERDURE_NATS=nats://127.0.0.1:" + natsPort,
	}
	adopt(t, env)
	env = append(env, roleVariable+"=worker", ledgerVariable+"="+string(c.ledger), modelVariable+"="+model.URL(), bankVariable+"="+bank.URL)
	for i := range workers {
		c.workers = append(c.workers, start(fmt.Sprint("worker ", i), func() (*rig.Process, error) { return rig.Start(env, os.Args[0]) }))
	}
	return c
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

var readyLine = regexp.MustCompile(`(?m)^ready.*:(\d+)$`)

func announcedPort(t *testing.T, s *service) string {
	match := readyLine.FindStringSubmatch(s.process.Output())
	require.NotNil(t, match, "%s named no port:\n%s", s.name, s.process.Output())
	return match[1]
}

// adopt points this process's clients at the cluster, whatever the user has set for Temporal.
func adopt(t *testing.T, env []string) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "TEMPORAL_") {
			t.Setenv(name, "") // restores it afterwards
			require.NoError(t, os.Unsetenv(name))
		}
	}
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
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
