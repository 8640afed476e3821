// Package telemetry reports turns, model calls and tool calls in OpenTelemetry's
// GenAI conventions. It uses only the API; package export has the SDK.
package telemetry

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/semconv/v1.41.0/genaiconv"
	"go.opentelemetry.io/otel/trace"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/money"
	"github.com/perdure-run/agents/internal/core/journal"
)

const (
	scopeName       = "github.com/perdure-run/agents"
	contentVariable = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
)

// The attributes for which the conventions have no name.
const (
	turnIDKey      = attribute.Key("perdure.turn.id")
	outcomeKey     = attribute.Key("perdure.turn.outcome")
	stopReasonKey  = attribute.Key("perdure.turn.stop_reason")
	causeKey       = attribute.Key("perdure.turn.cause")
	attemptKey     = attribute.Key("perdure.attempt")
	fallbackKey    = attribute.Key("perdure.model.fallback")
	compactionKey  = attribute.Key("perdure.model.compaction")
	toolOutcomeKey = attribute.Key("perdure.tool.outcome")
)

// Options are those of worker.Telemetry.
type Options struct {
	TracerProvider trace.TracerProvider
	MeterProvider  metric.MeterProvider
	CaptureContent *bool
}

// A Reporter makes a worker's spans and measurements.
type Reporter struct {
	tracer   trace.Tracer
	duration metric.Float64Histogram
	tokens   metric.Int64Histogram
	seals    metric.Int64Counter
	cost     metric.Float64Counter
	unpriced metric.Int64Counter
	content  bool
	// choosing is nil until it is known whether the provider has the IDGenerator.
	choosing atomic.Pointer[bool]
}

// New returns a reporter, on the global providers where o has none.
func New(o Options) (*Reporter, error) {
	if o.TracerProvider == nil {
		o.TracerProvider = otel.GetTracerProvider()
	}
	if o.MeterProvider == nil {
		o.MeterProvider = otel.GetMeterProvider()
	}
	if o.CaptureContent == nil {
		o.CaptureContent = new(slices.Contains([]string{"true", "span_only", "span_and_event"}, strings.ToLower(strings.TrimSpace(os.Getenv(contentVariable)))))
	}
	meter := o.MeterProvider.Meter(scopeName, metric.WithSchemaURL(semconv.SchemaURL))
	// The conventions give these boundaries.
	duration, durationErr := genaiconv.NewClientOperationDuration(meter, metric.WithExplicitBucketBoundaries(powers(0.01, 2)...))
	tokens, tokensErr := genaiconv.NewClientTokenUsage(meter, metric.WithExplicitBucketBoundaries(powers(1, 4)...))
	seals, sealsErr := meter.Int64Counter("perdure.archive.seals", metric.WithDescription("Attempts to copy finished pages to the archive."))
	cost, costErr := meter.Float64Counter("perdure.model.cost", metric.WithUnit("{USD}"), metric.WithDescription("What requests to models have cost, in US dollars."))
	unpriced, unpricedErr := meter.Int64Counter("perdure.model.unpriced", metric.WithDescription("Requests to models whose cost is not known."))
	return &Reporter{
		tracer:   o.TracerProvider.Tracer(scopeName, trace.WithSchemaURL(semconv.SchemaURL)),
		duration: duration.Inst(), tokens: tokens.Inst(), seals: seals, cost: cost, unpriced: unpriced, content: *o.CaptureContent,
	}, errors.Join(durationErr, tokensErr, sealsErr, costErr, unpricedErr)
}

// Sealed counts an attempt to seal pages. While they fail, only Temporal has those pages.
func (r *Reporter) Sealed(ctx context.Context, err error) {
	r.seals.Add(ctx, 1, metric.WithAttributes(attribute.Bool("perdure.failed", err != nil)))
}

// Spent counts a request's cost. One that is not known is counted apart, and never as nothing.
func (r *Reporter) Spent(ctx context.Context, scope journal.Scope, spent *journal.Spent) {
	labels := metric.WithAttributes(semconv.GenAIAgentName(scope.Agent), semconv.GenAIProviderNameKey.String(spent.Provider), semconv.GenAIResponseModel(spent.Model))
	if spent.Cost == "" {
		r.unpriced.Add(ctx, 1, labels)
	} else {
		r.unpriced.Add(ctx, 0, labels) // so that the first to come shows as an increase
		r.cost.Add(ctx, money.Float(spent.Cost), labels)
	}
}

func powers(first, factor float64) (bounds []float64) {
	for bound := first; len(bounds) < 14; bound *= factor {
		bounds = append(bounds, bound)
	}
	return bounds
}

// A Turn is what spans belong to.
type Turn struct {
	Scope  journal.Scope
	Number int
}

// An operation is a span, and the measurement of its length.
type operation struct {
	*Reporter
	ctx   context.Context
	span  trace.Span
	began time.Time
	// dimensions are the attributes that metrics get too, so they have few values.
	dimensions []attribute.KeyValue
}

// begin starts a span that is named for its operation and subject.
func (r *Reporter) begin(ctx context.Context, turn Turn, name attribute.KeyValue, subject string, kind trace.SpanKind, began time.Time, dimensions ...attribute.KeyValue) *operation {
	o := &operation{Reporter: r, began: began, dimensions: append(dimensions, name, semconv.GenAIAgentName(turn.Scope.Member()))}
	o.ctx, o.span = r.tracer.Start(ctx, strings.TrimSpace(name.Value.AsString()+" "+subject),
		trace.WithSpanKind(kind), trace.WithTimestamp(began), trace.WithAttributes(o.dimensions...),
		trace.WithAttributes(semconv.GenAIConversationID(turn.Scope.ID), turnIDKey.String(journal.TurnID(turn.Number))))
	return o
}

// end takes the type of the error, if there was one, and never its text, which may quote content.
func (o *operation) end(at time.Time, errorType string) {
	if errorType != "" {
		failed := semconv.ErrorTypeKey.String(errorType)
		o.dimensions = append(o.dimensions, failed)
		o.span.SetAttributes(failed)
		o.span.SetStatus(codes.Error, errorType)
	}
	o.span.End(trace.WithTimestamp(at))
	if o.duration.Enabled(o.ctx) {
		o.duration.Record(o.ctx, at.Sub(o.began).Seconds(), metric.WithAttributes(o.dimensions...))
	}
}

func (o *operation) showsContent() bool { return o.content && o.span.IsRecording() }

// note sets an attribute unless it has the zero value.
func (o *operation) note(key attribute.Key, value string) {
	if value != "" {
		o.span.SetAttributes(key.String(value))
	}
}

func (o *operation) count(key attribute.Key, value int) {
	if value != 0 {
		o.span.SetAttributes(key.Int(value))
	}
}

func (o *operation) used(usage agents.Usage) {
	o.count(semconv.GenAIUsageInputTokensKey, usage.Input)
	o.count(semconv.GenAIUsageOutputTokensKey, usage.Output)
	o.count(semconv.GenAIUsageCacheReadInputTokensKey, usage.Cached)
	o.count(semconv.GenAIUsageReasoningOutputTokensKey, usage.Reasoning)
}

// describe always names a provider, since the conventions require one.
func describe(model agents.Model) agents.ModelInfo {
	if describer, ok := model.(agents.ModelDescriber); ok {
		return describer.Describe("")
	}
	return agents.ModelInfo{Provider: "_OTHER"}
}
