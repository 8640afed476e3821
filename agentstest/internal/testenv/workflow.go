package testenv

import (
	"cmp"
	"reflect"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

type workerInterceptor struct {
	interceptor.WorkerInterceptorBase
	env *Env
}

// InterceptWorkflow is called as the SDK makes a run, and fills in what it leaves blank.
func (w *workerInterceptor) InterceptWorkflow(ctx workflow.Context, next interceptor.WorkflowInboundInterceptor) interceptor.WorkflowInboundInterceptor {
	r, info := w.env.root, workflow.GetInfo(ctx)
	if r.info != nil {
		r = w.env.current[info.WorkflowExecution.ID]
		info.WorkflowExecution.RunID, info.OriginalRunID, info.FirstRunID = r.id, r.id, r.firstID
		info.ContinuedExecutionRunID, info.WorkflowStartTime = r.previous.execution().GetRunId(), r.events[0].GetEventTime().AsTime()
		info.Memo, info.SearchAttributes = r.memo, cmp.Or(r.attributes, info.SearchAttributes) //nolint:staticcheck // the SDK merges upserts into this field
		if r.parent == nil {
			info.ParentWorkflowNamespace, info.ParentWorkflowExecution, info.RootWorkflowExecution = "", nil, nil
		}
	}
	r.info = info
	return &inbound{WorkflowInboundInterceptorBase: interceptor.WorkflowInboundInterceptorBase{Next: next}, run: r}
}

type inbound struct {
	interceptor.WorkflowInboundInterceptorBase
	run    *run
	cancel workflow.CancelFunc
}

func (in *inbound) Init(next interceptor.WorkflowOutboundInterceptor) error {
	if in.run == in.run.env.root {
		return in.Next.Init(next)
	}
	return in.Next.Init(&outbound{WorkflowOutboundInterceptorBase: interceptor.WorkflowOutboundInterceptorBase{Next: next}, run: in.run})
}

// HandleSignal gets only wakeSignal, since real ones come through the inbox.
func (*inbound) HandleSignal(workflow.Context, *interceptor.HandleSignalInput) error { return nil }

// ExecuteWorkflow runs the workflow's code beside a loop over its inbox, which
// comes first in each workflow task, and which can end the run at any point.
func (in *inbound) ExecuteWorkflow(ctx workflow.Context, input *interceptor.ExecuteWorkflowInput) (result any, err error) {
	r := in.run
	r.begun = true
	own, cancel := workflow.WithCancel(ctx)
	in.cancel = cancel
	if r.isOpen() {
		workflow.Go(own, func(ctx workflow.Context) {
			var encoded *commonpb.Payloads
			if result, err = in.Next.ExecuteWorkflow(ctx, input); err == nil && result != nil {
				encoded, err = encode(result)
			}
			r.close(encoded, err)
		})
	}
	for r.isOpen() {
		inbox := r.inbox
		r.inbox = nil
		for _, action := range inbox {
			action(in, ctx)
		}
		waitUntil(ctx, func() bool {
			r.env.step()
			return len(r.inbox) > 0 || !r.isOpen()
		})
	}
	return result, r.err
}

// waitUntil is an Await that no cancellation ends.
func waitUntil(ctx workflow.Context, holds func() bool) {
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	_ = workflow.Await(ctx, holds) // fails only for a context that is cancelled
}

type outbound struct {
	interceptor.WorkflowOutboundInterceptorBase
	run *run
}

// GetInfo adds the history's length, by which workflows tell their tasks apart
// and know when to roll over. The SDK can set that private field only on the
// root, so the run's public fields are laid over a copy of the root's info.
func (o *outbound) GetInfo(workflow.Context) *workflow.Info {
	o.run.env.sdk.SetCurrentHistoryLength(len(o.run.events))
	info := *o.run.env.root.info
	from, to := reflect.ValueOf(o.run.info).Elem(), reflect.ValueOf(&info).Elem()
	for i := range to.NumField() {
		if field := to.Field(i); field.CanSet() {
			field.Set(from.Field(i))
		}
	}
	return &info
}

func (o *outbound) SideEffect(ctx workflow.Context, f func(workflow.Context) any) converter.EncodedValue {
	return o.SideEffectWithOptions(ctx, workflow.SideEffectOptions{}, f)
}

func (o *outbound) SideEffectWithOptions(ctx workflow.Context, options workflow.SideEffectOptions, f func(workflow.Context) any) converter.EncodedValue {
	value := o.Next.SideEffectWithOptions(ctx, options, f)
	if data, err := payloadsOf(value); err == nil {
		o.run.recordMarker(data)
	}
	return value
}

// ExecuteChildWorkflow leaves the SDK no timer to set and no close policy to apply.
func (o *outbound) ExecuteChildWorkflow(ctx workflow.Context, workflowType string, args ...any) workflow.ChildWorkflowFuture {
	r, options := o.run, workflow.GetChildWorkflowOptions(ctx)
	child := origin{
		workflowID: cmp.Or(options.WorkflowID, r.env.newID("child")), workflowType: workflowType, taskQueue: options.TaskQueue,
		timeout: cmp.Or(options.WorkflowRunTimeout, options.WorkflowExecutionTimeout), parent: r, closePolicy: options.ParentClosePolicy,
	}
	child.input, _ = encode(args...) // the SDK reports what does not encode
	options.WorkflowID, options.ParentClosePolicy = child.workflowID, enumspb.PARENT_CLOSE_POLICY_ABANDON
	options.WorkflowRunTimeout, options.RetryPolicy, options.CronSchedule = 0, nil, ""
	if ctx = workflow.WithChildOptions(ctx, options); !r.isOpen() {
		var refuse workflow.CancelFunc
		ctx, refuse = workflow.WithCancel(ctx)
		refuse()
	}
	future := o.Next.ExecuteChildWorkflow(ctx, workflowType, args...)
	if refused := future.IsReady(); !refused {
		r.recordChild(r.env.open(child))
	}
	return future
}

func (o *outbound) SignalChildWorkflow(ctx workflow.Context, workflowID, name string, arg any) workflow.Future {
	return o.SignalExternalWorkflow(ctx, workflowID, "", name, arg)
}

func (o *outbound) SignalExternalWorkflow(ctx workflow.Context, workflowID, runID, name string, arg any) workflow.Future {
	o.run.note(enumspb.EVENT_TYPE_SIGNAL_EXTERNAL_WORKFLOW_EXECUTION_INITIATED)
	input, err := encode(arg)
	if err != nil {
		return readyFuture(ctx, err)
	}
	return o.reach(ctx, workflowID, runID, func(target *run) { target.signal(name, input) })
}

func (o *outbound) RequestCancelExternalWorkflow(ctx workflow.Context, workflowID, runID string) workflow.Future {
	o.run.note(enumspb.EVENT_TYPE_REQUEST_CANCEL_EXTERNAL_WORKFLOW_EXECUTION_INITIATED)
	return o.reach(ctx, workflowID, runID, (*run).cancel)
}

func (o *outbound) reach(ctx workflow.Context, workflowID, runID string, act func(*run)) workflow.Future {
	target := o.run.env.find(workflowID, runID)
	if !target.isOpen() || !o.run.isOpen() {
		return readyFuture(ctx, &temporal.UnknownExternalWorkflowExecutionError{})
	}
	act(target)
	return readyFuture(ctx, nil)
}

func readyFuture(ctx workflow.Context, err error) workflow.Future {
	future, settable := workflow.NewFuture(ctx)
	settable.Set(nil, err)
	return future
}
