package step

import (
	"cmp"
	"context"
	"errors"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/signals"
)

// suspect returns the agent or subagent that made the call of a doubt, in the root's session.
func (h *Host) suspect(ctx context.Context, root journal.Scope, doubt journal.Wait) (*member, error) {
	if path := doubt.Suspect.Member; len(path) > 0 {
		root.Subagent = &signals.Subagent{Path: path}
	}
	return h.member(ctx, root)
}

// checkFinding shows hooks the result that a doubt was settled with, as they would have seen the call's own.
func (r *toolRun) checkFinding(ctx context.Context, doubt journal.Wait, output agents.ToolOutput) (turn.Checked, error) {
	if err := limits.CheckOutput(output, r.host.Limits); err != nil {
		return turn.Checked{Refusal: err.Error()}, nil //nolint:nilerr // it is the answer's fault
	}
	arguments, err := doubt.Arguments.Load(r.store.Loader(ctx))
	if err != nil {
		return turn.Checked{}, err
	}
	call := journal.Call{ID: doubt.Call, Tool: doubt.Suspect.Tool}
	hooked := agents.HookedResult{HookedCall: hookedCall(call, arguments), Output: output, Outcome: agents.OutcomeRan}
	m, err := r.host.suspect(ctx, r.scope, doubt)
	if err == nil {
		// What they make of their states is dropped, since a turn may be changing those meanwhile.
		_, err = postToolCall.run(ctx, (&hooks{member: m, turn: journal.CallbackTurn(doubt.Call)}).rehearsal(), &hooked)
	} else if _, gone := errors.AsType[*goneError](err); !gone {
		return turn.Checked{}, err
	}
	if err != nil {
		hooked.Output = journal.TextOutput(unhookedText)
	}
	return turn.Checked{Result: r.keep(ctx, ending{output: hooked.Output, outcome: agents.OutcomeRan})}, ctx.Err()
}

// Reconcile asks a tool's reconciler once, and returns its answer if that can be believed. Done says that the tool has none to ask.
func (h *Host) Reconcile(ctx context.Context, in turn.Reconciling) (_ *agents.Answer, done bool, _ error) {
	m, err := h.suspect(ctx, in.Scope, in.Doubt)
	if err != nil {
		return nil, false, err
	}
	suspect, made := in.Doubt.Suspect, journal.CallbackTurn(in.Doubt.Call)
	tools, listed := m.toolsFor(ctx, suspect.Tool, made)
	tool := tools.get(suspect.Tool)
	if listed.fault != nil {
		return nil, false, listed.fault
	} else if tool == nil || tool.spec.Reconcile == nil {
		return nil, true, nil
	}
	arguments, err := in.Doubt.Arguments.Load(m.store.Loader(ctx))
	if err != nil {
		return nil, false, err
	}
	call := m.call(made, in.Doubt.Call, tool.spec.Inputs)
	call.SessionID = suspect.Session
	asking, cancel := context.WithTimeout(m.calling(ctx, call), cmp.Or(tool.spec.Timeout, limits.ToolTimeout))
	defer cancel()
	answer, err := guard(asking, h, func() (agents.Answer, error) {
		result, happened, err := tool.spec.Reconcile(asking, arguments)
		if !happened {
			return agents.DidNotHappen(), err
		}
		return agents.Happened(result), err
	})
	if err != nil {
		// An error that is returned would be logged, and kept in a history.
		h.runtime.Logger(ctx).Warn("A reconciler failed.", "tool", suspect.Tool, "session", in.Scope.ID, "error", h.Loggable(err))
		return nil, false, nil
	} else if !*answer.Happened && !in.Quiet {
		return nil, false, nil
	}
	return &answer, true, nil
}
