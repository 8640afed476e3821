package workflows

import (
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents/internal/core/journal"
)

// An errand concerns another workflow. Temporal drops such a command when its
// own workflow closes first, and lets two overtake each other. So errands run
// one after another, beside the machine, and a run stays open until they are done.
type errand func(workflow.Context)

func (l *loop) owe(e errand) {
	if l.errands = append(l.errands, e); len(l.errands) > 1 {
		return
	}
	workflow.Go(l.ctx, func(ctx workflow.Context) {
		for ; len(l.errands) > 0; l.errands = l.errands[1:] {
			l.errands[0](ctx)
		}
	})
}

func (l *loop) owesNothing() bool { return len(l.errands) == 0 }

// signal and recall fail only for a workflow that has closed, and so needs neither.

func (l *loop) signal(workflowID, name string, payload any) {
	l.owe(func(ctx workflow.Context) {
		_ = workflow.SignalExternalWorkflow(ctx, workflowID, "", name, payload).Get(ctx, nil)
	})
}

func (l *loop) recall(workflowIDs []string) {
	for _, id := range workflowIDs {
		l.owe(func(ctx workflow.Context) { _ = workflow.RequestCancelExternalWorkflow(ctx, id, "").Get(ctx, nil) })
	}
}

// detach starts a child that outlives this workflow, and returns once it exists or is known not to.
func detach(ctx workflow.Context, scope journal.Scope, options workflow.ChildWorkflowOptions, workflowType string, args ...any) (_ workflow.Future, exists bool) {
	options.ParentClosePolicy, options.TypedSearchAttributes = enumspb.PARENT_CLOSE_POLICY_ABANDON, temporal.NewSearchAttributes(identity(scope)...)
	options.WorkflowIDReusePolicy = enumspb.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE
	child := workflow.ExecuteChildWorkflow(workflow.WithChildOptions(ctx, options), workflowType, args...)
	return child, child.GetChildWorkflowExecution().Get(ctx, nil) == nil
}
