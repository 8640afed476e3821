// Package guest has what the gateway's adapters for other protocols share.
package guest

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/starter"
)

// A Host is what the gateway lets one caller do with one agent.
//
// A thread is the protocol's name for a conversation. If that is the id of a session which
// the caller reaches, it is that session. Any other stands for a session of the caller's own.
type Host interface {
	// Caller is empty if there is no authentication.
	Caller() string
	// Owns reports whether the caller is a session's owner, or as good as that.
	Owns(context.Context, *starter.Session) (bool, error)
	// Key makes an idempotency key the caller's own.
	Key(string) string
	// Find returns nil for a thread that has not begun.
	Find(ctx context.Context, thread string) (*starter.Session, error)
	// Open begins the thread if need be, with the given title and earlier conversation.
	Open(ctx context.Context, thread, title string, history []agents.Entry) (*starter.Session, error)
	// Session returns another of a thread's tree.
	Session(id string) *starter.Session
	// Recent returns up to that many of the caller's own sessions, the last active first.
	Recent(ctx context.Context, most int) ([]*agents.SessionInfo, error)
	// Explain returns what the caller may be told of an error, and its HTTP status.
	Explain(error) (status int, detail string)
}

// Invalid returns an [agents.ErrInvalidArgument].
func Invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", agents.ErrInvalidArgument, fmt.Sprintf(format, args...))
}

// Key returns the idempotency key for one of a protocol's ids.
func Key(protocol, id string) string {
	return fmt.Sprintf("%s:%x", protocol, sha256.Sum256([]byte(id)))
}

// Title returns that of a session which begins with a text.
func Title(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return limits.Clip(strings.TrimSpace(line), 80)
}

// Unique keeps a session's ids apart from a subagent's, and from those in a conversation copied from another thread.
func Unique(sessionID, id string) string {
	sum := sha256.Sum256([]byte(sessionID))
	return fmt.Sprintf("%s_%x", id, sum[:4])
}

// AsShown names a callback's revision too, so that an allow is for the arguments that a front end was shown.
func AsShown(c agents.Callback) string { return c.ID + "@" + strconv.Itoa(c.Revision) }

// Attachment returns the block for a file's bytes.
func Attachment(mediaType, name string, data []byte) agents.Block {
	kind, _, _ := strings.Cut(mediaType, "/")
	if block := (agents.Block{Type: agents.BlockType(kind), MIMEType: mediaType, Data: data}); block.Type == agents.BlockImage || block.Type == agents.BlockAudio {
		return block
	}
	return agents.Block{Type: agents.BlockResource, URI: "attachment:" + name, Name: name, MIMEType: mediaType, Data: data}
}
