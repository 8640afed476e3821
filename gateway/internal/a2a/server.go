// Package a2a serves an agent in A2A 1.0, over JSON-RPC. A context is a session, a task is a turn, and a message's id is its idempotency key.
package a2a

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/gateway/internal/guest"
)

// A server serves one request.
type server struct {
	a2asrv.PassthroughCallInterceptor
	host guest.Host
	// body is the request as it came, since the SDK rounds the numbers in a message's data.
	body []byte
	// patience bounds the wait of a request that is no stream.
	patience time.Duration
}

// Handler returns the one for a request with the given body.
func Handler(host guest.Host, body []byte, patience, keepAlive time.Duration) http.Handler {
	s := &server{host: host, body: body, patience: patience}
	return a2asrv.NewJSONRPCHandler(&a2asrv.InterceptedHandler{Handler: s, Interceptors: []a2asrv.CallInterceptor{s}, Logger: slog.New(slog.DiscardHandler)}, a2asrv.WithTransportKeepAlive(keepAlive))
}

// Card returns that of an agent at an address.
func Card(agent, description, address string, needsToken bool) *a2a.AgentCard {
	card := &a2a.AgentCard{
		Name: agent, Description: description, Version: "1", Capabilities: a2a.AgentCapabilities{Streaming: true},
		SupportedInterfaces: []*a2a.AgentInterface{a2a.NewAgentInterface(address, a2a.TransportProtocolJSONRPC)},
		DefaultInputModes:   []string{"text/plain", "application/json", "image/*", "audio/*", "application/pdf"},
		DefaultOutputModes:  []string{"text/plain", "application/json"},
		Skills:              []a2a.AgentSkill{{ID: agent, Name: agent, Description: description, Tags: []string{agent}}},
	}
	if needsToken {
		card.SecuritySchemes = a2a.NamedSecuritySchemes{"bearer": a2a.HTTPAuthSecurityScheme{Scheme: "Bearer"}}
		card.SecurityRequirements = a2a.SecurityRequirementsOptions{{"bearer": {}}}
	}
	return card
}

// After puts an error in the protocol's terms, and in words that the caller may read.
func (s *server) After(_ context.Context, _ *a2asrv.CallContext, response *a2asrv.Response) error {
	err := response.Err
	if _, told := errors.AsType[*a2a.Error](err); told || err == nil {
		return nil
	}
	kind := a2a.ErrInternalError
	status, detail := s.host.Explain(err)
	switch {
	case errors.Is(err, agents.ErrTurnNotFound):
		kind = a2a.ErrTaskNotFound
	case status == http.StatusForbidden:
		kind = a2a.ErrUnauthorized
	case status == http.StatusConflict:
		kind = a2a.ErrUnsupportedOperation
	case status < http.StatusTooManyRequests:
		kind = a2a.ErrInvalidParams
	}
	response.Err = a2a.NewError(kind, detail)
	return nil
}

func (s *server) GetTask(ctx context.Context, req *a2a.GetTaskRequest) (*a2a.Task, error) {
	task, record, err := guest.FindTask(ctx, s.host, string(req.ID))
	if err != nil {
		return nil, err
	}
	return describe(ctx, task, record, req.HistoryLength)
}

func (s *server) CancelTask(ctx context.Context, req *a2a.CancelTaskRequest) (*a2a.Task, error) {
	task, record, err := guest.FindTask(ctx, s.host, string(req.ID))
	if err == nil && guest.IsActive(record) {
		err = task.Interrupt(ctx, nil)
		if _, ended := errors.AsType[*agents.TurnConflictError](err); ended || err == nil {
			record, err = task.Get(ctx)
		}
	}
	if err != nil {
		return nil, err
	} else if stateOf(record) != a2a.TaskStateCanceled {
		return nil, a2a.NewError(a2a.ErrTaskNotCancelable, "the task has ended")
	}
	return describe(ctx, task, record, nil)
}

var errNoPush = a2a.NewError(a2a.ErrPushNotificationNotSupported, "this agent sends no push notifications; subscribe to the task, or get it again")

func (*server) GetTaskPushConfig(context.Context, *a2a.GetTaskPushConfigRequest) (*a2a.PushConfig, error) {
	return nil, errNoPush
}

func (*server) ListTaskPushConfigs(context.Context, *a2a.ListTaskPushConfigRequest) (*a2a.ListTaskPushConfigResponse, error) {
	return nil, errNoPush
}

func (*server) CreateTaskPushConfig(context.Context, *a2a.PushConfig) (*a2a.PushConfig, error) {
	return nil, errNoPush
}

func (*server) DeleteTaskPushConfig(context.Context, *a2a.DeleteTaskPushConfigRequest) error {
	return errNoPush
}

func (*server) GetExtendedAgentCard(context.Context, *a2a.GetExtendedAgentCardRequest) (*a2a.AgentCard, error) {
	return nil, a2a.NewError(a2a.ErrUnsupportedOperation, "this agent has only its public card")
}
