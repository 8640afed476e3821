package worker

import (
	"cmp"
	"context"
	"reflect"
	"runtime"
	"strings"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/step"
	"github.com/perdure-run/agents/signals"
)

// WorkflowToolOptions are the optional parts of a workflow that is offered as a tool.
type WorkflowToolOptions struct {
	// ToolOptions.Timeout bounds the workflow; zero means no bound. Inputs and OutputSchema do not apply.
	agents.ToolOptions
	// TaskQueue is where the workflow is registered. Empty means the agent's own.
	TaskQueue string
	// WorkflowType is the name that it is registered under. Empty means the function's.
	WorkflowType string
}

// NewWorkflowTool offers a Temporal workflow as a tool, for work that takes days.
// Each call starts it once, as "tool/<session>/<call>", and an interrupt cancels it.
// A string result is text, and any other is structured content. An [agents.ToolError]
// gives the model its message, and [agents.ErrOutcomeUnknown] makes the outcome unknown.
func NewWorkflowTool[In, Out any](name, description string, run func(workflow.Context, In) (Out, error), opts *WorkflowToolOptions) agents.Tool {
	o := *cmp.Or(opts, &WorkflowToolOptions{})
	o.Inputs, o.OutputSchema = nil, nil
	function := runtime.FuncForPC(reflect.ValueOf(run).Pointer()).Name()
	return &step.WorkflowTool{
		Type:      cmp.Or(o.WorkflowType, strings.TrimSuffix(function[strings.LastIndex(function, ".")+1:], "-fm")),
		TaskQueue: o.TaskQueue,
		Tool: agents.NewTool(name, description, func(context.Context, In) (out Out, _ error) {
			return out, &agents.ToolError{Message: "Only a turn can start this tool's workflow.", NotRun: true}
		}, &o.ToolOptions),
	}
}

// ApprovedBy names those who allowed the call that a tool's workflow runs for, as [agents.Call] does for a function.
// The converter must be the client's. Nil means the default.
func ApprovedBy(ctx workflow.Context, dc converter.DataConverter) (people []string, err error) {
	info := workflow.GetInfo(ctx)
	if payload := info.Memo.GetFields()[signals.ApprovedByMemo]; payload != nil {
		scope := converter.WorkflowSerializationContext{Namespace: info.Namespace, WorkflowID: info.WorkflowExecution.ID}
		err = converter.WithDataConverterSerializationContext(cmp.Or(dc, converter.GetDefaultDataConverter()), scope).FromPayload(payload, &people)
	}
	return people, err
}
