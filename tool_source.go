package agents

import (
	"context"
	"fmt"
	"strings"
)

// A ToolSource gives tools that are known only at run time, as an MCP server
// does; see package mcptools. A worker closes one that is an [io.Closer] when it stops.
type ToolSource interface {
	// Name is the namespace of all of the source's tools.
	Name() string
	// Tools is called before each model call and each call of one of the tools,
	// so it should cache, and fail quickly while the source is down. [CallFrom]
	// gives the session and its owner. A [*SignInError] opens a sign-in; any other error,
	// best a [*SourceError], leaves the tools out and the turn goes on.
	Tools(context.Context) ([]Tool, error)
}

// SourceReason says why a tool source cannot be used.
type SourceReason string

// The reasons.
const (
	SourceCredentialRejected    SourceReason = "credential_rejected"
	SourceCredentialUnavailable SourceReason = "credential_unavailable"
	SourceUnreachable           SourceReason = "unreachable"
	SourceTimeout               SourceReason = "timeout"
	SourceInvalidCatalog        SourceReason = "invalid_catalog"
	SourceRequestFailed         SourceReason = "request_failed"
)

// A SourceError says why a tool source cannot be used. It is recorded in a [Notice], so it must hold no secret.
// A tool that returns one promises that it has done nothing.
type SourceError struct {
	Reason  SourceReason
	Message string
}

func (e *SourceError) Error() string { return string(e.Reason) + ": " + e.Message }

// SignInMode says whether the user has authorized a source before.
type SignInMode string

// The sign-in modes.
const (
	SignInConnect   SignInMode = "connect"
	SignInReconnect SignInMode = "reconnect"
)

// A SignInSource is something that needs the user's authorization.
type SignInSource struct {
	ID   string     `json:"id"`
	Name string     `json:"name"`
	Mode SignInMode `json:"mode"`
	// OAuth is set if Perdure itself can sign the user in, as it can to an MCP server. It stands for that server.
	OAuth string `json:"oauth,omitempty" since:"2"`
}

// A SignInError from a tool or a tool source opens a sign-in callback. A tool
// that returns it promises to have done nothing, and is called again once the
// sources are connected. The credentials themselves stay with the application.
type SignInError struct {
	Sources []SignInSource
}

func (e *SignInError) Error() string {
	var ids []string
	for _, source := range e.Sources {
		ids = append(ids, source.ID)
	}
	return fmt.Sprintf("the user must sign in to %s", strings.Join(ids, ", "))
}
