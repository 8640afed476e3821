package activities

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/internal/hosting"
	"github.com/perdure-run/agents/internal/store/history"
	"github.com/perdure-run/agents/signals"
)

func (r *toolRun) launch(tool *hosting.WorkflowTool, arguments json.RawMessage) ending {
	// They pass through the turn's history, with those of the reply's other calls.
	if limit := 8 * r.Inline; len(arguments) > limit {
		return r.refuse(fmt.Sprintf("its arguments have %d bytes, and the limit for a workflow is %s.", len(arguments), limits.Size(limit)))
	}
	return ending{workflow: &turn.Workflow{
		ID: journal.ToolWorkflowID(r.scope.ID, r.Call.ID), Type: tool.Type, TaskQueue: tool.TaskQueue, Input: arguments, Timeout: tool.Spec().Timeout, ApprovedBy: r.Call.ApprovedBy(),
	}}
}

// stillWaiting has the server try an activity again later, which holds no worker and adds nothing to a history.
func stillWaiting(forWhat string) error {
	return temporal.NewApplicationErrorWithOptions("waiting for "+forWhat, "StillWaiting", temporal.ApplicationErrorOptions{Category: temporal.ApplicationErrorCategoryBenign})
}

func (h *host) collectTool(ctx context.Context, in turn.Collection) (result *turn.Collected, err error) {
	ctx, stop := h.keepAlive(ctx)
	defer stop()
	r := &toolRun{ToolCall: in.ToolCall}
	if r.member, err = h.bystander(ctx, in.Scope); err != nil {
		return nil, err
	}
	described, err := h.Client.DescribeWorkflowExecution(ctx, in.WorkflowID, "")
	switch {
	case history.IsNotFound(err):
		return r.cutOff(ctx, "its workflow no longer exists.")
	case err != nil:
		return nil, err
	case described.GetWorkflowExecutionInfo().GetStatus() != enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING:
	case in.Now:
		return r.cutOff(ctx, "the turn was stopped while the subagent was working.")
	default:
		return nil, stillWaiting(in.WorkflowID)
	}
	// Raw, since a result that is not plain JSON would fail to decode at every attempt.
	var raw converter.RawValue
	err = h.Client.GetWorkflow(ctx, in.WorkflowID, "").Get(ctx, &raw)
	if _, closedBadly := errors.AsType[*temporal.WorkflowExecutionError](err); err != nil && !closedBadly {
		return nil, err
	}
	if err := history.Locked(raw.Payload()); err != nil {
		return nil, err
	}
	value := json.RawMessage(raw.Payload().GetData())
	if string(raw.Payload().GetMetadata()[converter.MetadataEncoding]) == converter.MetadataEncodingBinary {
		value = journal.Inline([]byte(value)).JSON
	}
	defer func() {
		if result != nil {
			r.reportCollected(described.GetWorkflowExecutionInfo(), &result.Result)
		}
	}()
	if in.Call.Spawn == nil {
		return &turn.Collected{Result: *r.keep(ctx, r.workflowEnding(value, err))}, nil
	}
	return r.subagentResult(ctx, value, err)
}

// cutOff ends a call whose workflow gave no result. What a subagent has spent and left in doubt is read from its journal.
func (r *toolRun) cutOff(ctx context.Context, why string) (_ *turn.Collected, err error) {
	var account journal.Account
	if r.Call.Spawn != nil {
		account, err = r.journals(ctx).Account(ctx, journal.SubagentID(r.scope.ID, r.Call.ID))
	}
	return collected(journal.Uncertain(r.Call.ID, why), account), err
}

func collected(result *journal.Result, account journal.Account) *turn.Collected {
	result.Usage, result.Models = account.Usage, account.Models
	return &turn.Collected{Result: *result, Doubts: account.Doubts}
}

func (r *toolRun) workflowEnding(value json.RawMessage, closed error) ending {
	var text string
	told := causeOf(closed, func(e *temporal.ApplicationError) bool { return e.Type() == "ToolError" })
	unanswered := causeOf(closed, func(e *temporal.ApplicationError) bool {
		return e.Type() == "OutcomeUnknownError" || e.Message() == agents.ErrOutcomeUnknown.Error()
	})
	_, timedOut := errors.AsType[*temporal.TimeoutError](closed)
	switch failed, ok := errors.Unwrap(closed).(*temporal.ApplicationError); { //nolint:errorlint // one that a timeout or cancellation wraps does not count
	case ok && told != nil && r.Call.HasEffect() && tellsOfLoss(&agents.ToolError{Message: told.Message()}):
		return endWith(agents.OutcomeRan, told.Message()).inDoubt("its workflow sent a request and had no answer.")
	case ok && told != nil:
		return endWith(agents.OutcomeRan, told.Message())
	case unanswered != nil:
		return uncertain("its workflow sent a request and had no answer.")
	case ok && r.Call.HasEffect() && (timedOut || wasLost(failed)):
		return r.fail(errors.New(failed.Message())).inDoubt("its workflow sent a request and had no answer.")
	case ok:
		return r.fail(errors.New(failed.Message()))
	case closed == nil && json.Unmarshal(value, &text) == nil && text != "":
		return r.succeed(agents.ToolSpec{}, journal.TextOutput(text))
	case closed == nil:
		return r.succeed(agents.ToolSpec{}, agents.ToolOutput{StructuredContent: value})
	}
	return uncertain("its workflow was stopped, ran out of time or broke off.")
}

// causeOf finds an error in a chain that has been through Temporal, which keeps only the type's name and the text of each.
func causeOf(err error, matches func(*temporal.ApplicationError) bool) *temporal.ApplicationError {
	cause, ok := errors.AsType[*temporal.ApplicationError](err)
	if !ok || matches(cause) {
		return cause
	}
	return causeOf(cause.Unwrap(), matches)
}

func (r *toolRun) subagentResult(ctx context.Context, value json.RawMessage, closed error) (*turn.Collected, error) {
	var concluded turn.Conclusion
	refused, _ := errors.AsType[*temporal.ApplicationError](closed)
	switch cancelled, ok := errors.AsType[*temporal.CanceledError](closed); {
	case ok && cancelled.Details(&concluded) == nil, closed == nil && json.Unmarshal(value, &concluded) == nil:
	case refused != nil && refused.Type() == signals.RefusedStart:
		return &turn.Collected{Result: *journal.NotRun(r.Call.ID, "the subagent refused to start: "+limits.Clip(refused.Message(), limits.KiB/4))}, nil
	default:
		return r.cutOff(ctx, "the subagent's session was ended from outside.")
	}
	said, err := concluded.Text.Load(r.store.Loader(ctx))
	if err != nil {
		return nil, err
	}
	var end ending
	switch outcome := concluded.Outcome; {
	case outcome.Kind == journal.Completed && outcome.StopReason == "":
		end = r.succeed(agents.ToolSpec{}, journal.TextOutput(said.Text))
	case outcome.Kind == journal.Completed:
		end = endWith(agents.OutcomeRan, fmt.Sprintf("The subagent stopped early (%s). It last said: %s", outcome.StopReason, said.Text))
	case outcome.Failure != nil:
		// The message may hold what the agent's ToolErrors hides.
		end = endWith(agents.OutcomeRan, fmt.Sprintf("The subagent failed (%s), perhaps after doing part of its task.", outcome.Failure.Code))
	default:
		end = uncertain("the subagent was stopped while it was working.")
	}
	return collected(r.keep(ctx, end), concluded.Account), nil
}
