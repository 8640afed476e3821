package telemetry

import (
	"context"
	"encoding/json"
	"time"

	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/perdure-run/agents"
)

// A ToolCall is one attempt at a call.
type ToolCall struct {
	Turn      Turn
	ID, Tool  string
	Arguments json.RawMessage
	Attempt   int
}

// A ToolEnd is how an attempt ended. One that asks for a sign-in has no outcome.
type ToolEnd struct {
	Output  agents.ToolOutput
	Outcome agents.Outcome
	IsError bool
}

// Tool reports a call that run makes on this worker.
func (r *Reporter) Tool(ctx context.Context, call ToolCall, run func(context.Context) ToolEnd) {
	o := r.beginTool(r.within(ctx, call.Turn, ""), call, time.Now())
	end := run(o.ctx)
	o.endTool(time.Now(), end)
}

// Launching returns the traceparent for the work of a call that goes on as a workflow.
func (r *Reporter) Launching(turn Turn, callID string) string {
	return Traceparent(r.within(context.Background(), turn, callID))
}

// Collected reports a call that went on as a workflow, which has closed.
func (r *Reporter) Collected(call ToolCall, began, ended time.Time, end ToolEnd) {
	ctx := withID(r.within(context.Background(), call.Turn, ""), call.Turn.spanID(call.ID))
	r.beginTool(ctx, call, began).endTool(ended, end)
}

func (r *Reporter) beginTool(ctx context.Context, call ToolCall, began time.Time) *operation {
	o := r.begin(ctx, call.Turn, semconv.GenAIOperationNameExecuteTool, call.Tool, trace.SpanKindInternal, began, semconv.GenAIToolName(call.Tool))
	o.note(semconv.GenAIToolCallIDKey, call.ID)
	o.note(semconv.GenAIToolTypeKey, "function")
	o.count(attemptKey, call.Attempt)
	if o.showsContent() {
		o.note(semconv.GenAIToolCallArgumentsKey, clip(string(call.Arguments)))
	}
	return o
}

func (o *operation) endTool(at time.Time, end ToolEnd) {
	o.note(toolOutcomeKey, string(end.Outcome))
	if end.IsError {
		o.end(at, "tool_error")
		return
	}
	if o.showsContent() {
		o.note(semconv.GenAIToolCallResultKey, resultText(end.Output))
	}
	o.end(at, "")
}
