package testenv

import (
	"errors"
	"fmt"
	"slices"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

// wakeSignal gives a run a workflow task, and never reaches its code.
const wakeSignal = "testenv-wake"

// An origin is what a run is started with.
type origin struct {
	workflowID, workflowType, taskQueue string
	input                               *commonpb.Payloads
	// timeout is zero for none.
	timeout time.Duration
	// parent is nil for a workflow that a client started.
	parent      *run
	closePolicy enumspb.ParentClosePolicy
	// previous is the run that continued as this one.
	previous   *run
	memo       *commonpb.Memo
	attributes *commonpb.SearchAttributes
}

// A run is one run of a workflow.
type run struct {
	origin
	env         *Env
	id, firstID string
	status      enumspb.WorkflowExecutionStatus
	// err is what the run closed with, as the SDK is to see it.
	err      error
	events   []*historypb.HistoryEvent
	grew     bell
	children []*run
	calls    map[string]*call

	// The SDK makes a run's info, then begins its code, and at last lets it go.
	info        *workflow.Info
	begun, gone bool
	// inbox is what the run is to do in its next workflow task.
	inbox []func(*inbound, workflow.Context)
}

// open adds a run, which the SDK is about to start.
func (e *Env) open(o origin) *run {
	r := &run{origin: o, env: e, id: e.newID("run"), status: enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING, calls: map[string]*call{}}
	if r.firstID = r.id; o.previous != nil {
		r.firstID = o.previous.firstID
	}
	if o.parent != nil {
		o.parent.children = append(o.parent.children, r)
	}
	if o.timeout > 0 {
		e.clock.set(r, o.timeout, func() {
			r.close(nil, temporal.NewTimeoutError(enumspb.TIMEOUT_TYPE_START_TO_CLOSE, nil))
		})
	}
	e.runs, e.current[o.workflowID] = append(e.runs, r), r
	r.recordStart()
	return r
}

// launch starts a workflow that has no parent, as a child of the root.
func (e *Env) launch(o origin) *run {
	r := e.open(o)
	e.root.post(func(_ *inbound, ctx workflow.Context) {
		ctx = workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
			WorkflowID: o.workflowID, TaskQueue: o.taskQueue, ParentClosePolicy: enumspb.PARENT_CLOSE_POLICY_ABANDON,
		})
		if start := workflow.ExecuteChildWorkflow(ctx, o.workflowType, arguments(o.input)...); start.IsReady() {
			r.gone = true
			r.close(nil, start.Get(ctx, nil))
		}
	})
	return r
}

// find returns a run, or the latest of a workflow if runID is empty, or nil.
func (e *Env) find(workflowID, runID string) *run {
	if r := e.current[workflowID]; r != nil && (runID == "" || r.id == runID) {
		return r
	}
	if i := slices.IndexFunc(e.runs, func(r *run) bool { return r.workflowID == workflowID && r.id == runID }); i >= 0 {
		return e.runs[i]
	}
	return nil
}

func (r *run) isOpen() bool {
	return r != nil && r.status <= enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING
}

func (r *run) signal(name string, input *commonpb.Payloads) {
	r.note(enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_SIGNALED)
	r.post(func(in *inbound, ctx workflow.Context) {
		if err := in.Next.HandleSignal(ctx, &interceptor.HandleSignalInput{SignalName: name, Arg: input}); err != nil {
			panic(err)
		}
	})
}

func (r *run) cancel() {
	r.note(enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_CANCEL_REQUESTED)
	r.post(func(in *inbound, _ workflow.Context) { in.cancel() })
}

func (r *run) terminate() { r.close(nil, &temporal.TerminatedError{}) }

// close ends a run that is open, with what its code returned or with an error from outside.
func (r *run) close(result *commonpb.Payloads, err error) {
	if !r.isOpen() {
		return
	}
	if again, ok := errors.AsType[*workflow.ContinueAsNewError](err); ok {
		r.continueAsNew(again)
	} else {
		failures := temporal.GetDefaultFailureConverter()
		failure := failures.ErrorToFailure(err)
		r.err = failures.FailureToError(failure) // so that its details are payloads, as after a real server
		r.recordClose(result, failure)
	}
	r.env.clock.clear(func(a *alarm) bool { return a.owner == r })
	for _, c := range r.calls {
		c.cancel()
	}
	for _, child := range r.children {
		switch {
		case !child.isOpen(), child.closePolicy == enumspb.PARENT_CLOSE_POLICY_ABANDON:
		case child.closePolicy == enumspb.PARENT_CLOSE_POLICY_REQUEST_CANCEL:
			child.cancel()
		default:
			child.terminate()
		}
	}
	r.wake()
}

func (r *run) continueAsNew(again *workflow.ContinueAsNewError) {
	next := r.origin
	next.workflowType, next.taskQueue, next.input = again.WorkflowType.Name, again.TaskQueueName, again.Input
	next.previous = r
	next.memo, next.attributes = r.listing()
	if r.parent == nil {
		// The SDK leaves a goroutine behind for each child that it continues, so it is asked only where a parent must not notice.
		r.recordContinuation(r.env.launch(next))
		return
	}
	r.err, r.gone = again, true
	r.recordContinuation(r.env.open(next))
}

// released hears from the SDK that it is done with a run. One that is still open has panicked, or could not begin.
func (e *Env) released(info *workflow.Info, _ converter.EncodedValue, err error) {
	r := e.find(info.WorkflowExecution.ID, info.WorkflowExecution.RunID)
	if r == nil {
		return
	}
	if panicked, ok := errors.AsType[*temporal.PanicError](err); ok && r.isOpen() {
		e.config.Logger.Error("A workflow panicked.", "workflow", r.workflowID, "error", panicked, "stack", panicked.StackTrace())
		e.panics = append(e.panics, fmt.Errorf("workflow %q panicked: %w", r.workflowID, panicked))
	}
	r.gone = true
	r.close(nil, errors.Unwrap(err))
	e.step()
}

func (r *run) post(action func(*inbound, workflow.Context)) {
	r.inbox = append(r.inbox, action)
	r.wake()
}

// wake has the run take a workflow task. One that has not begun is about to.
func (r *run) wake() {
	e := r.env
	e.step()
	if r.begun && !r.gone && !slices.Contains(e.toWake, r) {
		if e.toWake = append(e.toWake, r); len(e.toWake) == 1 {
			e.sdk.RegisterDelayedCallback(e.wakeNext, 0)
		}
	}
}

// wakeNext takes one run at a time, so that many at once cannot fill the SDK's queue.
func (e *Env) wakeNext() {
	e.step()
	// The SDK panics at a signal for a run that it has not begun, as a successor may be.
	if r := e.toWake[0]; r == e.root || r == e.current[r.workflowID] {
		_ = e.sdk.SignalWorkflowByID(r.info.WorkflowExecution.ID, wakeSignal, nil) // fails only if it has ended meanwhile
	}
	if e.toWake = e.toWake[1:]; len(e.toWake) > 0 {
		e.sdk.RegisterDelayedCallback(e.wakeNext, 0)
	}
}

// arguments passes payloads through the SDK as they are.
func arguments(input *commonpb.Payloads) []any {
	var args []any
	for _, payload := range input.GetPayloads() {
		args = append(args, converter.NewRawValue(payload))
	}
	return args
}

func encode(values ...any) (*commonpb.Payloads, error) {
	return converter.GetDefaultDataConverter().ToPayloads(values...)
}

func payloadsOf(value converter.EncodedValue) (*commonpb.Payloads, error) {
	var raw converter.RawValue
	err := value.Get(&raw)
	return &commonpb.Payloads{Payloads: []*commonpb.Payload{raw.Payload()}}, err
}
