package activities

import (
	"context"
	"encoding/json"
	"errors"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/internal/step"
	"github.com/perdure-run/agents/internal/store/history"
	"github.com/perdure-run/agents/signals"
)

// stillWaiting has the server try an activity again later, which holds no worker and adds nothing to a history.
func stillWaiting(forWhat string) error {
	return temporal.NewApplicationErrorWithOptions("waiting for "+forWhat, "StillWaiting", temporal.ApplicationErrorOptions{Category: temporal.ApplicationErrorCategoryBenign})
}

func (h *host) collectTool(ctx context.Context, in turn.Collection) (result *turn.Collected, _ error) {
	described, err := h.Client.DescribeWorkflowExecution(ctx, in.WorkflowID, "")
	run := described.GetWorkflowExecutionInfo()
	switch {
	case in.Concluded != nil:
		if result, err = h.steps.SubagentEnded(ctx, in.ToolCall, *in.Concluded); err == nil && run != nil {
			h.steps.ReportCollected(in.ToolCall, run.GetStartTime().AsTime(), h.Now(), &result.Result)
		}
		return result, err
	case history.IsNotFound(err):
		return h.cutOff(ctx, in.ToolCall, "its workflow no longer exists.")
	case err != nil:
		return nil, err
	case run.GetStatus() != enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING:
	case in.Now:
		return h.cutOff(ctx, in.ToolCall, "the turn was stopped while the subagent was working.")
	default:
		return nil, stillWaiting(in.WorkflowID)
	}
	// Raw, since a result that is not plain JSON would fail to decode at every attempt.
	var raw converter.RawValue
	closed := h.Client.GetWorkflow(ctx, in.WorkflowID, "").Get(ctx, &raw)
	if _, closedBadly := errors.AsType[*temporal.WorkflowExecutionError](closed); closed != nil && !closedBadly {
		return nil, closed
	}
	if err := history.Locked(raw.Payload()); err != nil {
		return nil, err
	}
	value := json.RawMessage(raw.Payload().GetData())
	if string(raw.Payload().GetMetadata()[converter.MetadataEncoding]) == converter.MetadataEncodingBinary {
		value = journal.Inline([]byte(value)).JSON
	}
	if in.Call.Spawn == nil {
		result, err = h.steps.WorkflowEnded(ctx, in.ToolCall, workflowEnd(value, closed))
	} else {
		result, err = h.subagentResult(ctx, in.ToolCall, value, closed)
	}
	if err == nil {
		h.steps.ReportCollected(in.ToolCall, run.GetStartTime().AsTime(), run.GetCloseTime().AsTime(), &result.Result)
	}
	return result, err
}

// cutOff ends a call whose workflow gave no result. What a subagent has spent and left in doubt is read from its journal.
func (h *host) cutOff(ctx context.Context, call turn.ToolCall, why string) (_ *turn.Collected, err error) {
	var account journal.Account
	if call.Call.Spawn != nil {
		account, err = h.journals(ctx).Account(ctx, journal.SubagentID(call.Scope.ID, call.Call.ID))
	}
	return step.Collected(journal.Uncertain(call.Call.ID, why), account), err
}

func workflowEnd(value json.RawMessage, closed error) step.WorkflowEnd {
	end := step.WorkflowEnd{Value: value, Stopped: closed != nil}
	end.Unanswered = causeOf(closed, func(e *temporal.ApplicationError) bool {
		// Temporal keeps only the name of an error's type. The second is in histories of the first release.
		return e.Type() == "UnconfirmedError" || e.Type() == "OutcomeUnknownError" || e.Message() == agents.ErrOutcomeUnknown.Error()
	}) != nil
	if failed, ok := errors.Unwrap(closed).(*temporal.ApplicationError); ok { //nolint:errorlint // one that a timeout or cancellation wraps does not count
		end.Failure, end.Causes = errors.New(failed.Message()), failed
		_, end.TimedOut = errors.AsType[*temporal.TimeoutError](closed)
		if told := causeOf(closed, func(e *temporal.ApplicationError) bool { return e.Type() == "ToolError" }); told != nil {
			end.Failure = &agents.ToolError{Message: told.Message()}
		}
	}
	return end
}

// causeOf finds an error in a chain that has been through Temporal, which keeps only the type's name and the text of each.
func causeOf(err error, matches func(*temporal.ApplicationError) bool) *temporal.ApplicationError {
	cause, ok := errors.AsType[*temporal.ApplicationError](err)
	if !ok || matches(cause) {
		return cause
	}
	return causeOf(cause.Unwrap(), matches)
}

func (h *host) subagentResult(ctx context.Context, call turn.ToolCall, value json.RawMessage, closed error) (*turn.Collected, error) {
	var concluded turn.Conclusion
	refused, _ := errors.AsType[*temporal.ApplicationError](closed)
	switch cancelled, ok := errors.AsType[*temporal.CanceledError](closed); {
	case ok && cancelled.Details(&concluded) == nil, closed == nil && json.Unmarshal(value, &concluded) == nil:
		return h.steps.SubagentEnded(ctx, call, concluded)
	case refused != nil && refused.Type() == signals.RefusedStart:
		return &turn.Collected{Result: *journal.NotRun(call.Call.ID, "the subagent refused to start: "+limits.Clip(refused.Message(), limits.KiB/4))}, nil
	}
	return h.cutOff(ctx, call, "the subagent's session was ended from outside.")
}
