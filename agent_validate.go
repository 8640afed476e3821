package agents

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/perdure-run/agents/internal/base/names"
	"github.com/perdure-run/agents/internal/base/setting"
)

// Validate reports every mistake in the configuration of the agent and its
// subagents, as an [ErrInvalidArgument]. A worker calls it before it hosts the agent.
func (a *Agent) Validate() error {
	name := cmp.Or(a.Name, DefaultName)
	m := mistakes{names.CheckAgent(name)}
	m.require(a.Model != nil, "it needs a model")
	m.require(!slices.Contains(a.Notifiers, nil), "a notifier is nil")
	m.checkMember(a, map[*Agent]bool{a: true})
	if m.checkSchedules(a.Schedules); errors.Join(m...) == nil {
		m.checkRootPolicies(a.tree())
		m.checkPermissions(a.tree())
		m = append(m, checkCostBudgets(a))
	}
	if err := errors.Join(m...); err != nil {
		return fmt.Errorf("%w: agent %q: %w", ErrInvalidArgument, name, err)
	}
	return nil
}

type mistakes []error

func (m *mistakes) require(ok bool, format string, args ...any) {
	if !ok {
		*m = append(*m, fmt.Errorf(format, args...))
	}
}

// checkMember checks what a root agent and a subagent have in common. Subagents may form a cycle.
func (m *mistakes) checkMember(a *Agent, checked map[*Agent]bool) {
	*m = append(*m, a.OutputType.Validate(), a.Approvals.validate())
	m.require(min(a.SubagentPolicy.MaxDepth, a.SubagentPolicy.MaxRunning) >= 0, "a subagent limit cannot be negative")
	m.require(a.PermissionMode.Decision() != "", "permission mode %q is not auto, ask or deny", a.PermissionMode)
	m.require(a.Permissions == nil || (a.PermissionMode != PermissionAsk && a.PermissionMode != PermissionDeny),
		"permission mode %q cannot be combined with a policy: make it the policy's default", a.PermissionMode)
	m.require(!slices.Contains(a.Fallbacks, nil), "a fallback model is nil")
	if t := a.Temperature; t != nil {
		m.require(*t >= 0 && *t <= 2, "temperature %v is not between 0 and 2", *t)
	}
	for _, s := range setting.Of(a) {
		*m = append(*m, s.Check())
	}
	m.checkModels(a)
	m.checkTools(a)
	m.checkBuiltinTools(a)
	m.checkHooks(slices.Concat(a.Guardrails, a.Hooks))
	m.checkSubagents(a.Subagents, checked)
}

func (m *mistakes) checkTools(a *Agent) {
	ids, namespaces := map[string]bool{}, map[string]bool{}
	for i, tool := range a.Tools {
		if m.require(tool != nil, "tool %d is nil", i+1); tool == nil {
			continue
		}
		spec := tool.Spec()
		namespace, _, _ := strings.Cut(spec.ID, ".")
		m.require(!ids[spec.ID], "two tools have the id %q", spec.ID)
		ids[spec.ID], namespaces[namespace] = true, true
		if f, ok := tool.(*funcTool); ok && f.err != nil {
			m.require(false, "tool %q: %w", spec.ID, f.err)
		} else {
			*m = append(*m, spec.Validate())
		}
	}
	for i, source := range a.ToolSources {
		if m.require(source != nil, "tool source %d is nil", i+1); source != nil {
			err := checkNamespace(source.Name())
			m.require(err == nil, "tool source %q: %w", source.Name(), err)
			m.require(!namespaces[source.Name()], "tool source %q shares its name with another, or with a tool's namespace", source.Name())
			namespaces[source.Name()] = true
		}
	}
}

func (m *mistakes) checkHooks(hooks []Hook) {
	seen := map[string]bool{}
	for i, hook := range hooks {
		m.require(hook.Name != "" && len(hook.Name) <= 128, "hook %d needs a name of at most 128 bytes", i+1)
		m.require(hook.Name == "" || !seen[hook.Name], "two hooks have the name %q", hook.Name)
		m.require(hook.Timeout >= 0, "hook %q: the timeout is negative", hook.Name)
		seen[hook.Name] = true
	}
}

func (m *mistakes) checkSubagents(subagents []*Agent, checked map[*Agent]bool) {
	seen := map[string]bool{}
	for i, sub := range subagents {
		if m.require(sub != nil, "subagent %d is nil", i+1); sub == nil {
			continue
		}
		own := mistakes{names.CheckAgent(sub.Name)}
		own.require(sub.Description != "" && sub.Instructions != "", "it needs a description and instructions")
		own.require(!seen[sub.Name], "another subagent has the same name")
		seen[sub.Name] = true
		if !checked[sub] {
			checked[sub] = true
			own.checkMember(sub, checked)
		}
		err := errors.Join(own...)
		m.require(err == nil, "subagent %q: %w", sub.Name, err)
	}
}

// tree returns the agent and each subagent under it, once.
func (a *Agent) tree() []*Agent {
	tree := []*Agent{a}
	for i := 0; i < len(tree); i++ {
		for _, sub := range tree[i].Subagents {
			if !slices.Contains(tree, sub) {
				tree = append(tree, sub)
			}
		}
	}
	return tree
}

// checkPermissions needs a tree that is otherwise sound, since a policy may name the tools of any member.
func (m *mistakes) checkPermissions(tree []*Agent) {
	var has stock
	anyAsks := hasBuiltin(tree, BuiltinSchedule) && !tree[0].SchedulePolicy.WithoutApproval
	for _, a := range tree {
		for _, tool := range a.Tools {
			has.tools = append(has.tools, tool.Spec())
		}
		for _, name := range a.BuiltinTools {
			has.tools = append(has.tools, name.Specs()...)
		}
		for _, source := range a.ToolSources {
			has.sources = append(has.sources, source.Name())
		}
		has.hooksAsk = has.hooksAsk || slices.ContainsFunc(slices.Concat(a.Guardrails, a.Hooks), func(h Hook) bool { return h.PreToolCall != nil })
		anyAsks = anyAsks || a.PermissionMode == PermissionAsk || a.Permissions.asksOnAgentsTerms()
	}
	m.checkMandates(tree, has)
	anyAsks = anyAsks || slices.ContainsFunc(tree[0].Mandates, func(m Mandate) bool { return m.Decision == DecisionAsk && m.Approvals == nil })
	if len(tree[0].Subagents) > 0 {
		has.tools = append(has.tools, ToolSpec{ID: SpawnTool})
	}
	for i, a := range tree {
		var own mistakes
		if a.Permissions != nil {
			own = append(own, a.Permissions.validate(has))
		}
		// A subagent's terms hold beside those of any rule above it.
		ruleAsks := i > 0 && slices.ContainsFunc(tree, func(other *Agent) bool {
			return other != a && other.Permissions != nil && slices.ContainsFunc(other.Permissions.Rules, PermissionRule.asks)
		})
		own.require(anyAsks || ruleAsks || has.hooksAsk || !a.Approvals.restricts(),
			"it has terms for approvals, but nothing asks for one on those terms; set the permission mode to ask, or give it a policy that asks")
		if err := errors.Join(own...); i > 0 {
			m.require(err == nil, "subagent %q: %w", a.Name, err)
		} else {
			*m = append(*m, err)
		}
	}
}
