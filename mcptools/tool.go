package mcptools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/outbound"
)

// CallKeyMeta names the member of a call's _meta that is the same for every
// attempt at the call, and differs for all others. A server can use it as an idempotency key.
const CallKeyMeta = "run.perdure/call-key"

// ApprovedByMeta names the member of a call's _meta that lists those who approved it, if any did.
const ApprovedByMeta = "run.perdure/approved-by"

type tool struct {
	server *Server
	// name is the server's own spelling.
	name string
	spec agents.ToolSpec
	// A disabled tool is not offered, but may reconcile another.
	disabled bool
	// readOnly is the user's word, or else the server's, trusted or not.
	readOnly bool
}

func (t *tool) Spec() agents.ToolSpec { return t.spec }

// Call uses the credential of its own context, whoever listed the tool.
func (t *tool) Call(ctx context.Context, arguments json.RawMessage) (*agents.ToolOutput, error) {
	ctx, cancel := context.WithTimeout(context.WithValue(ctx, toolKey{}, t.spec.ID), t.spec.Timeout)
	defer cancel()
	round, err := resume(ctx)
	if err != nil {
		return nil, err
	}
	l, err := t.reach(ctx)
	if err != nil {
		return nil, err
	}
	answer := t.send(ctx, l, arguments, round)
	if answer.turnedAway() && ctx.Err() == nil {
		if refusal := t.server.challenge(answer.err); refusal != nil && t.server.opts.OAuth != nil {
			if err := t.server.meet(ctx, refusal, l.cred, true); err != nil {
				return nil, err
			}
		}
		// Servers differ in how they say that a session is gone. The refresh that a failed
		// call brings finds out, and replaces a session that cannot even list the tools.
		renewed, err := t.reach(ctx)
		if err != nil {
			return nil, err
		}
		if renewed != l {
			l, answer = renewed, t.send(ctx, renewed, arguments, round)
		}
	}
	if refusal := t.server.challenge(answer.err); refusal != nil {
		return nil, t.server.meet(ctx, refusal, l.cred, false)
	} else if answer.err != nil {
		return nil, t.failure(answer, l.hide)
	} else if err := t.pause(ctx, answer.result); err != nil {
		return nil, err
	}
	return readResult(answer.result, t.spec.OutputSchema != nil, l.hide)
}

// reach returns the link that offers the tool. Its error is one that Call may return.
func (t *tool) reach(ctx context.Context) (*link, error) {
	l, tools, err := t.server.current(ctx, true)
	switch signIn, ok := errors.AsType[*agents.SignInError](err); {
	case ok:
		return nil, signIn
	case err != nil:
		return nil, classify(err)
	case !slices.ContainsFunc(tools, func(listed *tool) bool { return listed.spec.ID == t.spec.ID }):
		return nil, t.notRun(unusable(agents.SourceRequestFailed, "it no longer offers this tool"))
	}
	return l, nil
}

func (t *tool) send(ctx context.Context, l *link, arguments json.RawMessage, round round) outcome {
	release := l.hold(ctx)
	params := &mcp.CallToolParams{Name: t.name, RequestState: round.State, InputResponses: round.responses()}
	if len(arguments) > 0 {
		params.Arguments = arguments
	}
	if call := agents.CallFrom(ctx); call.ToolCallID != "" {
		// Hashed, since a session's id is none of the server's business.
		params.Meta = mcp.Meta{CallKeyMeta: digest(call.Key())}
		if len(call.ApprovedBy) > 0 {
			params.Meta[ApprovedByMeta] = call.ApprovedBy
		}
	}
	answer := l.ask(ctx, func(ctx context.Context) error {
		_, err := l.session.CallTool(ctx, params)
		return err
	})
	release(answer.err != nil && answer.sent && !answer.turnedAway() && answer.ownError() == nil)
	if answer.err != nil && !errors.Is(ctx.Err(), context.Canceled) {
		l.doubt()
	}
	return answer
}

// failure says no more than is known of a call that brought no result.
func (t *tool) failure(answer outcome, hide outbound.Redactor) error {
	why := explain(answer.err, hide)
	refusal, _ := errors.AsType[*statusError](answer.err)
	switch detail := answer.ownError(); {
	case !answer.sent, refusal != nil && refusal.status == http.StatusTooManyRequests:
		return why
	case answer.turnedAway():
		return t.notRun(why)
	case detail != nil:
		told := &agents.ToolError{Message: fmt.Sprintf("The call failed on the MCP server %s: %s", t.server.name, hide.Text(classify(answer.err).Message))}
		if !absent(detail.Data) {
			told.Output = &agents.ToolOutput{StructuredContent: hide.JSON(detail.Data)}
		}
		return told
	}
	return fmt.Errorf("%w: the call was sent to the MCP server %s, but %s", agents.ErrOutcomeUnknown, t.server.name, why.Message)
}

// notRun is for a refusal that another attempt would meet too.
func (t *tool) notRun(why *agents.SourceError) error {
	return &agents.ToolError{NotRun: true, Message: fmt.Sprintf("The call did not run, as the MCP server %s did not take it (%v).", t.server.name, why)}
}

// turnedAway reports whether a call is known not to have entered its tool.
func (o outcome) turnedAway() bool {
	if e, ok := errors.AsType[*answerError](o.err); ok {
		return neverDispatched(e.detail.Code)
	} else if e, ok := errors.AsType[*statusError](o.err); ok {
		return e.refusedCall()
	}
	return !o.sent
}

// ownError returns the JSON-RPC error that says how a call ended, or nil.
func (o outcome) ownError() (detail *jsonrpc.Error) {
	if e, ok := errors.AsType[*answerError](o.err); ok {
		detail = e.detail
	} else if e, ok := errors.AsType[*statusError](o.err); ok && e.status < http.StatusInternalServerError && e.status != http.StatusRequestTimeout {
		detail = e.detail
	}
	// These two are how a relay on MCP's TypeScript SDK says that it had no answer itself.
	if detail == nil || detail.Code == -32001 || (detail.Code == -32000 && strings.HasSuffix(detail.Message, "Connection closed")) {
		return nil
	}
	return detail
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
