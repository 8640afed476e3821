package mcptools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/perdure-run/agents"
)

// CallKeyMeta names the member of a call's _meta that is the same for every
// attempt at the call, and differs for all others. A server can use it as an idempotency key.
const CallKeyMeta = "run.perdure/call-key"

type tool struct {
	server *Server
	// name is the server's own spelling.
	name string
	spec agents.ToolSpec
}

func (t *tool) Spec() agents.ToolSpec { return t.spec }

// Call uses the credential of its own context, whoever listed the tool.
func (t *tool) Call(ctx context.Context, arguments json.RawMessage) (*agents.ToolOutput, error) {
	ctx, cancel := context.WithTimeout(ctx, t.spec.Timeout)
	defer cancel()
	l, err := t.reach(ctx)
	if signIn, ok := errors.AsType[*agents.SignInError](err); ok {
		return nil, signIn
	} else if err != nil {
		return nil, t.notRun(classify(err))
	}
	defer l.hold()()

	params := &mcp.CallToolParams{Name: t.name}
	if len(arguments) > 0 {
		params.Arguments = arguments
	}
	if call := agents.CallFrom(ctx); call.ToolCallID != "" {
		// Hashed, since a session's id is none of the server's business.
		params.Meta = mcp.Meta{CallKeyMeta: digest(call.Key())}
	}
	answer := l.ask(ctx, func(ctx context.Context) error {
		_, err := l.session.CallTool(ctx, params)
		return err
	})
	if answer.err == nil {
		return readResult(answer.result, t.spec.OutputSchema != nil, l.hide)
	}
	if !errors.Is(ctx.Err(), context.Canceled) {
		l.doubt()
	}
	return nil, t.failure(answer, explain(answer.err, l.hide))
}

func (t *tool) reach(ctx context.Context) (*link, error) {
	p, err := t.server.peer(ctx)
	if err != nil {
		return nil, err
	}
	l, tools, err := p.current(ctx, true)
	if err == nil && !slices.ContainsFunc(tools, func(offered agents.Tool) bool { return offered.Spec().ID == t.spec.ID }) {
		err = unusable(agents.SourceRequestFailed, "it no longer offers this tool")
	}
	return l, err
}

// failure says no more than is known of a call that brought no result.
func (t *tool) failure(answer outcome, why *agents.SourceError) error {
	if signIn := t.server.signIn(answer.err); signIn != nil {
		return signIn
	}
	refused, answered := !answer.sent, false
	if e, ok := errors.AsType[*answerError](answer.err); ok {
		refused, answered = neverDispatched(e.detail.Code), true
	} else if e, ok := errors.AsType[*statusError](answer.err); ok {
		refused, answered = e.refusedCall(), e.detail != nil && e.status < http.StatusInternalServerError
	}
	switch {
	case refused:
		return t.notRun(why)
	case answered:
		return &agents.ToolError{Message: fmt.Sprintf("The call failed on the MCP server %s: %s", t.server.name, why.Message)}
	}
	return fmt.Errorf("%w: the call was sent to the MCP server %s, but %s", agents.ErrOutcomeUnknown, t.server.name, why.Message)
}

func (t *tool) notRun(why *agents.SourceError) error {
	return &agents.ToolError{NotRun: true, Message: fmt.Sprintf("The call did not run, as the MCP server %s did not take it (%v).", t.server.name, why)}
}

// neverDispatched leaves out "invalid params", which some servers also answer when a tool's result is invalid.
func neverDispatched(code int64) bool {
	return code == jsonrpc.CodeParseError || code == jsonrpc.CodeInvalidRequest || code == jsonrpc.CodeMethodNotFound
}

// refusedCall reports whether the answer shows that the tool was not entered.
func (e *statusError) refusedCall() bool {
	switch e.status {
	case http.StatusBadRequest:
		// A tool's own errors come with this status too.
		return e.detail == nil || (e.detail.Code != jsonrpc.CodeInvalidParams && e.detail.Code != jsonrpc.CodeInternalError)
	case http.StatusUnauthorized, http.StatusPaymentRequired, http.StatusForbidden, http.StatusNotFound,
		http.StatusMethodNotAllowed, http.StatusNotAcceptable, http.StatusProxyAuthRequired, http.StatusGone,
		http.StatusRequestEntityTooLarge, http.StatusUnsupportedMediaType, http.StatusTooManyRequests:
		return true
	}
	return keepsMethod(e.status)
}
