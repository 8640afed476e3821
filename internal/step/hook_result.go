package step

import (
	"context"
	"fmt"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/core/turn"
)

func (h *Host) HookResult(ctx context.Context, in turn.HookCall) (out turn.Hooked, err error) {
	r := &toolRun{ToolCall: in.ToolCall, member: &member{host: h, keeping: keeping{callID: in.Call.ID}}}
	var hooks *hooks
	hooked := agents.HookedResult{IsError: in.Result.IsError, Outcome: in.Result.Outcome}
	// To give up would withhold the result for good.
	if err := r.outlast(ctx, true, func(ctx context.Context) error {
		m, err := h.member(ctx, in.Scope)
		if err != nil {
			return err
		}
		if hooks, err = m.loadHooks(ctx, in.Turn, in.Hooks); err != nil {
			return err
		}
		arguments, err := in.Call.Arguments.Load(m.store.Loader(ctx))
		if hooked.HookedCall = hookedCall(in.Call, arguments); err == nil {
			hooked.Output, err = in.Result.Output.Load(m.store.Loader(ctx))
		}
		return err
	}); err != nil {
		return out, err
	}
	r.member = hooks.member

	if _, err = postToolCall.run(ctx, hooks, &hooked); err == nil {
		if err = limits.CheckOutput(hooked.Output, h.Limits); err != nil {
			err = fmt.Errorf("a hook left a result that cannot be used: %w", err)
		}
	}
	if err != nil {
		out.Result = in.Result.Withheld(r.failedHookText(err))
		out.Facts = append(out.Facts, noticeOf(agents.LevelError, "hook", err.Error(), "tool_call_id", in.Call.ID))
	} else {
		out.Result = r.keep(ctx, ending{output: hooked.Output, isError: hooked.IsError, outcome: in.Result.Outcome, abandoned: in.Result.Abandoned, failure: in.Result.Failure})
		out.Result.Usage, out.Result.Models = in.Result.Usage, in.Result.Models
	}
	states, err := hooks.save(ctx)
	out.Facts = append(out.Facts, states...)
	return out, err
}
