package mcptools

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/oauth"
	"github.com/perdure-run/agents/internal/base/outbound"
	"github.com/perdure-run/agents/internal/core/limits"
)

var (
	errRubbish  = errors.New("its answer is not MCP")
	errTooLarge = fmt.Errorf("its answer is over the limit of %s", limits.Size(maxMessageBytes))
)

func unusable(reason agents.SourceReason, format string, args ...any) *agents.SourceError {
	return &agents.SourceError{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// A statusError is an HTTP answer other than a success.
type statusError struct {
	status    int
	challenge oauth.Challenge
	// detail is the JSON-RPC error in the body, if any.
	detail *jsonrpc.Error
}

func (e *statusError) Error() string {
	text := fmt.Sprintf("it answered %d %s", e.status, http.StatusText(e.status))
	switch {
	case e.detail != nil:
		return text + ": " + e.detail.Message
	case e.status < http.StatusBadRequest:
		return text + ", which is not followed; configure the URL that it leads to"
	}
	return text
}

func (e *statusError) reason() agents.SourceReason {
	switch e.status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return agents.SourceCredentialRejected
	case http.StatusBadGateway, http.StatusServiceUnavailable:
		return agents.SourceUnreachable
	case http.StatusRequestTimeout, http.StatusGatewayTimeout:
		return agents.SourceTimeout
	}
	return agents.SourceRequestFailed
}

// An answerError is a server's own JSON-RPC error. The SDK makes up others that look the same.
type answerError struct{ detail *jsonrpc.Error }

func (e *answerError) Error() string {
	return fmt.Sprintf("it answered with error %d: %s", e.detail.Code, e.detail.Message)
}

// explain words a failure so that it may be stored. It never repeats the
// SDK's text, which can hold the URL and the id of the MCP session.
func explain(err error, hide outbound.Redactor) *agents.SourceError {
	why := *classify(err)
	why.Message = limits.Clip(hide.Text(why.Message), limits.KiB)
	return &why
}

func classify(err error) *agents.SourceError {
	if known, ok := errors.AsType[*agents.SourceError](err); ok {
		return known
	}
	if refusal, ok := errors.AsType[*statusError](err); ok {
		return unusable(refusal.reason(), "%v", refusal)
	}
	if answer, ok := errors.AsType[*answerError](err); ok {
		return unusable(agents.SourceRequestFailed, "%v", answer)
	}
	for _, known := range []error{errRubbish, errTooLarge} {
		if errors.Is(err, known) {
			return unusable(agents.SourceRequestFailed, "%v", known)
		}
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return unusable(agents.SourceTimeout, "it did not answer in time")
	}
	return unusable(agents.SourceUnreachable, "%s", outbound.NetworkError(err))
}
