package telemetry_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/worker"
)

var withGenerator = sdktrace.WithIDGenerator(worker.IDGenerator{})

// A traced is one session on a kit that records its telemetry.
type traced struct {
	*starter.Session
	t       *testing.T
	kit     *agentstest.Kit
	tracer  trace.Tracer
	spans   *tracetest.SpanRecorder
	metrics *sdkmetric.ManualReader
}

func start(t *testing.T, agent *agents.Agent, options agentstest.Options, tracing ...sdktrace.TracerProviderOption) *traced {
	f := &traced{t: t, spans: tracetest.NewSpanRecorder(), metrics: sdkmetric.NewManualReader()}
	provider := sdktrace.NewTracerProvider(append(tracing, sdktrace.WithSpanProcessor(f.spans))...)
	options.Telemetry.TracerProvider, options.Telemetry.MeterProvider = provider, sdkmetric.NewMeterProvider(sdkmetric.WithReader(f.metrics))
	f.tracer, f.kit = provider.Tracer("test"), agentstest.New(t, agent, &options)
	var err error
	f.Session, err = f.kit.Client().StartSession(t.Context(), agent.Name, nil)
	require.NoError(t, err)
	return f
}

// run runs a turn under a span named "caller".
func (f *traced) run(text string, opts *starter.RunOptions) agents.Record {
	ctx, span := f.tracer.Start(f.t.Context(), "caller")
	defer span.End()
	record, err := f.Run(ctx, agents.Text(text), opts)
	require.NoError(f.t, err)
	return record
}

// paths names each span after its ancestors, sorted. A parent that was never ended, or is in another trace, is "?".
func (f *traced) paths() (paths []string) {
	spans := f.spans.Ended()
	var pathOf func(sdktrace.ReadOnlySpan) string
	pathOf = func(span sdktrace.ReadOnlySpan) string {
		if !span.Parent().IsValid() {
			return span.Name()
		}
		for _, other := range spans {
			if c := other.SpanContext(); c.SpanID() == span.Parent().SpanID() && c.TraceID() == span.SpanContext().TraceID() {
				return pathOf(other) + " > " + span.Name()
			}
		}
		return "? > " + span.Name()
	}
	for _, span := range spans {
		paths = append(paths, pathOf(span))
	}
	slices.Sort(paths)
	return paths
}

// named returns the spans of an operation in the order that they ended.
func (f *traced) named(prefix string) []sdktrace.ReadOnlySpan {
	return slices.DeleteFunc(f.spans.Ended(), func(span sdktrace.ReadOnlySpan) bool { return !strings.HasPrefix(span.Name(), prefix) })
}

func attributes(span sdktrace.ReadOnlySpan) map[string]string {
	all := map[string]string{}
	for _, attribute := range span.Attributes() {
		all[string(attribute.Key)] = attribute.Value.String()
	}
	return all
}

func scripted(replies ...agentstest.Reply) agents.Model {
	for i := range replies {
		replies[i].Usage = agents.Usage{Input: 100, Output: 7}
	}
	return agentstest.NewModel(agentstest.Sequence(replies...))
}

// clerk has the word "secret" in all of its content.
func clerk() *agents.Agent {
	type order struct {
		ID string `json:"id"`
	}
	return &agents.Agent{
		Name: "clerk", Description: "Looks orders up.", Instructions: "secret instructions",
		Model: scripted(agentstest.CallTool("client.look_up", `{"id":"secret id"}`), agentstest.Say("secret reply")),
		Tools: []agents.Tool{agents.NewTool("look_up", "Look an order up.", func(ctx context.Context, _ order) (string, error) {
			_, span := trace.SpanFromContext(ctx).TracerProvider().Tracer("test").Start(ctx, "query")
			span.End()
			return "secret result", nil
		}, nil)},
	}
}

func manager(sub *agents.Agent) *agents.Agent {
	return &agents.Agent{
		Name: "manager", Subagents: []*agents.Agent{sub},
		Model: scripted(agentstest.CallTool(agents.SpawnTool, `{"agent":"clerk","task":"secret task"}`), agentstest.Say("Done.")),
	}
}
