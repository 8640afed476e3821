package step

import (
	"context"
	"encoding/json"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
)

// A Playback stands in for every tool of a host, built-in tools and subagents too. It returns nil for a call
// that it has no result for, which fails the turn. Hooks and permissions still judge each call, but nobody is asked.
type Playback func(ctx context.Context, sessionID, tool string, arguments json.RawMessage) *agents.ToolResultEntry

type playbackKey struct{}

// WithPlayback returns the context with which to register a worker that is to run no tool.
func WithPlayback(ctx context.Context, playback Playback) context.Context {
	return context.WithValue(ctx, playbackKey{}, playback)
}

// PlaybackFrom returns nil for a worker that runs tools.
func PlaybackFrom(ctx context.Context) Playback {
	playback, _ := ctx.Value(playbackKey{}).(Playback)
	return playback
}

// forPlayback leaves a call nothing that would have the turn do other than hand it to a worker.
func forPlayback(call journal.Call) journal.Call {
	return journal.Call{ID: call.ID, Tool: call.Tool, Arguments: call.Arguments, Refusal: call.Refusal, ReadOnly: true, Timeout: limits.ToolTimeout}
}

func (r *toolRun) playBack(ctx context.Context, arguments json.RawMessage) ending {
	if recorded := r.host.Playback(ctx, r.Scope.ID, r.Call.Tool, arguments); recorded != nil {
		return ending{output: recorded.ToolOutput, isError: recorded.IsError, outcome: agents.OutcomeRan}
	}
	end := endWith(agents.OutcomeRan, "The call has no recorded result.")
	end.failure = &agents.Failure{Code: agents.CodeToolRaised, Message: r.Call.Tool + " has no recorded result"}
	return end
}
