package telemetry

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"

	"go.opentelemetry.io/otel/propagation"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/perdure-run/agents/internal/core/journal"
)

// A turn, or a call that runs as a workflow, outlives the processes that work on
// it. Its span is therefore made when it ends, under an id that was derived
// beforehand, and that its children on any worker have already named as their parent.

const header = "traceparent"

// Traceparent returns the span of ctx as in the W3C header, or "" if it has none.
func Traceparent(ctx context.Context) string {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return ""
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier[header]
}

// under leaves ctx as it is for a traceparent that is empty or malformed, as the W3C asks.
func under(ctx context.Context, traceparent string) context.Context {
	if traceparent == "" {
		return ctx
	}
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{header: traceparent})
}

// Caller returns the traceparent for a message's turn, or "" if nothing is traced.
// A short span stands in for a sender that gave none: the sampler must decide on
// the trace now, and the turn's own span comes last.
func (r *Reporter) Caller(scope journal.Scope, given string) string {
	ctx := under(context.Background(), given)
	if !trace.SpanContextFromContext(ctx).IsValid() {
		var span trace.Span
		ctx, span = r.tracer.Start(ctx, "message "+scope.Agent, trace.WithSpanKind(trace.SpanKindServer), trace.WithAttributes(semconv.GenAIConversationID(scope.ID)))
		span.End()
	}
	return Traceparent(ctx)
}

// spanID returns the id of the span of a call, or with no call of the turn's.
func (t Turn) spanID(callID string) trace.SpanID {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s\x00%s\x00%d\x00%s", t.Scope.Archive, t.Scope.ID, t.Number, callID))
	return trace.SpanID(sum[:8])
}

// within makes the span that spanID names the parent in ctx. If that span cannot be
// given its id, the caller's is the parent instead, so that no span is an orphan.
func (r *Reporter) within(ctx context.Context, turn Turn, callID string) context.Context {
	if turn.Scope.Traceparent == "" {
		return ctx
	}
	if ctx = under(ctx, turn.Scope.Traceparent); !r.choosesIDs() {
		return ctx
	}
	return trace.ContextWithRemoteSpanContext(ctx, trace.SpanContextFromContext(ctx).WithSpanID(turn.spanID(callID)))
}

// choosesIDs finds out by trying, with a span that never ends, so that nothing exports it.
func (r *Reporter) choosesIDs() bool {
	if known := r.choosing.Load(); known != nil {
		return *known
	}
	parent, chosen := trace.NewSpanContext(trace.SpanContextConfig{TraceID: trace.TraceID{1}, SpanID: trace.SpanID{1}}), trace.SpanID{2}
	_, probe := r.tracer.Start(withID(trace.ContextWithRemoteSpanContext(context.Background(), parent), chosen), "probe")
	got := probe.SpanContext().SpanID()
	// A provider that does nothing hands back the parent. If it is the global one, it may yet be replaced.
	if got != parent.SpanID() {
		r.choosing.Store(new(got == chosen))
	}
	return got == chosen
}

type idKey struct{}

func withID(ctx context.Context, id trace.SpanID) context.Context {
	return context.WithValue(ctx, idKey{}, id)
}

// IDGenerator makes random ids, except for a span whose id was chosen.
type IDGenerator struct{}

func (g IDGenerator) NewIDs(ctx context.Context) (traceID trace.TraceID, _ trace.SpanID) {
	for !traceID.IsValid() {
		_, _ = rand.Read(traceID[:]) // never fails
	}
	return traceID, g.NewSpanID(ctx, traceID)
}

func (IDGenerator) NewSpanID(ctx context.Context, _ trace.TraceID) trace.SpanID {
	id, _ := ctx.Value(idKey{}).(trace.SpanID)
	for !id.IsValid() {
		_, _ = rand.Read(id[:]) // never fails
	}
	return id
}
