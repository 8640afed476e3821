package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"
	"go.opentelemetry.io/otel"

	"github.com/perdure-run/agents/cmd/perdure/internal/monitor"
	"github.com/perdure-run/agents/cmd/perdure/internal/otlp"
	"github.com/perdure-run/agents/worker"
)

// flushTimeout is how long a collector that is down can keep the command from ending.
const flushTimeout = 10 * time.Second

// monitored gives a server's command the flag --metrics, and listens there before the command runs.
func (a *app) monitored(cmd *cobra.Command) *cobra.Command {
	var address string
	cmd.Flags().Var(nonBlank{&address}, "metrics", "serve /metrics, /healthz and /readyz at this `address`, with no authentication")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) (err error) {
		a.monitor, err = monitor.Listen(cmd.Context(), address)
		return err
	}
	return cmd
}

// exporting adds to a worker's settings the exporters that the environment asks for. Call flush once the worker has stopped.
func (a *app) exporting(ctx context.Context, tuning worker.Tuning) (_ worker.Tuning, flush func(), _ error) {
	exporter, err := otlp.Start(ctx, a.monitor.Readers()...)
	if err != nil {
		return tuning, nil, err
	}
	tuning.Telemetry = worker.Telemetry(exporter.Options)
	return tuning, func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
		defer cancel()
		if err := exporter.Close(ctx); err != nil {
			otel.Handle(err)
		}
	}, nil
}

// logExportErrors must follow the start of an embedded Temporal, which takes the handler for its own log.
func (a *app) logExportErrors() {
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { a.logger().Warn("Telemetry was not exported.", "error", err) }))
}
