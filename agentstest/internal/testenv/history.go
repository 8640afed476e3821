package testenv

import (
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	failurepb "go.temporal.io/api/failure/v1"
	historypb "go.temporal.io/api/history/v1"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// A history has the attributes that clients read. Other events have only their
// type, and workflow tasks are left out, so it cannot be replayed.

// note adds an event, for the caller to give its attributes.
func (r *run) note(kind enumspb.EventType) *historypb.HistoryEvent {
	event := &historypb.HistoryEvent{EventId: int64(len(r.events) + 1), EventType: kind, EventTime: timestamppb.New(r.env.Now())}
	// The code of a run that was closed from outside can take one more step.
	if r.isOpen() {
		r.events = append(r.events, event)
		r.grew.ring()
	}
	return event
}

func (r *run) recordStart() {
	started := &historypb.WorkflowExecutionStartedEventAttributes{
		WorkflowType: &commonpb.WorkflowType{Name: r.workflowType}, TaskQueue: &taskqueuepb.TaskQueue{Name: r.taskQueue},
		Input: r.input, ParentWorkflowExecution: r.parent.execution(), ContinuedExecutionRunId: r.previous.execution().GetRunId(),
		OriginalExecutionRunId: r.id, FirstExecutionRunId: r.firstID,
	}
	r.note(enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_STARTED).Attributes =
		&historypb.HistoryEvent_WorkflowExecutionStartedEventAttributes{WorkflowExecutionStartedEventAttributes: started}
}

func (r *run) recordMarker(data *commonpb.Payloads) {
	marker := &historypb.MarkerRecordedEventAttributes{MarkerName: "SideEffect", Details: map[string]*commonpb.Payloads{"data": data}}
	r.note(enumspb.EVENT_TYPE_MARKER_RECORDED).Attributes =
		&historypb.HistoryEvent_MarkerRecordedEventAttributes{MarkerRecordedEventAttributes: marker}
}

func (r *run) recordChild(child *run) {
	kind := &commonpb.WorkflowType{Name: child.workflowType}
	initiated := &historypb.StartChildWorkflowExecutionInitiatedEventAttributes{WorkflowId: child.workflowID, WorkflowType: kind}
	r.note(enumspb.EVENT_TYPE_START_CHILD_WORKFLOW_EXECUTION_INITIATED).Attributes =
		&historypb.HistoryEvent_StartChildWorkflowExecutionInitiatedEventAttributes{StartChildWorkflowExecutionInitiatedEventAttributes: initiated}
	started := &historypb.ChildWorkflowExecutionStartedEventAttributes{WorkflowExecution: child.execution(), WorkflowType: kind}
	r.note(enumspb.EVENT_TYPE_CHILD_WORKFLOW_EXECUTION_STARTED).Attributes =
		&historypb.HistoryEvent_ChildWorkflowExecutionStartedEventAttributes{ChildWorkflowExecutionStartedEventAttributes: started}
}

func (r *run) recordContinuation(next *run) {
	continued := &historypb.WorkflowExecutionContinuedAsNewEventAttributes{NewExecutionRunId: next.id}
	r.note(enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_CONTINUED_AS_NEW).Attributes =
		&historypb.HistoryEvent_WorkflowExecutionContinuedAsNewEventAttributes{WorkflowExecutionContinuedAsNewEventAttributes: continued}
	r.status = enumspb.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW
}

func (r *run) recordClose(result *commonpb.Payloads, failure *failurepb.Failure) {
	switch {
	case failure == nil:
		completed := &historypb.WorkflowExecutionCompletedEventAttributes{Result: result}
		r.note(enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_COMPLETED).Attributes =
			&historypb.HistoryEvent_WorkflowExecutionCompletedEventAttributes{WorkflowExecutionCompletedEventAttributes: completed}
		r.status = enumspb.WORKFLOW_EXECUTION_STATUS_COMPLETED
	case failure.GetCanceledFailureInfo() != nil:
		cancelled := &historypb.WorkflowExecutionCanceledEventAttributes{Details: failure.GetCanceledFailureInfo().GetDetails()}
		r.note(enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_CANCELED).Attributes =
			&historypb.HistoryEvent_WorkflowExecutionCanceledEventAttributes{WorkflowExecutionCanceledEventAttributes: cancelled}
		r.status = enumspb.WORKFLOW_EXECUTION_STATUS_CANCELED
	case failure.GetTerminatedFailureInfo() != nil:
		r.note(enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_TERMINATED)
		r.status = enumspb.WORKFLOW_EXECUTION_STATUS_TERMINATED
	case failure.GetTimeoutFailureInfo() != nil:
		r.note(enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_TIMED_OUT)
		r.status = enumspb.WORKFLOW_EXECUTION_STATUS_TIMED_OUT
	default:
		failed := &historypb.WorkflowExecutionFailedEventAttributes{Failure: failure}
		r.note(enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_FAILED).Attributes =
			&historypb.HistoryEvent_WorkflowExecutionFailedEventAttributes{WorkflowExecutionFailedEventAttributes: failed}
		r.status = enumspb.WORKFLOW_EXECUTION_STATUS_FAILED
	}
}

func (r *run) execution() *commonpb.WorkflowExecution {
	if r == nil {
		return nil
	}
	return &commonpb.WorkflowExecution{WorkflowId: r.workflowID, RunId: r.id}
}

func (r *run) describe() *workflowpb.WorkflowExecutionInfo {
	info := &workflowpb.WorkflowExecutionInfo{
		Execution: r.execution(), FirstRunId: r.firstID, ParentExecution: r.parent.execution(),
		Type: &commonpb.WorkflowType{Name: r.workflowType}, TaskQueue: r.taskQueue,
		Status: r.status, StartTime: r.events[0].GetEventTime(), HistoryLength: int64(len(r.events)),
	}
	info.Memo, info.SearchAttributes = r.listing()
	if !r.isOpen() {
		info.CloseTime = r.events[len(r.events)-1].GetEventTime()
	}
	return info
}

// listing returns the memo and search attributes, which the SDK keeps once it has made the run.
func (r *run) listing() (*commonpb.Memo, *commonpb.SearchAttributes) {
	if r.info == nil {
		return r.memo, r.attributes
	}
	return r.info.Memo, r.info.SearchAttributes //nolint:staticcheck // only this field has them as payloads
}
