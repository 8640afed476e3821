package connect_test

import (
	"context"
	"log"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/connect"
	"github.com/perdure-run/agents/models/mistral"
	"github.com/perdure-run/agents/worker"
)

// A worker sends its spans to a provider of its own. This needs a running `perdure dev`.
func ExampleOpen_telemetry() {
	ctx := context.Background()
	agent := &agents.Agent{Name: "helpdesk", Model: mistral.New("mistral-medium-latest", nil)}
	exporter := tracetest.NewInMemoryExporter() // in a program, an OTLP exporter

	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithIDGenerator(worker.IDGenerator{}))
	runtime, err := connect.Open(ctx, &connect.Options{
		Worker: worker.Tuning{Telemetry: worker.Telemetry{TracerProvider: provider}},
	}, agent)
	if err != nil {
		log.Panic(err)
	}
	defer runtime.Close()
}
