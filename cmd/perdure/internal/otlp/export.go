// Package otlp sends the binary's traces and metrics over OTLP, as the standard OTEL_ variables say.
package otlp

import (
	"context"
	"errors"
	"fmt"
	"os"

	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"golang.org/x/sync/errgroup"

	"github.com/perdure-run/agents/internal/host/telemetry"
)

// An Exporter has a provider for each signal that was asked for. They are not
// made global, or the archive's library would begin a trace at each read and write.
type Exporter struct {
	telemetry.Options
	closers []func(context.Context) error
}

// Start reads the environment. It connects to nothing until there is something to send. Metrics also go to any readers given.
func Start(ctx context.Context, readers ...sdkmetric.Reader) (*Exporter, error) {
	traces, tracesErr := protocolFor("TRACES", os.Getenv)
	metrics, metricsErr := protocolFor("METRICS", os.Getenv)
	e := &Exporter{}
	switch {
	case tracesErr != nil:
		return nil, tracesErr
	case metricsErr != nil:
		return nil, metricsErr
	case traces == off && metrics == off && len(readers) == 0:
		return e, nil
	}
	service, err := resource.New(ctx, resource.WithAttributes(semconv.ServiceName("perdure")), resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	if err := errors.Join(e.startTraces(ctx, traces, service), e.startMetrics(ctx, metrics, service, readers)); err != nil {
		return nil, errors.Join(err, e.Close(ctx))
	}
	return e, nil
}

func (e *Exporter) startTraces(ctx context.Context, over protocol, service *resource.Resource) (err error) {
	var exporter sdktrace.SpanExporter
	switch over {
	case off:
		return nil
	case overGRPC:
		exporter, err = otlptracegrpc.New(ctx)
	case overHTTP:
		exporter, err = otlptracehttp.New(ctx)
	}
	if err != nil {
		return fmt.Errorf("exporting traces: %w", err)
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(service), sdktrace.WithIDGenerator(telemetry.IDGenerator{}))
	e.TracerProvider, e.closers = provider, append(e.closers, provider.Shutdown)
	return nil
}

func (e *Exporter) startMetrics(ctx context.Context, over protocol, service *resource.Resource, readers []sdkmetric.Reader) (err error) {
	var exporter sdkmetric.Exporter
	switch over {
	case overGRPC:
		exporter, err = otlpmetricgrpc.New(ctx)
	case overHTTP:
		exporter, err = otlpmetrichttp.New(ctx)
	}
	if err != nil {
		return fmt.Errorf("exporting metrics: %w", err)
	}
	if exporter != nil {
		readers = append(readers, sdkmetric.NewPeriodicReader(exporter))
	} else if len(readers) == 0 {
		return nil
	}
	options := []sdkmetric.Option{sdkmetric.WithResource(service)}
	for _, reader := range readers {
		options = append(options, sdkmetric.WithReader(reader))
	}
	provider := sdkmetric.NewMeterProvider(options...)
	e.MeterProvider, e.closers = provider, append(e.closers, provider.Shutdown)
	return nil
}

// Close sends what is left, for as long as ctx allows.
func (e *Exporter) Close(ctx context.Context) error {
	var closing errgroup.Group
	for _, closer := range e.closers {
		closing.Go(func() error { return closer(ctx) })
	}
	return closing.Wait()
}
