// Package loss tells from an error whether a request may have been carried out.
package loss

import (
	"context"
	"errors"
	"io"
	"net"
	"net/url"
	"regexp"

	"github.com/perdure-run/agents"
)

// These find the same errors in one that was wrapped with %v, or that came through gRPC or a workflow.
var (
	unsentText = regexp.MustCompile(`(?i)\bdial \w+|connection refused|no such host`)
	lostText   = regexp.MustCompile(`\bEOF\b|(?i)connection (was )?(reset|closed|lost|aborted)|broken pipe|closed (idle|network) connection|bad connection|` +
		`deadline ?exceeded|timeout|timed out|context canceled|\bGOAWAY\b|stream error|code = (Unavailable|Canceled)|bad gateway`)
)

// WasUnsent reports whether an error says that a service could not be reached at all.
func WasUnsent(err error) bool {
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		return failed.Op == "dial"
	}
	return unsentText.MatchString(err.Error())
}

// SaysUnknown reports whether a tool has said so itself, or passes on what a session's client told it.
func SaysUnknown(err error) bool {
	return errors.Is(err, agents.ErrOutcomeUnknown) || errors.Is(err, agents.ErrUnconfirmed)
}

// WasLost reports whether an error says that a request may have been carried out, and that its answer never came.
// Few tools say so themselves: most return whatever their HTTP or database client did.
func WasLost(err error) bool {
	if SaysUnknown(err) {
		return true
	}
	_, onSocket := errors.AsType[*net.OpError](err)
	_, inRequest := errors.AsType[*url.Error](err)
	ended := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, context.DeadlineExceeded)
	return !WasUnsent(err) && (onSocket || inRequest || ended || lostText.MatchString(err.Error()))
}

// IsToldOf finds the same in an error that is meant for the model, as all of an MCP server's are.
func IsToldOf(told *agents.ToolError) bool {
	text := told.Message
	if told.Output != nil {
		text += "\n" + agents.JoinText(told.Output.Content)
	}
	return !unsentText.MatchString(text) && lostText.MatchString(text)
}
