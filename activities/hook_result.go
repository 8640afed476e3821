package activities

import (
	"context"
	"fmt"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/limits"
	"github.com/perdure-run/agents/internal/turn"
)

func (h *host) hookResult(ctx context.Context, in turn.HookCall) (out turn.Hooked, err error) {
	ctx, stop := h.keepAlive(ctx)
	defer stop()
	r := &toolRun{ToolCall: in.ToolCall}
	if r.member, err = h.member(ctx, in.Scope); err != nil {
		return out, err
	}
	hooks, err := r.loadHooks(ctx, in.Turn, in.Hooks)
	if err != nil {
		return out, err
	}
	arguments, err := in.Call.Arguments.Load(r.store.Loader(ctx))
	if err != nil {
		return out, err
	}
	hooked := agents.HookedResult{HookedCall: hookedCall(in.Call, arguments), IsError: in.Result.IsError, Outcome: in.Result.Outcome}
	if hooked.Output, err = in.Result.Output.Load(r.store.Loader(ctx)); err != nil {
		return out, err
	}

	if _, err = postToolCall.run(ctx, hooks, &hooked); err == nil {
		if err = limits.CheckOutput(hooked.Output, h.Limits); err != nil {
			err = fmt.Errorf("a hook left a result that cannot be used: %w", err)
		}
	}
	if err != nil {
		out.Result = in.Result.Withheld(r.failedHookText(err))
		out.Facts = append(out.Facts, noticeOf(agents.LevelError, "hook", err.Error(), "tool_call_id", in.Call.ID))
	} else {
		out.Result = r.keep(ctx, ending{output: hooked.Output, isError: hooked.IsError, outcome: in.Result.Outcome, failure: in.Result.Failure})
		out.Result.Usage = in.Result.Usage
	}
	states, err := hooks.save(ctx)
	out.Facts = append(out.Facts, states...)
	return out, err
}
