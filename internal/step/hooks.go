package step

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
)

// A point is one place at which hooks run, on a value of type T.
type point[T any] struct {
	name    string
	pick    func(agents.Hook) func(context.Context, *T) (*agents.Verdict, error)
	scope   func(*T) *agents.HookScope
	allowed []agents.Action
}

var (
	preAgentTurn = point[agents.HookedMessage]{
		name: "PreAgentTurn", allowed: []agents.Action{agents.ActionSkip},
		pick: func(h agents.Hook) func(context.Context, *agents.HookedMessage) (*agents.Verdict, error) {
			return h.PreAgentTurn
		},
		scope: func(m *agents.HookedMessage) *agents.HookScope { return &m.HookScope },
	}
	preModelCall = point[agents.HookScope]{
		name: "PreModelCall", allowed: []agents.Action{agents.ActionSkip},
		pick: func(h agents.Hook) func(context.Context, *agents.HookScope) (*agents.Verdict, error) {
			return h.PreModelCall
		},
		scope: func(s *agents.HookScope) *agents.HookScope { return s },
	}
	postModelCall = point[agents.HookedReply]{
		name: "PostModelCall", allowed: []agents.Action{agents.ActionRetry, agents.ActionReject},
		pick: func(h agents.Hook) func(context.Context, *agents.HookedReply) (*agents.Verdict, error) {
			return h.PostModelCall
		},
		scope: func(r *agents.HookedReply) *agents.HookScope { return &r.HookScope },
	}
	preToolCall = point[agents.HookedCall]{
		name: "PreToolCall", allowed: []agents.Action{agents.ActionSkip, agents.ActionAsk},
		pick: func(h agents.Hook) func(context.Context, *agents.HookedCall) (*agents.Verdict, error) {
			return h.PreToolCall
		},
		scope: func(c *agents.HookedCall) *agents.HookScope { return &c.HookScope },
	}
	postToolCall = point[agents.HookedResult]{
		name: "PostToolCall",
		pick: func(h agents.Hook) func(context.Context, *agents.HookedResult) (*agents.Verdict, error) {
			return silent(h.PostToolCall)
		},
		scope: func(r *agents.HookedResult) *agents.HookScope { return &r.HookScope },
	}
	postAgentTurn = point[agents.HookedReply]{
		name: "PostAgentTurn",
		pick: func(h agents.Hook) func(context.Context, *agents.HookedReply) (*agents.Verdict, error) {
			return silent(h.PostAgentTurn)
		},
		scope: postModelCall.scope,
	}
)

// silent adapts a point that gives no verdict.
func silent[T any](run func(context.Context, *T) error) func(context.Context, *T) (*agents.Verdict, error) {
	if run == nil {
		return nil
	}
	return func(ctx context.Context, value *T) (*agents.Verdict, error) { return nil, run(ctx, value) }
}

func (p point[T]) isIn(hooks []agents.Hook) bool {
	return slices.ContainsFunc(hooks, func(h agents.Hook) bool { return p.pick(h) != nil })
}

// A verdict is empty when no hook decided anything.
type verdict struct {
	agents.Verdict
	hook string
}

// run calls each hook that has the point. An ask lets later hooks have their say.
func (p point[T]) run(ctx context.Context, h *hooks, value *T) (decided verdict, _ error) {
	if h.root != nil {
		h.root.fresh = false
	}
	for _, hook := range h.allHooks() {
		if p.pick(hook) == nil {
			continue
		}
		given, err := p.call(ctx, h, hook, value)
		switch {
		case err != nil:
			return verdict{}, fmt.Errorf("hook %q failed in %s: %w", hook.Name, p.name, err)
		case given == nil, given.Action == agents.ActionAsk && decided.Action != "":
		default:
			decided = verdict{agents.Verdict{Action: given.Action, Text: limits.Clip(given.Text, h.host.Limits.ErrorBytes)}, hook.Name}
			if given.Action != agents.ActionAsk {
				return decided, nil
			}
		}
	}
	return decided, nil
}

// call runs a hook again if another subagent has changed its state meanwhile.
func (p point[T]) call(ctx context.Context, h *hooks, hook agents.Hook, value *T) (*agents.Verdict, error) {
	if name := h.lacks(hook.Inputs); name != "" && p.name == preToolCall.name {
		return nil, fmt.Errorf("the session lacks its input %q", name)
	}
	for {
		current, err := h.state(ctx, hook)
		if err != nil {
			return nil, err
		}
		// A copy, since a hook that is given up on may go on writing to it.
		own := *value
		before, kept := h.startFrom(hook.Name, current)
		*p.scope(&own) = agents.HookScope{SessionID: h.scope.ID, TurnID: journal.TurnID(h.turn), Inputs: h.inputs(hook.Inputs), Imported: h.imported, State: bytes.Clone(before)}
		given, err := p.enter(ctx, h, hook, &own)
		if err != nil {
			return nil, err
		}
		after := p.scope(&own).State
		if kept = kept && !h.rehearsing; kept && !bytes.Equal(after, current) {
			if taken, err := h.setState(ctx, hook, after); err != nil {
				return nil, err
			} else if !taken {
				continue
			}
		}
		if kept && h.counted != nil {
			if h.counted[hook.Name] = changeOf(before, after); bytes.Equal(after, before) {
				delete(h.counted, hook.Name)
			}
		}
		*value = own
		return given, nil
	}
}

func (p point[T]) enter(ctx context.Context, h *hooks, hook agents.Hook, value *T) (*agents.Verdict, error) {
	limit := cmp.Or(hook.Timeout, limits.HookTimeout)
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	given, err := guard(ctx, h.host, func() (*agents.Verdict, error) { return p.pick(hook)(ctx, value) })
	switch {
	case err != nil && outOfTime(ctx):
		return nil, fmt.Errorf("it passed its time limit of %v", limit)
	case err != nil:
		return nil, err
	case given != nil && !slices.Contains(p.allowed, given.Action):
		return nil, fmt.Errorf("the verdict %.40q does not apply there", given.Action)
	}
	if state := p.scope(value).State; len(state) > 0 && (len(state) > limits.HookStateBytes || limits.TooDeep(state) || !json.Valid(state)) {
		return nil, fmt.Errorf("its state could not be saved: it must be JSON of at most %s", limits.Size(limits.HookStateBytes))
	}
	return given, nil
}

const unhookedText = "The result is withheld: hooks could not be run on it."

// failedHookText is what the model reads of a hook's error in a tool call.
func (m *member) failedHookText(err error) string {
	if m.agent.ToolErrors == agents.ShowToolErrors {
		return limits.Clip(err.Error(), limits.KiB) + "."
	}
	return "a hook failed."
}

func noticeOf(level agents.Level, source, message string, details ...string) journal.Fact {
	notice := &journal.Notice{Level: level, Source: source, Message: limits.Clip(message, limits.KiB/2), Details: map[string]string{}}
	for pair := range slices.Chunk(details, 2) {
		notice.Details[pair[0]] = limits.Clip(pair[1], 128)
	}
	return journal.Fact{Notice: notice}
}
