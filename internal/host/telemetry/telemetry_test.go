package telemetry_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	temporal "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/host/telemetry"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/worker"
)

func TestOneTraceRunsFromTheCallerThroughASubagent(t *testing.T) {
	f := start(t, manager(clerk()), agentstest.Options{}, withGenerator)
	f.run("secret message", nil)

	const turn = "caller > invoke_agent manager"
	const sub = turn + " > execute_tool agents.spawn > invoke_agent clerk"
	require.Equal(t, []string{
		"caller", turn, turn + " > chat scripted", turn + " > chat scripted", turn + " > execute_tool agents.spawn",
		sub, sub + " > chat scripted", sub + " > chat scripted", sub + " > execute_tool client.look_up", sub + " > execute_tool client.look_up > query",
	}, f.paths())
	require.Equal(t, map[string]string{
		"gen_ai.operation.name": "invoke_agent", "gen_ai.provider.name": "scripted", "gen_ai.agent.name": "manager", "gen_ai.conversation.id": f.ID(),
		"gen_ai.usage.input_tokens": "400", "gen_ai.usage.output_tokens": "28", "perdure.turn.id": "turn-1", "perdure.turn.outcome": "completed",
	}, attributes(f.named("invoke_agent manager")[0]))
	require.Subset(t, attributes(f.named("execute_tool client")[0]), map[string]string{
		"gen_ai.tool.name": "client.look_up", "gen_ai.tool.call.id": "call-1-1-1", "gen_ai.agent.name": "clerk", "perdure.tool.outcome": "ran",
	})
	for _, span := range f.spans.Ended() {
		require.NotContains(t, fmt.Sprint(attributes(span), span.Events(), span.Status()), "secret")
	}
}

func TestWithoutTheGeneratorEverySpanHangsFromTheCaller(t *testing.T) {
	for _, sampler := range []sdktrace.Sampler{sdktrace.AlwaysSample(), sdktrace.ParentBased(sdktrace.AlwaysSample())} {
		f := start(t, manager(clerk()), agentstest.Options{}, sdktrace.WithSampler(sampler))
		f.run("Go.", nil)
		require.Equal(t, []string{
			"caller", "caller > chat scripted", "caller > execute_tool agents.spawn", "caller > execute_tool client.look_up",
			"caller > execute_tool client.look_up > query", "caller > invoke_agent clerk", "caller > invoke_agent manager",
		}, slices.Compact(f.paths()))
	}
}

func TestAMessageWithNoSpanOrAMalformedOneBeginsATrace(t *testing.T) {
	for _, traceparent := range []string{"", "00-nonsense"} {
		f := start(t, &agents.Agent{Name: "echo", Model: scripted(agentstest.Say("Hello."))}, agentstest.Options{}, withGenerator)
		message := signals.Message{Text: "Hello.", Traceparent: traceparent}
		require.NoError(t, f.kit.Temporal().SignalWorkflow(t.Context(), signals.SessionWorkflowID(f.ID()), "", signals.MessageSignal, message))
		f.kit.Skip(0)
		require.Equal(t, []string{"message echo", "message echo > invoke_agent echo", "message echo > invoke_agent echo > chat scripted"}, f.paths())
	}
}

func TestATraceThatIsNotSampledHasNoSpanAtAll(t *testing.T) {
	f := start(t, manager(clerk()), agentstest.Options{}, withGenerator, sdktrace.WithSampler(sdktrace.ParentBased(sdktrace.NeverSample())))
	record, err := f.Run(t.Context(), agents.Text("Go."), nil)
	require.NoError(t, err)
	require.IsType(t, &agents.Completed{}, record)
	require.Empty(t, f.spans.Started())
}

func TestARepeatFromAnotherTraceMatchesItsKeyAndAddsNoSpan(t *testing.T) {
	f := start(t, clerk(), agentstest.Options{}, withGenerator)
	first := f.run("Go.", &starter.RunOptions{IdempotencyKey: "once"})
	before := f.paths()
	require.Equal(t, first, f.run("Go.", &starter.RunOptions{IdempotencyKey: "once"}))
	require.Equal(t, append([]string{"caller"}, before...), f.paths())

	f.run("Again.", nil)
	turns := f.named("invoke_agent")
	require.Len(t, turns, 2)
	require.NotEqual(t, turns[0].SpanContext().TraceID(), turns[1].SpanContext().TraceID())
	require.NotEqual(t, turns[0].SpanContext().SpanID(), turns[1].SpanContext().SpanID())
}

func TestASpanLastsAsLongAsItsTurnOrWorkflow(t *testing.T) {
	ship := func(ctx workflow.Context, _ struct{}) (string, error) {
		return "shipped", workflow.Sleep(ctx, 48*time.Hour)
	}
	f := start(t, &agents.Agent{
		Name: "shipper", PermissionMode: agents.PermissionAsk, Model: scripted(agentstest.CallTool("client.ship", `{}`), agentstest.Say("Done.")),
		Tools: []agents.Tool{worker.NewWorkflowTool("ship", "Ship it.", ship, &worker.WorkflowToolOptions{WorkflowType: "Ship"})},
	}, agentstest.Options{Register: func(r temporal.Registry) { r.RegisterWorkflowWithOptions(ship, workflow.RegisterOptions{Name: "Ship"}) }}, withGenerator)
	blocked := f.run("Go.", nil).(*agents.Blocked)
	f.kit.Skip(24 * time.Hour)
	_, err := f.Answer(t.Context(), blocked.Callbacks[0].ID, agents.Allow(), nil)
	require.NoError(t, err)
	f.kit.Skip(7 * 24 * time.Hour)

	for name, want := range map[string]time.Duration{"invoke_agent": 72 * time.Hour, "execute_tool": 48 * time.Hour} {
		spans := f.named(name)
		require.Len(t, spans, 1)
		require.Equal(t, want, spans[0].EndTime().Sub(spans[0].StartTime()), name)
	}
}

func TestAnInterruptedTreeLeavesNoOrphan(t *testing.T) {
	sub := clerk()
	sub.Model = scripted(agentstest.Reply{Text: "Thinking", Wait: make(chan struct{})})
	f := start(t, manager(sub), agentstest.Options{}, withGenerator)
	turn, err := f.StartTurn(t.Context(), agents.Text("Go."), nil)
	require.NoError(t, err)
	f.kit.Skip(0)
	require.NoError(t, turn.Interrupt(t.Context(), nil))
	f.kit.Skip(0)

	require.Contains(t, f.paths(), "message manager > invoke_agent manager > execute_tool agents.spawn > invoke_agent clerk > chat scripted")
	require.Subset(t, attributes(f.named("invoke_agent manager")[0]), map[string]string{"perdure.turn.outcome": "interrupted", "perdure.turn.cause": "interrupted"})
}

func TestFailuresGiveTheirCodeAndNotTheirText(t *testing.T) {
	f := start(t, &agents.Agent{
		Name:       "unlucky",
		Model:      scripted(agentstest.Reply{Status: http.StatusServiceUnavailable, ErrorMessage: "secret outage"}),
		Fallbacks:  []agents.Model{scripted(agentstest.CallTool("client.fail", `{}`))},
		Tools:      []agents.Tool{agents.NewTool("fail", "Fail.", func(context.Context, struct{}) (string, error) { panic("secret panic") }, nil)},
		ToolErrors: agents.RaiseToolErrors,
	}, agentstest.Options{}, withGenerator)
	require.IsType(t, &agents.Failed{}, f.run("Go.", nil))

	var got []string
	for _, span := range f.spans.Ended() {
		all := attributes(span)
		got = append(got, strings.Join([]string{span.Name(), all["error.type"], all["perdure.model.fallback"]}, ","))
		require.Equal(t, all["error.type"] != "", span.Status().Code == codes.Error)
		require.NotContains(t, fmt.Sprint(all, span.Events(), span.Status()), "secret")
	}
	require.Equal(t, []string{
		"chat scripted,completion_unavailable,", "chat scripted,,1", "execute_tool client.fail,tool_error,", "invoke_agent unlucky,tool_raised,", "caller,,",
	}, got)
}

func TestASummaryIsAModelCallOfItsTurn(t *testing.T) {
	f := start(t, &agents.Agent{Name: "reader", Model: scripted(agentstest.Say("<summary>Words.</summary>")), AutoCompactThreshold: 2000}, agentstest.Options{}, withGenerator)
	for range 2 {
		require.IsType(t, &agents.Completed{}, f.run(strings.Repeat("word ", 1000), nil))
	}
	calls := f.named("chat")
	summary, answer := calls[1], calls[len(calls)-1]
	require.Equal(t, "true", attributes(summary)["perdure.model.compaction"])
	require.NotContains(t, attributes(answer), "perdure.model.compaction")
	require.Equal(t, f.named("invoke_agent")[1].SpanContext().SpanID(), summary.Parent().SpanID())
}

func TestContentIsCapturedOnlyOnRequest(t *testing.T) {
	for _, c := range []struct {
		variable string
		option   *bool
		captured bool
	}{{"True", nil, true}, {"SPAN_ONLY", nil, true}, {"", new(true), true}, {"true", new(false), false}, {"EVENT_ONLY", nil, false}} {
		t.Setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", c.variable)
		f := start(t, clerk(), agentstest.Options{Telemetry: worker.Telemetry{CaptureContent: c.option}})
		f.run("secret message", nil)
		chat, tool := attributes(f.named("chat")[1]), attributes(f.named("execute_tool")[0])
		if !c.captured {
			require.NotContains(t, fmt.Sprint(chat, tool), "secret")
			continue
		}
		require.JSONEq(t, `[{"type": "text", "content": "secret instructions"}]`, chat["gen_ai.system_instructions"])
		require.JSONEq(t, `[
			{"role": "user", "parts": [{"type": "text", "content": "secret message"}]},
			{"role": "assistant", "parts": [{"type": "tool_call", "id": "call-1-1-1", "name": "client.look_up", "arguments": {"id": "secret id"}}]},
			{"role": "tool", "parts": [{"type": "tool_call_response", "id": "call-1-1-1", "response": "secret result"}]}
		]`, chat["gen_ai.input.messages"])
		require.JSONEq(t, `[{"role": "assistant", "parts": [{"type": "text", "content": "secret reply"}], "finish_reason": "stop"}]`, chat["gen_ai.output.messages"])
		require.Subset(t, tool, map[string]string{"gen_ai.tool.call.arguments": `{"id":"secret id"}`, "gen_ai.tool.call.result": "secret result"})
	}
}

func TestCapturedContentIsBoundedAndSurvivesBrokenArguments(t *testing.T) {
	agent := clerk()
	agent.Model = scripted(agentstest.CallTool("client.look_up", `{"id":`), agentstest.Say("Read."))
	f := start(t, agent, agentstest.Options{Telemetry: worker.Telemetry{CaptureContent: new(true)}})
	for i := range 10 {
		require.IsType(t, &agents.Completed{}, f.run(fmt.Sprintf("Part %d.%s", i, strings.Repeat(" word", 10_000)), nil))
	}
	calls := f.named("chat")
	require.Contains(t, attributes(calls[0])["gen_ai.output.messages"], `"arguments":"{\"id\":"`)
	input := attributes(calls[len(calls)-1])["gen_ai.input.messages"]
	require.Less(t, len(input), 66_000)
	require.Contains(t, input, "Part 9.")
	require.NotContains(t, input, "Part 0.")
}

func TestMetricsNeedNoTracesAndCountEachTokenOnce(t *testing.T) {
	f := start(t, manager(clerk()), agentstest.Options{}, sdktrace.WithSampler(sdktrace.NeverSample()))
	f.run("Go.", nil)
	var collected metricdata.ResourceMetrics
	require.NoError(t, f.metrics.Collect(t.Context(), &collected))

	operations, tokens := map[string]uint64{}, map[string]int64{}
	for _, m := range collected.ScopeMetrics[0].Metrics {
		switch data := m.Data.(type) {
		case metricdata.Histogram[float64]:
			require.Equal(t, "gen_ai.client.operation.duration s", m.Name+" "+m.Unit)
			for _, point := range data.DataPoints {
				name, _ := point.Attributes.Value("gen_ai.operation.name")
				operations[name.AsString()] += point.Count
				require.InDelta(t, 81.92, slices.Max(point.Bounds), 1e-9)
				require.False(t, point.Attributes.HasValue("gen_ai.conversation.id"))
			}
		case metricdata.Histogram[int64]:
			require.Equal(t, "gen_ai.client.token.usage {token}", m.Name+" "+m.Unit)
			for _, point := range data.DataPoints {
				kind, _ := point.Attributes.Value("gen_ai.token.type")
				tokens[kind.AsString()] += point.Sum
			}
		}
	}
	require.Equal(t, map[string]uint64{"invoke_agent": 2, "chat": 4, "execute_tool": 2}, operations)
	require.Equal(t, map[string]int64{"input": 400, "output": 28}, tokens)
}

// stuck is a processor that exports each span as it ends, to a collector that does not answer.
type stuck struct {
	sdktrace.SpanProcessor
	until <-chan struct{}
}

func (s stuck) OnEnd(span sdktrace.ReadOnlySpan) {
	if strings.HasPrefix(span.Name(), "invoke_agent") {
		<-s.until
	}
}

func TestAStuckExporterDoesNotHoldUpASession(t *testing.T) {
	f := start(t, clerk(), agentstest.Options{}, sdktrace.WithSpanProcessor(stuck{sdktrace.NewSimpleSpanProcessor(nil), t.Context().Done()}))
	require.IsType(t, &agents.Completed{}, f.run("Go.", nil))
}

func TestWithNoProviderNothingIsAddedToAHistory(t *testing.T) {
	reporter, err := telemetry.New(telemetry.Options{})
	require.NoError(t, err)
	require.Empty(t, telemetry.Traceparent(t.Context()))
	require.Empty(t, reporter.Caller(journal.Scope{ID: "s"}, ""))
	require.Empty(t, reporter.Launching(telemetry.Turn{Number: 1}, "call-1-1-1"))
}

func BenchmarkModelCallWithNoProvider(b *testing.B) {
	reporter, err := telemetry.New(telemetry.Options{})
	require.NoError(b, err)
	call, reply := telemetry.ModelCall{Model: scripted(agentstest.Say("")), Request: &agents.ModelRequest{}}, &agents.ModelReply{}
	for b.Loop() {
		_, _ = reporter.Chat(b.Context(), call, func(context.Context) (*agents.ModelReply, error) { return reply, nil })
	}
}
