package step

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/schema"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/core/turn"
)

// judge shows a whole reply to hooks, and makes what they leave of it the step's result.
func (s *modelStep) judge(ctx context.Context, reply *agents.ModelReply) (*turn.ModelResult, error) {
	result := s.replied()
	hooked := agents.HookedReply{Text: reply.Text, Reasoning: reply.Reasoning, Usage: reply.Usage, FinishReason: finishReason(reply)}
	final := hooked.FinishReason == agents.FinishStop
	for _, call := range reply.ToolCalls {
		hooked.ToolCalls = append(hooked.ToolCalls, agents.ToolCall{Name: call.ToolID, Arguments: canonicalArguments(call.Arguments)})
	}
	if final {
		hooked.OutputError = s.outputError(reply.Text)
	}
	decided, err := postModelCall.run(ctx, s.hooks, &hooked)
	// A reply that was cut short may be the last, and is in the history either way.
	if err == nil && decided.Action == "" && (final || reply.Truncated || result.Last) {
		_, err = postAgentTurn.run(ctx, s.hooks, &hooked)
	}
	switch {
	case err != nil:
		return nil, hookFailure(err)
	case decided.Action == agents.ActionReject:
		return s.halted(ctx, agents.StopRejected, decided.Text)
	case decided.Action == agents.ActionRetry && result.Last:
		return s.halted(ctx, agents.StopIterationLimit, "")
	case decided.Action == agents.ActionRetry:
		result.Feedback = &agents.Context{Source: decided.hook, Text: cmp.Or(strings.TrimSpace(decided.Text), "Try again.")}
		return result, nil
	}

	if result.Invalid = hooked.OutputError; hooked.Text != reply.Text {
		if s.takes > 0 {
			speaker := s.speak()
			speaker.Say(hooked.Text)
			speaker.Close()
		}
		if final {
			result.Invalid = s.outputError(hooked.Text)
		}
	}
	result.HasText, result.Truncated, result.Incomplete = hooked.Text != "", reply.Truncated, reply.Truncated
	result.Blank = final && strings.TrimSpace(reply.Text+hooked.Text) == ""
	result.Private = reply.Reasoning != "" && s.mayKnowPrivate()
	said := journal.Said{Text: hooked.Text, Reasoning: reply.Reasoning, State: reply.State}
	if result.Said, err = s.keepSaid(ctx, said); err == nil && !reply.Truncated {
		result.Calls, err = s.review(ctx, reply.ToolCalls)
	}
	return result, err
}

func finishReason(reply *agents.ModelReply) agents.FinishReason {
	switch {
	case reply.Truncated:
		return agents.FinishLength
	case len(reply.ToolCalls) > 0:
		return agents.FinishToolCalls
	}
	return agents.FinishStop
}

// outputError says why a final answer does not fit the output type, if there is one.
func (s *modelStep) outputError(text string) string {
	if len(s.outputSchema()) == 0 {
		return ""
	}
	answer := schema.Unwrap(text)
	if limits.TooDeep(answer) {
		return "it nests too deeply"
	}
	if err := schema.Check(s.outputSchema(), answer); err != nil {
		return limits.Clip(err.Error(), 2*limits.KiB)
	}
	return ""
}

// mayKnowPrivate reports whether what the model writes for itself, which no hook can change, may tell of a private tool's calls.
func (s *modelStep) mayKnowPrivate() bool {
	return s.Memory.Private || slices.ContainsFunc(s.tools, func(t tool) bool { return t.spec.Private })
}
