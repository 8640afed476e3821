package deployment

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"github.com/perdure-run/agents/tests/internal/rig"
)

func (d *Deployment) startOnPostgres() (err error) {
	if d.Postgres, err = d.startPostgres(); err != nil {
		return err
	}
	frontend, tuning := d.port(), filepath.Join(rig.Root(), "examples", "cluster", "dynamic-config.yaml")
	if d.Temporal, err = d.startServers("temporal", d.Postgres, tuning, frontend, d.port(), d.port(), d.port()); err != nil {
		return err
	}
	return d.awaitTemporal(frontend)
}

func (d *Deployment) startStock() error {
	temporal, err := lookPath("temporal", "Temporal's command, such as conda-forge's temporalio-cli")
	if err != nil {
		return err
	}
	frontend := d.port()
	if err := d.keep(rig.StartUntil(nil, offline, temporal, "server", "start-dev", "--headless", "--ip", loopback, "--port", frontend)); err != nil {
		return err
	}
	return d.awaitTemporal(frontend)
}

func (d *Deployment) awaitTemporal(port string) error {
	// The user's own config file could hold a profile with credentials.
	d.Env = append(d.Env, "TEMPORAL_ADDRESS="+address(port), "TEMPORAL_NAMESPACE="+Namespace, "TEMPORAL_CONFIG_FILE="+os.DevNull)
	return await(func(ctx context.Context) error {
		c, err := client.DialContext(ctx, client.Options{HostPort: address(port), Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))})
		if err != nil {
			return err
		}
		defer c.Close()
		_, err = c.CheckHealth(ctx, nil)
		return err
	})
}
