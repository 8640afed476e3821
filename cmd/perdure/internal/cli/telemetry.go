package cli

import (
	"context"
	"time"

	"go.opentelemetry.io/otel"

	"github.com/perdure-run/agents/cmd/perdure/internal/otlp"
	"github.com/perdure-run/agents/worker"
)

// flushTimeout is how long a collector that is down can keep the command from ending.
const flushTimeout = 10 * time.Second

// exporting adds to a worker's settings the exporters that the environment asks for. Call flush once the worker has stopped.
func (a *app) exporting(ctx context.Context, tuning worker.Tuning) (_ worker.Tuning, flush func(), _ error) {
	exporter, err := otlp.Start(ctx)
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
