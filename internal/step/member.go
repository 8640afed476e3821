package step

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/oauth"
	"github.com/perdure-run/agents/internal/base/setting"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/store/archive"
	"github.com/perdure-run/agents/signals"
)

// A member is one session's agent or subagent, with what that session fixed at its start.
type member struct {
	host  *Host
	scope journal.Scope
	// agent has what it inherits, and line is how it and those above it were declared.
	agent    agents.Agent
	line     Lineage
	settings signals.Settings
	store    *archive.Store
	// retrying says that an earlier attempt at the tool call in hand may have had its effect.
	retrying bool
	keeping
}

// A goneError says that this worker's configuration has no such agent or subagent.
type goneError struct{ name string }

func (e *goneError) Error() string { return fmt.Sprintf("the worker hosts no agent %.100q", e.name) }

func (h *Host) member(ctx context.Context, scope journal.Scope) (m *member, err error) {
	m = &member{host: h, scope: scope}
	if m.store, err = h.Store(scope); err != nil {
		return nil, err
	}
	if m.agent, m.line, err = h.agentOf(scope); err != nil {
		return nil, err
	}
	m.settings, err = scope.Settings.Load(m.store.Loader(ctx))
	return m, err
}

// bystander is member for work that must end even if the agent is gone. That agent then allows nothing.
func (h *Host) bystander(ctx context.Context, scope journal.Scope) (*member, error) {
	m, err := h.member(ctx, scope)
	if _, gone := errors.AsType[*goneError](err); gone {
		return &member{host: h, scope: scope, store: h.Archive.Session(scope.ID), line: Lineage{{PermissionMode: agents.PermissionDeny}}}, nil
	}
	return m, err
}

func (h *Host) agentOf(scope journal.Scope) (agents.Agent, Lineage, error) {
	agent, ok := h.agents[scope.Agent]
	if !ok {
		return agent, nil, &goneError{scope.Agent}
	}
	line, missing := LineageOf(new(agent), scope.Path())
	if line == nil {
		return agent, nil, &goneError{missing}
	}
	for _, sub := range line[1:] {
		agent = inherit(agent, sub)
	}
	return agent, line, nil
}

func subagentOf(agent *agents.Agent, name string) *agents.Agent {
	if i := slices.IndexFunc(agent.Subagents, func(sub *agents.Agent) bool { return sub.Name == name }); i >= 0 {
		return agent.Subagents[i]
	}
	return nil
}

// inherit returns a subagent with what it takes from its parent. Permissions stay in the line, and all else that is not set here is the root's.
func inherit(a agents.Agent, sub *agents.Agent) agents.Agent {
	a.Name, a.Description, a.Instructions, a.OutputType = sub.Name, sub.Description, sub.Instructions, sub.OutputType
	if sub.Model != nil {
		a.Model = sub.Model
	}
	a.Fallbacks = unlessNil(sub.Fallbacks, a.Fallbacks)
	a.Tools = unlessNil(sub.Tools, a.Tools)
	a.BuiltinTools = unlessNil(sub.BuiltinTools, a.BuiltinTools)
	a.ToolSources = unlessNil(sub.ToolSources, a.ToolSources)
	own := slices.Concat(sub.Guardrails, sub.Hooks)
	isReplaced := func(above agents.Hook) bool {
		return slices.ContainsFunc(own, func(hook agents.Hook) bool { return hook.Name == above.Name })
	}
	// A subagent cannot shed what guards its parent's calls, except by naming another hook the same.
	a.Guardrails = slices.Concat(slices.DeleteFunc(slices.Clone(a.Guardrails), isReplaced), sub.Guardrails)
	a.Hooks = slices.Concat(slices.DeleteFunc(slices.Clone(a.Hooks), func(above agents.Hook) bool {
		return isReplaced(above) || (sub.Hooks != nil && above.PreToolCall == nil)
	}), sub.Hooks)
	a.Subagents = unlessNil(sub.Subagents, a.Subagents)
	// The budgets are its own: those above it bind it through its share.
	setting.Descend(&a, sub)
	policy := &a.SubagentPolicy
	policy.MaxDepth = tighter(cmp.Or(policy.MaxDepth, defaultMaxDepth), sub.SubagentPolicy.MaxDepth)
	policy.MaxRunning = tighter(cmp.Or(policy.MaxRunning, defaultMaxRunning), sub.SubagentPolicy.MaxRunning)
	return a
}

// tighter returns the smaller of two bounds, of which zero is none.
func tighter(a, b int) int { return min(cmp.Or(a, b), cmp.Or(b, a)) }

func unlessNil[T any](own, inherited []T) []T {
	if own == nil {
		return inherited
	}
	return own
}

// call returns what a tool or a tool source is told.
func (m *member) call(turn int, callID string, inputs []string) agents.Call {
	return agents.Call{SessionID: m.scope.ID, TurnID: journal.TurnID(turn), ToolCallID: callID, Owner: m.scope.Owner, Inputs: m.inputs(inputs)}
}

// calling returns the context of a tool or a tool source.
func (m *member) calling(ctx context.Context, call agents.Call) context.Context {
	return oauth.WithVault(agents.WithCall(ctx, call), m.host.Archive.Vault(m.scope.Owner, m.scope.ID))
}

func (m *member) inputs(names []string) map[string]json.RawMessage {
	inputs := map[string]json.RawMessage{}
	for _, name := range names {
		if value, ok := m.settings.Inputs[name]; ok {
			inputs[name] = value
		}
	}
	return inputs
}

// lacks returns the first of some inputs that the session was started without, as before a deploy, or "".
func (m *member) lacks(inputs []string) string {
	for _, name := range inputs {
		if _, ok := m.settings.Inputs[name]; !ok {
			return name
		}
	}
	return ""
}

// Tree returns an agent and each of the subagents under it, once, as they were declared.
func Tree(root *agents.Agent) []*agents.Agent {
	tree := []*agents.Agent{root}
	for i := 0; i < len(tree); i++ {
		for _, sub := range tree[i].Subagents {
			if !slices.Contains(tree, sub) {
				tree = append(tree, sub)
			}
		}
	}
	return tree
}
