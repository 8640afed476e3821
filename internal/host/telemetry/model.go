package telemetry

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/perdure-run/agents"
)

// A ModelCall is one request to one model.
type ModelCall struct {
	Turn    Turn
	Model   agents.Model
	Request *agents.ModelRequest
	Attempt int
	// Fallback counts from 1, and is 0 for the agent's own model.
	Fallback   int
	Compaction bool
}

// Chat reports a model call, which ask makes.
func (r *Reporter) Chat(ctx context.Context, call ModelCall, ask func(context.Context) (*agents.ModelReply, error)) (*agents.ModelReply, error) {
	info, request := describe(call.Model), call.Request
	name := cmp.Or(request.Model, info.Name)
	dimensions := []attribute.KeyValue{semconv.GenAIProviderNameKey.String(info.Provider)}
	if name != "" {
		dimensions = append(dimensions, semconv.GenAIRequestModel(name))
	}
	o := r.begin(r.within(ctx, call.Turn, ""), call.Turn, semconv.GenAIOperationNameChat, name, trace.SpanKindClient, time.Now(), dimensions...)
	if o.span.IsRecording() {
		o.asked(call)
	}

	reply, err := ask(o.ctx)
	switch failed, isFailure := errors.AsType[*agents.ModelError](err); {
	case err == nil:
		o.answered(reply)
		o.end(time.Now(), "")
	case isFailure:
		o.end(time.Now(), string(cmp.Or(failed.Code, agents.CodeCompletionFailed)))
	default:
		o.end(time.Now(), "cancelled")
	}
	return reply, err
}

func (o *operation) asked(call ModelCall) {
	request := call.Request
	o.count(attemptKey, call.Attempt)
	o.count(fallbackKey, call.Fallback)
	o.count(semconv.GenAIRequestMaxTokensKey, request.MaxOutputTokens)
	if call.Compaction {
		o.span.SetAttributes(compactionKey.Bool(true))
	}
	if request.Temperature != nil {
		o.span.SetAttributes(semconv.GenAIRequestTemperature(*request.Temperature))
	}
	if len(request.OutputSchema) > 0 {
		o.span.SetAttributes(semconv.GenAIOutputTypeJSON)
	}
	if o.showsContent() {
		o.note(semconv.GenAISystemInstructionsKey, instructionsJSON(request.Instructions))
		o.note(semconv.GenAIInputMessagesKey, inputJSON(request.Messages))
	}
}

func (o *operation) answered(reply *agents.ModelReply) {
	finish := "stop"
	if reply.Truncated {
		finish = "length"
	} else if len(reply.ToolCalls) > 0 {
		finish = "tool_call"
	}
	if o.span.IsRecording() {
		o.span.SetAttributes(semconv.GenAIResponseFinishReasons(finish))
		o.used(reply.Usage)
	}
	if o.showsContent() {
		o.note(semconv.GenAIOutputMessagesKey, outputJSON(reply, finish))
	}
	// A provider that gave no count has not used zero tokens.
	if reply.Usage.Total() > 0 && o.tokens.Enabled(o.ctx) {
		o.tokens.Record(o.ctx, int64(reply.Usage.Input), metric.WithAttributes(append(slices.Clip(o.dimensions), semconv.GenAITokenTypeInput)...))
		o.tokens.Record(o.ctx, int64(reply.Usage.Output), metric.WithAttributes(append(slices.Clip(o.dimensions), semconv.GenAITokenTypeOutput)...))
	}
}
