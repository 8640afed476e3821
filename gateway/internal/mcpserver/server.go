// Package mcpserver offers an agent as an MCP server. It keeps no MCP session, so a task outlasts any connection and any replica.
//
// No tool answers an approval: the caller is a model, and an approval is for a person.
package mcpserver

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/gateway/internal/guest"
	"github.com/perdure-run/agents/starter"
)

const (
	// usualWait is below the minute after which the usual clients give up.
	usualWait = 25 * time.Second
	// callKeyMeta is the same for every attempt at a call, if the client is Perdure itself.
	callKeyMeta = "run.perdure/call-key"
)

type server struct {
	host     guest.Host
	patience time.Duration
	// request ends the wait for a task, but not the call, whose reply has the task's id.
	request context.Context
}

var schemas = mcp.NewSchemaCache()

// Handler returns the one for a request.
func Handler(request context.Context, host guest.Host, agent, description string, patience time.Duration) http.Handler {
	s := &server{host, patience, request}
	offered := mcp.NewServer(&mcp.Implementation{Name: agent, Version: "1"}, &mcp.ServerOptions{
		Instructions: description, SchemaCache: schemas, Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	add(s, offered, s.start, &mcp.Tool{Name: "start_task", Description: "Hand a task to the agent " + agent + ". " + description +
		" The task goes on by itself, and may take days. Unless it has ended, fetch its result later with get_task, and do not start it again."})
	add(s, offered, s.get, &mcp.Tool{Name: "get_task", Description: "See how a task stands, and get its result once it has ended.", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}})
	add(s, offered, s.answer, &mcp.Tool{Name: "answer_question", Description: "Answer a question that a task has asked.", Annotations: &mcp.ToolAnnotations{IdempotentHint: true}})
	add(s, offered, s.cancel, &mcp.Tool{Name: "cancel_task", Description: "Stop a task. What it has done stays done.", Annotations: &mcp.ToolAnnotations{IdempotentHint: true}})
	// The gateway has checked the host and the body's size.
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return offered },
		&mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true, DisableLocalhostProtection: true, MaxRequestBodyBytes: -1})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(request), patience+time.Minute)
		defer cancel()
		handler.ServeHTTP(w, r.WithContext(ctx))
	})
}

type waiting struct {
	WaitSeconds *uint `json:"wait_seconds,omitempty" jsonschema:"How long to wait for the task to end or to need an answer. The default is 25."`
}

func (w waiting) wait(longest time.Duration) time.Duration {
	if w.WaitSeconds == nil {
		return min(usualWait, longest)
	}
	return time.Duration(min(float64(*w.WaitSeconds), longest.Seconds()) * float64(time.Second))
}

// add offers a tool that acts on a task, and then reports how that stands.
func add[In interface {
	wait(time.Duration) time.Duration
}](s *server, to *mcp.Server, act func(context.Context, *mcp.CallToolRequest, In) (guest.Task, error), tool *mcp.Tool) {
	mcp.AddTool(to, tool, func(ctx context.Context, req *mcp.CallToolRequest, in In) (*mcp.CallToolResult, report, error) {
		task, err := act(ctx, req, in)
		if err != nil {
			_, detail := s.host.Explain(err)
			return nil, report{}, errors.New(detail)
		}
		// The task has been taken, so its id must reach the caller even if it cannot be read just now.
		record, err := task.Result(s.request, &starter.ResultOptions{Timeout: new(in.wait(s.patience)), UntilDormant: true})
		if err != nil {
			record = &agents.Running{}
		}
		return nil, reportOf(task, record), nil
	})
}

type newTask struct {
	Message      string `json:"message" jsonschema:"What the agent is to do, with all that it needs to know."`
	Conversation string `json:"conversation,omitempty" jsonschema:"That of an earlier task, to go on from there. If that task has not ended, the message joins it."`
	Key          string `json:"idempotency_key,omitempty" jsonschema:"Any text that is new for each task. A repeat with the same key starts nothing, and gives the same task."`
	waiting
}

func (s *server) start(ctx context.Context, req *mcp.CallToolRequest, in newTask) (guest.Task, error) {
	callKey, _ := req.Params.Meta[callKeyMeta].(string)
	key := cmp.Or(in.Key, callKey, rand.Text())
	task, err := guest.Send(ctx, s.host, in.Conversation, guest.Key("mcp", key), agents.Text(in.Message))
	if errors.Is(err, agents.ErrPending) || errors.Is(err, agents.ErrUnconfirmed) {
		return task, guest.Invalid("the task may have been taken; repeat this call with the idempotency_key %q, which starts no second one", key)
	}
	return task, err
}

type knownTask struct {
	TaskID string `json:"task_id"`
	waiting
}

func (s *server) get(ctx context.Context, _ *mcp.CallToolRequest, in knownTask) (guest.Task, error) {
	task, _, err := guest.FindTask(ctx, s.host, in.TaskID)
	return task, err
}

type reply struct {
	knownTask
	QuestionID string `json:"question_id"`
	Text       string `json:"text"`
}

func (s *server) answer(ctx context.Context, req *mcp.CallToolRequest, in reply) (guest.Task, error) {
	task, err := s.get(ctx, req, in.knownTask)
	if err != nil {
		return task, err
	}
	return task, guest.Answer(ctx, s.host, task, in.QuestionID, agents.Reply(in.Text), guest.Key("mcp", in.QuestionID+"\x00"+in.Text))
}

func (s *server) cancel(ctx context.Context, req *mcp.CallToolRequest, in knownTask) (guest.Task, error) {
	task, err := s.get(ctx, req, in)
	if err == nil {
		err = task.Interrupt(ctx, nil)
	}
	if _, ended := errors.AsType[*agents.TurnConflictError](err); ended {
		return task, nil
	}
	return task, err
}
