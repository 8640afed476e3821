package activities

import (
	"cmp"
	"context"
	"errors"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/internal/hosting"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
)

// inquire returns the root's doubts that could hold a subagent's calls. Those that turned out to have
// happened count until the root's model has read so, since it may have given the subagent its task before.
func (h *host) inquire(ctx context.Context, in turn.Inquiry) ([]journal.Wait, error) {
	ctx, stop := h.keepAlive(ctx)
	defer stop()
	view, err := h.rootView(ctx, in.Scope.Parent())
	if err != nil {
		return nil, err
	}
	var found journal.Account // it holds each doubt once
	for _, call := range in.Calls {
		found.Add(journal.Account{Doubts: view.Concerning(&call)})
	}
	return found.Doubts, nil
}

// upgradeWait bounds one attempt's wait for a session to be taken over.
const upgradeWait = 5 * time.Second

// rootView returns the view of the root above a session, or of itself. A session on the
// way that is still of an earlier format could not pass on a doubt or a hold, and is waited for.
func (h *host) rootView(ctx context.Context, sessionID string) (*journal.View, error) {
	f := h.journals(ctx).Hold(sessionID)
	defer f.Release()
	if err := f.Sync(ctx); err != nil {
		return nil, err
	}
	upgrading, cancel := context.WithTimeout(ctx, upgradeWait)
	defer cancel()
	if f.Upgrade(upgrading) != nil {
		return nil, cmp.Or(f.Err(), stillWaiting(sessionID+" to move to this release"))
	}
	session, err := f.Found(ctx)
	if err != nil {
		return nil, err
	} else if session.Subagent != nil {
		return h.rootView(ctx, session.Parent())
	}
	return f.View(ctx)
}

// suspect returns the agent or subagent that made the call of a doubt, in the root's session.
func (h *host) suspect(ctx context.Context, root journal.Scope, doubt journal.Wait) (*member, error) {
	if path := doubt.Suspect.Member; len(path) > 0 {
		root.Subagent = &signals.Subagent{Path: path}
	}
	return h.member(ctx, root)
}

// checkFinding shows hooks the result that a doubt was settled with, as they would have seen the call's own.
func (r *toolRun) checkFinding(ctx context.Context, doubt journal.Wait, output agents.ToolOutput) (turn.Checked, error) {
	if err := limits.CheckOutput(output, r.Limits); err != nil {
		return turn.Checked{Refusal: err.Error()}, nil //nolint:nilerr // it is the answer's fault
	}
	arguments, err := doubt.Arguments.Load(r.store.Loader(ctx))
	if err != nil {
		return turn.Checked{}, err
	}
	call := journal.Call{ID: doubt.Call, Tool: doubt.Suspect.Tool}
	hooked := agents.HookedResult{HookedCall: hookedCall(call, arguments), Output: output, Outcome: agents.OutcomeRan}
	m, err := r.suspect(ctx, r.scope, doubt)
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

// reconcile asks a tool's reconciler once, and settles the doubt if the answer can be believed.
func (h *host) reconcile(ctx context.Context, in hosting.Reconciling) (done bool, _ error) {
	ctx, stop := h.keepAlive(ctx)
	defer stop()
	view, err := h.rootView(ctx, in.Scope.ID)
	if errors.Is(err, agents.ErrSessionNotFound) || (err == nil && view.Wait(in.Doubt.ID) == nil) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	m, err := h.suspect(ctx, in.Scope, in.Doubt)
	if err != nil {
		return false, err
	}
	suspect, made := in.Doubt.Suspect, journal.CallbackTurn(in.Doubt.Call)
	tools, listed := m.toolsFor(ctx, suspect.Tool, made)
	tool := tools.get(suspect.Tool)
	if listed.fault != nil {
		return false, listed.fault
	} else if tool == nil || tool.spec.Reconcile == nil {
		return true, nil
	}
	arguments, err := in.Doubt.Arguments.Load(m.store.Loader(ctx))
	if err != nil {
		return false, err
	}
	call := m.call(made, in.Doubt.Call, tool.spec.Inputs)
	call.SessionID = suspect.Session
	asking, cancel := context.WithTimeout(agents.WithCall(ctx, call), cmp.Or(tool.spec.Timeout, limits.ToolTimeout))
	defer cancel()
	answer, err := guard(asking, func() (agents.Answer, error) {
		result, happened, err := tool.spec.Reconcile(asking, arguments)
		if !happened {
			return agents.DidNotHappen(), err
		}
		return agents.Happened(result), err
	})
	if err != nil {
		// The SDK logs what an activity returns, and its history keeps it.
		activity.GetLogger(ctx).Warn("A reconciler failed.", "tool", suspect.Tool, "session", in.Scope.ID, "error", h.loggable(err))
		return false, nil
	} else if !*answer.Happened && !in.Quiet {
		return false, nil
	}
	answer.By = agents.ByReconciler
	_, err = h.settle(ctx, in.Scope.ID, in.Doubt.ID, answer)
	return err == nil, err
}

func (h *host) settle(ctx context.Context, sessionID, doubtID string, answer agents.Answer) (*starter.AnswerResult, error) {
	c, err := h.client(ctx)
	if err != nil {
		return nil, err
	}
	if answer.Result != nil && limits.CheckOutput(*answer.Result, h.Limits) != nil {
		answer.Result = nil // that it happened matters more
	}
	return c.Session(signals.RootOf(sessionID)).Answer(ctx, doubtID, answer, &starter.AnswerOptions{IdempotencyKey: answer.By})
}
