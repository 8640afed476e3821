package testenv

import (
	"context"
	"errors"
	"fmt"
	"net"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	querypb "go.temporal.io/api/query/v1"
	"go.temporal.io/api/serviceerror"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	service "go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
)

// longPoll is when a real server answers that there is nothing new.
const longPoll = 20 * time.Second

func (e *Env) connect() (client.Client, error) {
	return client.NewLazyClient(client.Options{
		HostPort: "passthrough:///memory", Namespace: Namespace, Logger: log.NewStructuredLogger(e.config.Logger),
		ConnectionOptions: client.ConnectionOptions{DialOptions: []grpc.DialOption{
			grpc.WithChainUnaryInterceptor(e.invoke),
			grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) { return nil, errors.ErrUnsupported }),
		}},
	})
}

func (e *Env) invoke(ctx context.Context, method string, request, reply any, _ *grpc.ClientConn, _ grpc.UnaryInvoker, _ ...grpc.CallOption) error {
	err := ctx.Err()
	if err == nil {
		err = e.serve(ctx, path.Base(method), proto.Clone(request.(proto.Message)), reply.(proto.Message))
	}
	return serviceerror.ToStatus(err).Err()
}

// A pending request is tried again when its bell rings.
type pending struct{ *bell }

func (pending) Error() string { return "the request has to wait" }

func (e *Env) serve(ctx context.Context, method string, request, reply proto.Message) error {
	expired := time.After(longPoll)
	for late := false; ; {
		var err error
		var rung <-chan struct{}
		if closed := e.do(func() {
			var response proto.Message
			response, err = e.answer(method, request, late)
			if p, ok := errors.AsType[pending](err); ok {
				rung = p.next()
			} else if err == nil && response != nil {
				proto.Merge(reply, response) // a copy, made while nothing changes
			}
		}); closed != nil {
			return closed
		} else if rung == nil {
			return err
		}
		select {
		case <-rung:
		case <-e.stopped:
		case <-expired:
			late = true
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// answer returns nil for an empty response.
func (e *Env) answer(method string, request proto.Message, late bool) (proto.Message, error) {
	if e.closing {
		return nil, errClosed
	}
	switch q := request.(type) {
	case *service.GetSystemInfoRequest, *service.RecordActivityTaskHeartbeatRequest:
		return nil, nil
	case *service.DescribeTaskQueueRequest:
		if !slices.Contains(e.config.TaskQueues, q.GetTaskQueue().GetName()) {
			return nil, nil
		}
		return &service.DescribeTaskQueueResponse{Pollers: []*taskqueuepb.PollerInfo{{Identity: "the test kit"}}}, nil
	case *service.ListWorkflowExecutionsRequest:
		return e.list(q.GetQuery())
	case *service.ListSchedulesRequest:
		return e.listSchedules(q.GetQuery())
	case *service.CreateScheduleRequest:
		return nil, e.createSchedule(q)
	case interface{ GetScheduleId() string }:
		return e.answerForSchedule(q.GetScheduleId(), method, request)
	case *service.StartWorkflowExecutionRequest:
		r, started, err := e.start(q, q.GetWorkflowIdConflictPolicy() == enumspb.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING)
		return &service.StartWorkflowExecutionResponse{RunId: r.execution().GetRunId(), Started: started}, err
	case *service.SignalWithStartWorkflowExecutionRequest:
		r, started, err := e.start(q, true)
		if err == nil {
			r.signal(q.GetSignalName(), q.GetSignalInput())
		}
		return &service.SignalWithStartWorkflowExecutionResponse{RunId: r.execution().GetRunId(), Started: started}, err
	case interface {
		GetExecution() *commonpb.WorkflowExecution
	}:
		return e.answerFor(q.GetExecution(), method, request, late)
	case interface {
		GetWorkflowExecution() *commonpb.WorkflowExecution
	}:
		return e.answerFor(q.GetWorkflowExecution(), method, request, late)
	}
	return nil, unsupported(method)
}

func (e *Env) answerFor(execution *commonpb.WorkflowExecution, method string, request proto.Message, late bool) (proto.Message, error) {
	r := e.find(execution.GetWorkflowId(), execution.GetRunId())
	if r == nil {
		return nil, serviceerror.NewNotFoundf("workflow not found for ID: %s", execution.GetWorkflowId())
	}
	switch q := request.(type) {
	case *service.DescribeWorkflowExecutionRequest:
		return &service.DescribeWorkflowExecutionResponse{WorkflowExecutionInfo: r.describe()}, nil
	case *service.GetWorkflowExecutionHistoryRequest:
		return e.read(r, q, late)
	case *service.QueryWorkflowRequest:
		return r.query(q)
	case *service.SignalWorkflowExecutionRequest:
		return nil, r.ifOpen(func() { r.signal(q.GetSignalName(), q.GetInput()) })
	case *service.RequestCancelWorkflowExecutionRequest:
		_ = r.ifOpen(r.cancel) // cancelling a closed workflow succeeds
		return nil, nil
	case *service.TerminateWorkflowExecutionRequest:
		return nil, r.ifOpen(r.terminate)
	case *service.DeleteWorkflowExecutionRequest:
		return nil, e.delete(r)
	}
	return nil, unsupported(method)
}

func unsupported(method string) error {
	return serviceerror.NewUnimplementedf("the test kit does not serve %s; that needs a real Temporal server", method)
}

func (r *run) ifOpen(act func()) error {
	if !r.isOpen() {
		return serviceerror.NewNotFound("workflow execution already completed")
	}
	act()
	return nil
}

func (e *Env) delete(r *run) error {
	if r.terminate(); !r.gone {
		return pending{&e.stepped}
	}
	if e.runs = slices.DeleteFunc(e.runs, func(other *run) bool { return other == r }); e.current[r.workflowID] == r {
		delete(e.current, r.workflowID)
	}
	return nil
}

// read pages by a token that names the run and counts its events.
func (e *Env) read(r *run, q *service.GetWorkflowExecutionHistoryRequest, late bool) (proto.Message, error) {
	from := 0
	if runID, count, ok := strings.Cut(string(q.GetNextPageToken()), "/"); ok {
		from, _ = strconv.Atoi(count) // checked below
		if r = e.find(r.workflowID, runID); r == nil || from < 1 || from > len(r.events) {
			return nil, serviceerror.NewNotFound("the page token is of no run that exists")
		}
	}
	events := r.events[from:]
	if q.GetHistoryEventFilterType() == enumspb.HISTORY_EVENT_FILTER_TYPE_CLOSE_EVENT {
		if events = nil; !r.isOpen() {
			events = r.events[len(r.events)-1:]
		}
	}
	response := &service.GetWorkflowExecutionHistoryResponse{History: &historypb.History{Events: events}}
	if q.GetWaitNewEvent() && r.isOpen() {
		if len(events) == 0 && !late {
			return nil, pending{&r.grew}
		}
		response.NextPageToken = fmt.Appendf(nil, "%s/%d", r.id, len(r.events))
	}
	return response, nil
}

func (r *run) query(q *service.QueryWorkflowRequest) (proto.Message, error) {
	switch {
	case !r.isOpen() && q.GetQueryRejectCondition() == enumspb.QUERY_REJECT_CONDITION_NOT_OPEN:
		return &service.QueryWorkflowResponse{QueryRejected: &querypb.QueryRejected{Status: r.status}}, nil
	case r.isOpen() && (!r.begun || len(r.inbox) > 0):
		// A query sees every signal that came before it.
		return nil, pending{&r.env.stepped}
	case !r.begun || r.env.current[r.workflowID] != r:
		return nil, unsupported("a query of a run that never began, or that another has followed")
	}
	value, err := r.env.sdk.QueryWorkflowByID(r.workflowID, q.GetQuery().GetQueryType(), arguments(q.GetQuery().GetQueryArgs())...)
	if err != nil {
		return nil, serviceerror.NewQueryFailed(err.Error())
	}
	result, err := payloadsOf(value)
	return &service.QueryWorkflowResponse{QueryResult: result}, err
}
