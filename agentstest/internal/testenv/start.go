package testenv

import (
	"cmp"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	"google.golang.org/protobuf/types/known/durationpb"
)

// A startRequest is a start, with a signal or without.
type startRequest interface {
	GetWorkflowId() string
	GetWorkflowType() *commonpb.WorkflowType
	GetTaskQueue() *taskqueuepb.TaskQueue
	GetInput() *commonpb.Payloads
	GetMemo() *commonpb.Memo
	GetSearchAttributes() *commonpb.SearchAttributes
	GetWorkflowIdReusePolicy() enumspb.WorkflowIdReusePolicy
	GetWorkflowRunTimeout() *durationpb.Duration
	GetWorkflowExecutionTimeout() *durationpb.Duration
}

// start starts a workflow for a client. With join, one that is open serves instead.
func (e *Env) start(q startRequest, join bool) (_ *run, started bool, _ error) {
	switch last, policy := e.current[q.GetWorkflowId()], q.GetWorkflowIdReusePolicy(); {
	case q.GetTaskQueue().GetName() == "":
		return nil, false, serviceerror.NewInvalidArgument("a workflow needs a task queue, of any name")
	case last == nil:
	case last.isOpen() && join:
		return last, false, nil
	case last.isOpen(), policy == enumspb.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
		policy == enumspb.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE_FAILED_ONLY && last.status == enumspb.WORKFLOW_EXECUTION_STATUS_COMPLETED:
		return nil, false, serviceerror.NewWorkflowExecutionAlreadyStarted("Workflow execution already started", "", last.id)
	case !last.gone:
		return nil, false, pending{&e.stepped}
	}
	return e.launch(origin{
		workflowID: q.GetWorkflowId(), workflowType: q.GetWorkflowType().GetName(), taskQueue: q.GetTaskQueue().GetName(),
		input: q.GetInput(), memo: q.GetMemo(), attributes: q.GetSearchAttributes(),
		timeout: cmp.Or(q.GetWorkflowRunTimeout().AsDuration(), q.GetWorkflowExecutionTimeout().AsDuration()),
	}), true, nil
}
