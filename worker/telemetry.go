package worker

import (
	"context"

	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/perdure-run/agents/internal/host/telemetry"
)

// Telemetry says where a worker's OpenTelemetry spans and metrics go.
type Telemetry struct {
	// TracerProvider should have the [IDGenerator]. Nil means the global one.
	TracerProvider trace.TracerProvider
	// MeterProvider is the global one when nil.
	MeterProvider metric.MeterProvider
	// CaptureContent puts instructions, messages, arguments and results in spans,
	// unencrypted. Nil follows OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT, and is off without it.
	CaptureContent *bool
}

// IDGenerator is for the OpenTelemetry SDK's WithIDGenerator. It lets a turn's
// span, which is made when the turn ends, be the parent of spans that other
// workers made before. Without it, those are children of the caller's span,
// beside the turn's. All other spans get random ids.
type IDGenerator struct{ ids telemetry.IDGenerator }

// NewIDs returns the ids of a span that begins a trace.
func (g IDGenerator) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	return g.ids.NewIDs(ctx)
}

// NewSpanID returns the id of any other span.
func (g IDGenerator) NewSpanID(ctx context.Context, traceID trace.TraceID) trace.SpanID {
	return g.ids.NewSpanID(ctx, traceID)
}
