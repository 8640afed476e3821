package step

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/core/loss"
	"github.com/perdure-run/agents/internal/core/turn"
)

// A WorkflowTool runs as a Temporal workflow, which takes the arguments and returns the result.
type WorkflowTool struct {
	agents.Tool
	Type, TaskQueue string
}

// Spec gives the kind [agents.ToolWorkflow].
func (t *WorkflowTool) Spec() agents.ToolSpec {
	spec := t.Tool.Spec()
	spec.Kind = agents.ToolWorkflow
	return spec
}

func (r *toolRun) launch(tool *WorkflowTool, arguments json.RawMessage) ending {
	// They pass through the turn's history, with those of the reply's other calls.
	if limit := 8 * r.Inline; len(arguments) > limit {
		return r.refuse(fmt.Sprintf("its arguments have %d bytes, and the limit for a workflow is %s.", len(arguments), limits.Size(limit)))
	}
	return ending{workflow: &turn.Workflow{
		ID: journal.ToolWorkflowID(r.scope.ID, r.Call.ID), Type: tool.Type, TaskQueue: tool.TaskQueue, Input: arguments, Timeout: tool.Spec().Timeout, ApprovedBy: r.Call.ApprovedBy(),
	}}
}

// A WorkflowEnd is how a tool's workflow closed.
type WorkflowEnd struct {
	// Value is what it returned, unless it was Stopped short of that.
	Value   json.RawMessage
	Stopped bool
	// Failure is its own error, if it has one, and Causes the whole chain that led to it.
	Failure, Causes error
	// Unanswered says that it told of a request with no answer, and TimedOut that something in it ran out of time.
	Unanswered, TimedOut bool
}

// WorkflowEnded makes the result of a call that ran as a workflow.
func (h *Host) WorkflowEnded(ctx context.Context, call turn.ToolCall, closed WorkflowEnd) (*turn.Collected, error) {
	m, err := h.bystander(ctx, call.Scope)
	if err != nil {
		return nil, err
	}
	r := &toolRun{member: m, ToolCall: call}
	return &turn.Collected{Result: *r.keep(ctx, r.workflowEnding(closed))}, nil
}

func (r *toolRun) workflowEnding(closed WorkflowEnd) ending {
	const lost = "its workflow sent a request and had no answer."
	var text string
	switch told, _ := errors.AsType[*agents.ToolError](closed.Failure); {
	case told != nil && r.Call.HasEffect() && loss.IsToldOf(told):
		return endWith(agents.OutcomeRan, told.Message).inDoubt(lost)
	case told != nil:
		return endWith(agents.OutcomeRan, told.Message)
	case closed.Unanswered:
		return uncertain(lost)
	case closed.Failure != nil && r.Call.HasEffect() && (closed.TimedOut || loss.WasLost(closed.Causes)):
		return r.fail(closed.Failure).inDoubt(lost)
	case closed.Failure != nil:
		return r.fail(closed.Failure)
	case closed.Stopped:
		return uncertain("its workflow was stopped, ran out of time or broke off.")
	case json.Unmarshal(closed.Value, &text) == nil && text != "":
		return r.succeed(agents.ToolSpec{}, journal.TextOutput(text))
	}
	return r.succeed(agents.ToolSpec{}, agents.ToolOutput{StructuredContent: closed.Value})
}
