package soak_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents/tests/internal/deployment"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// onSQLite starts `perdure dev` and NATS, with the archive in a folder. It returns the variables that point at them.
func (c *cluster) onSQLite() []string {
	archive, config := filepath.Join(c.dir, "archive"), filepath.Join(c.dir, "temporal.toml")
	require.NoError(c.t, errors.Join(os.Mkdir(archive, 0o700), os.WriteFile(config, nil, 0o600)))
	c.hideArchive = func(hidden bool) error {
		if hidden {
			return os.Rename(archive, archive+".away")
		}
		return os.Rename(archive+".away", archive)
	}

	// Each server picks a free port, and is held to it from then on.
	temporalPort, natsPort := "0", "-1"
	c.temporal = c.start("Temporal", func() (*rig.Process, error) {
		return rig.Dev(filepath.Join(c.dir, "data"), "--no-worker", "--port", temporalPort)
	})
	temporalPort = announcedPort(c.t, c.temporal)
	c.nats = c.start("NATS", func() (*rig.Process, error) {
		return rig.Start([]string{roleVariable + "=nats", natsPortVariable + "=" + natsPort}, os.Args[0])
	})
	natsPort = announcedPort(c.t, c.nats)
	return []string{
		"TEMPORAL_ADDRESS=127.0.0.1:" + temporalPort,
		"TEMPORAL_CONFIG_FILE=" + config, // empty, and read in place of the user's
		"PERDURE_ARCHIVE=" + (&url.URL{Scheme: "file", Path: filepath.ToSlash(archive)}).String(),
		"PERDURE_NATS=nats://127.0.0.1:" + natsPort,
	}
}

var readyLine = regexp.MustCompile(`(?m)^ready.*:(\d+)$`)

func announcedPort(t *testing.T, s *service) string {
	match := readyLine.FindStringSubmatch(s.process.Output())
	require.NotNil(t, match, "%s named no port:\n%s", s.name, s.process.Output())
	return match[1]
}

// onPostgres starts what production has: Temporal on PostgreSQL, S3, NATS and two gateways.
func (c *cluster) onPostgres() []string {
	d, err := deployment.Start(deployment.Postgres)
	require.NoError(c.t, err)
	c.t.Cleanup(d.Stop)
	c.temporal, c.nats = c.keep("Temporal", d.Temporal), c.keep("NATS", d.NATS)
	door := c.guardArchive(d.S3)
	for i, variable := range d.Env {
		d.Env[i] = strings.Replace(variable, d.S3, door, 1)
	}
	for i := range 2 {
		gateway, address, err := d.StartGateway()
		require.NoError(c.t, err)
		c.gateways, c.gatewayURLs = append(c.gateways, c.keep(fmt.Sprint("gateway ", i), gateway)), append(c.gatewayURLs, address)
	}
	return d.Env
}

// guardArchive returns the URL of a proxy that is unavailable while the archive is hidden.
func (c *cluster) guardArchive(s3 string) string {
	upstream, err := url.Parse(s3)
	require.NoError(c.t, err)
	var away atomic.Bool
	c.hideArchive = func(hidden bool) error {
		away.Store(hidden)
		return nil
	}
	unavailable := func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusServiceUnavailable) }
	proxy := httputil.NewSingleHostReverseProxy(upstream)
	proxy.ErrorHandler = unavailable
	door := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if away.Load() {
			unavailable(w, r, nil)
		} else {
			proxy.ServeHTTP(w, r)
		}
	}))
	c.t.Cleanup(door.Close)
	return door.URL
}
