package cli_test

import (
	"context"
	"encoding/hex"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/propagation"
	metricspb "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	tracespb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	spanpb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/connect"
	"github.com/perdure-run/agents/examples/reviewer"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// A collector is an OTLP endpoint: for traces and metrics over HTTP, and for traces over gRPC.
type collector struct {
	tracespb.UnimplementedTraceServiceServer
	t       *testing.T
	mu      sync.Mutex
	spans   []*spanpb.Span
	metrics []string
}

func (c *collector) Export(_ context.Context, request *tracespb.ExportTraceServiceRequest) (*tracespb.ExportTraceServiceResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, resource := range request.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			c.spans = append(c.spans, scope.GetSpans()...)
		}
	}
	return &tracespb.ExportTraceServiceResponse{}, nil
}

func (c *collector) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	assert.NoError(c.t, err)
	if r.URL.Path == "/v1/traces" {
		var request tracespb.ExportTraceServiceRequest
		assert.NoError(c.t, proto.Unmarshal(body, &request))
		_, _ = c.Export(r.Context(), &request)
		return
	}
	var request metricspb.ExportMetricsServiceRequest
	assert.NoError(c.t, proto.Unmarshal(body, &request))
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, resource := range request.GetResourceMetrics() {
		for _, scope := range resource.GetScopeMetrics() {
			for _, metric := range scope.GetMetrics() {
				c.metrics = append(c.metrics, metric.GetName())
			}
		}
	}
}

// family gives each span as "parent > name". A parent that was not received is named by its id.
func (c *collector) family() (pairs []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, span := range c.spans {
		parent := hex.EncodeToString(span.GetParentSpanId())
		if i := slices.IndexFunc(c.spans, func(other *spanpb.Span) bool { return slices.Equal(other.GetSpanId(), span.GetParentSpanId()) }); i >= 0 {
			parent = c.spans[i].GetName()
		}
		pairs = append(pairs, parent+" > "+span.GetName())
	}
	return pairs
}

func TestATurnIsOneTraceAndReplayAddsNoSpan(t *testing.T) {
	t.Parallel()
	received, data := &collector{t: t}, t.TempDir()
	endpoint := httptest.NewServer(received)
	defer endpoint.Close()
	// during runs a step on a new process, which replays the session and flushes its spans as it stops.
	during := func(step func(*connect.Runtime)) {
		env := []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + endpoint.URL, "OTEL_TRACES_EXPORTER=otlp", "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf"}
		dev, err := rig.Start(env, binary, "dev", "--data", data, "--port", "0", "--ui-port", "0", "--ask")
		require.NoError(t, err)
		defer dev.Kill()
		runtime, err := connect.Open(t.Context(), &connect.Options{DataDir: data})
		require.NoError(t, err)
		step(runtime)
		runtime.Close()
		require.Zero(t, dev.Stop(syscall.SIGTERM), dev.Output())
	}
	const traceID, callerID = "0123456789abcdef0123456789abcdef", "00000000000ca11e"
	ctx := propagation.TraceContext{}.Extract(t.Context(), propagation.MapCarrier{"traceparent": "00-" + traceID + "-" + callerID + "-01"})

	var approval agents.Callback
	during(func(r *connect.Runtime) {
		session, err := r.Client().StartSession(ctx, "payment-reviewer", nil)
		require.NoError(t, err)
		// A turn that has ended is there for the replay to report again.
		_, err = session.Run(ctx, agents.Text("Hello."), nil)
		require.NoError(t, err)
		record, err := session.Run(ctx, agents.Text(reviewer.ReviewMessage), nil)
		require.NoError(t, err)
		approval = record.(*agents.Blocked).Callbacks[0]
	})
	restarted := time.Now()
	during(func(r *connect.Runtime) {
		turn := r.Client().Session(approval.SessionID).Turn(approval.TurnID)
		_, err := turn.Answer(t.Context(), approval.ID, agents.Allow(), nil)
		require.NoError(t, err)
		record, err := turn.Result(t.Context(), nil)
		require.NoError(t, err)
		require.IsType(t, &agents.Completed{}, record)
	})

	const turn = "invoke_agent payment-reviewer"
	const chat = turn + " > chat scripted"
	require.Equal(t, []string{
		chat, callerID + " > " + turn,
		chat, turn + " > execute_tool client.get_alert", chat, turn + " > execute_tool client.open_case", chat, callerID + " > " + turn,
	}, received.family())
	review := received.spans[len(received.spans)-1]
	require.Less(t, review.GetStartTimeUnixNano(), uint64(restarted.UnixNano()))
	require.Greater(t, review.GetEndTimeUnixNano(), uint64(restarted.UnixNano()))
	for i, span := range received.spans {
		require.Equal(t, traceID, hex.EncodeToString(span.GetTraceId()))
		require.NotContains(t, span.String(), "Review alert")
		if i >= 2 && span != review {
			require.Equal(t, review.GetSpanId(), span.GetParentSpanId())
		}
	}
	require.Subset(t, received.metrics, []string{"gen_ai.client.operation.duration", "gen_ai.client.token.usage"})
}

func TestWorkerExportsOverGRPC(t *testing.T) {
	t.Parallel()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	received, server := &collector{t: t}, grpc.NewServer()
	tracespb.RegisterTraceServiceServer(server, received)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()

	name := newID()
	file, err := agentFile(name)
	require.NoError(t, err)
	env := []string{"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=http://" + listener.Addr().String(), "OTEL_EXPORTER_OTLP_PROTOCOL=grpc"}
	worker, err := rig.Start(env, binary, "worker", "--data", sharedData, "--agent", file)
	require.NoError(t, err)
	defer worker.Kill()
	perdure(t, "run", name, "Hello.").exits(0)
	require.Zero(t, worker.Stop(syscall.SIGTERM), worker.Output())
	require.Equal(t, []string{" > message " + name, "invoke_agent " + name + " > chat scripted", "message " + name + " > invoke_agent " + name}, received.family())

	invocation{env: []string{"OTEL_TRACES_EXPORTER=zipkin"}}.run(t, "worker", "--agent", file).exits(1).says(`OTEL_TRACES_EXPORTER is "zipkin"`)
}
