package telemetry

import (
	"context"
	"time"

	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/session"
)

// patience is well under the second after which Temporal takes a workflow for deadlocked.
const patience = 200 * time.Millisecond

// TurnEnded reports a whole turn. Workflow code calls it, so it does not wait
// long for a provider that exports each span as it ends.
func (r *Reporter) TurnEnded(ended session.EndedTurn, model agents.Model) {
	if ended.Scope.Traceparent == "" && !r.duration.Enabled(context.Background()) {
		return
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		r.reportTurn(ended, model)
	}()
	select {
	case <-done:
	case <-time.After(patience):
	}
}

func (r *Reporter) reportTurn(ended session.EndedTurn, model agents.Model) {
	turn := Turn{Scope: ended.Scope, Number: ended.Number}
	ctx := withID(under(context.Background(), turn.Scope.Traceparent), turn.spanID(""))
	o := r.begin(ctx, turn, semconv.GenAIOperationNameInvokeAgent, turn.Scope.Member(), trace.SpanKindInternal, ended.Began,
		semconv.GenAIProviderNameKey.String(describe(model).Provider), outcomeKey.String(ended.Outcome.Kind))
	o.note(stopReasonKey, string(ended.Outcome.StopReason))
	o.note(causeKey, string(ended.Outcome.Cause))
	o.used(ended.Usage)
	var code agents.Code
	if failure := ended.Outcome.Failure; failure != nil {
		code = failure.Code
	}
	o.end(ended.Ended, string(code))
}
