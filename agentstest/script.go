// Package agentstest tests agents. [New] runs one in memory, on a clock that
// the test moves.
//
// A [Script] stands in for the model: [NewModel] plays it in process and
// [NewServer] over HTTP. Both refuse a conversation that a provider would refuse.
package agentstest

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/perdure-run/agents"
)

// A Reply is a scripted answer to one request, or a scripted failure.
type Reply struct {
	Text string
	// Chunks, instead of Text, gives the pieces in which the text is streamed.
	Chunks    []string
	Reasoning string
	// ToolCalls name their tools by full id. A call without an ID is given one.
	ToolCalls []agents.ModelToolCall
	// Truncated ends the reply as the output token cap does.
	Truncated bool
	Usage     agents.Usage
	// Delay passes before each chunk, or once if the reply has no text.
	Delay time.Duration
	// Wait, if set, holds the reply after its chunks until it is closed or the
	// request is cancelled.
	Wait <-chan struct{}

	// Status, if set, fails the request with this HTTP status and streams
	// nothing. Delay and Wait come first.
	Status int
	// ErrorCode and ErrorMessage describe the failure. Without a Status, either
	// one makes it an error in the stream, after the chunks.
	ErrorCode, ErrorMessage string
	// RetryAfter is the delay that a failure with a Status asks for.
	RetryAfter time.Duration
	// Cut ends the stream after the chunks, with no terminal signal.
	Cut bool
}

// A Script answers a request. It may be called from several goroutines at
// once, and ctx ends when the caller hangs up.
type Script func(ctx context.Context, req *agents.ModelRequest) Reply

// Say returns a reply of text.
func Say(text string) Reply { return Reply{Text: text} }

// CallTool returns a reply that calls one tool, such as "client.get_alert".
func CallTool(toolID, argumentsJSON string) Reply {
	return Reply{ToolCalls: []agents.ModelToolCall{{ToolID: toolID, Arguments: json.RawMessage(argumentsJSON)}}}
}

// Sequence plays the replies in order and then repeats the last. It keeps no
// count: the number of assistant messages in the request picks the reply, so
// it survives retries and restarts, and serves any number of sessions.
func Sequence(replies ...Reply) Script {
	if len(replies) == 0 {
		panic("agentstest: Sequence needs a reply")
	}
	replies = slices.Clone(replies)
	return func(_ context.Context, req *agents.ModelRequest) Reply {
		answered := 0
		for _, m := range req.Messages {
			if m.Role == agents.RoleAssistant {
				answered++
			}
		}
		return replies[min(answered, len(replies)-1)]
	}
}
