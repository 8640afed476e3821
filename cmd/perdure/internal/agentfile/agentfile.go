// Package agentfile reads an agent from a YAML file.
//
// No error quotes a line of the file, since a secret may have been written
// there by mistake.
package agentfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/goccy/go-yaml/ast"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/step"
)

// Load returns the valid agent that the file at path describes. Its error
// lists every mistake that it finds, each with the path and line.
func Load(path string) (*agents.Agent, error) {
	d := &decoder{path: path}
	root, err := d.parse()
	if err != nil {
		return nil, err
	}
	agent := d.agent(root)
	// A value that aliases repeat repeats its mistakes.
	said := map[string]bool{}
	mistakes := slices.DeleteFunc(d.mistakes, func(err error) (again bool) {
		again, said[err.Error()] = said[err.Error()], true
		return again
	})
	if err := errors.Join(mistakes...); err != nil {
		return nil, err
	}
	if err := agent.Validate(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return agent, nil
}

var (
	// memberKeys are those of any agent, and rootKeys those that a subagent takes from the root.
	memberKeys = append([]string{
		"name", "description", "model", "base_url", "api_key_env", "price", "limit", "fallbacks", "instructions",
		"mcp", "builtin_tools", "skills", "output_schema", "output_validation", "subagents", "permission_mode", "permissions", "approvals", "subagent_policy",
	}, settingKeys(false)...)
	rootKeys = append([]string{"mandates", "notifiers", "schedules", "schedule_policy", "memory_policy"}, settingKeys(true)...)
)

func (d *decoder) agent(root ast.Node) *agents.Agent {
	file := d.object(value{name: "the file", node: root, line: lineOf(root)}, slices.Concat(memberKeys, rootKeys)...)
	d.required(file, "model", exampleModel)
	agent := d.member(file)
	agent.Mandates = d.mandates(file.get("mandates"))
	agent.Notifiers = each(d, file.get("notifiers"), d.notifier)
	agent.Schedules = each(d, file.get("schedules"), d.schedule)
	agent.SchedulePolicy, agent.MemoryPolicy = d.schedulePolicy(file.get("schedule_policy")), d.memoryPolicy(file.get("memory_policy"))
	// In Go a timeout alone may be meant for sign-ins, which a file's agent never has.
	asks := func(a *agents.Agent) bool {
		return a.PermissionMode == agents.PermissionAsk || a.Permissions != nil || slices.Contains(a.BuiltinTools, agents.BuiltinSchedule) ||
			slices.ContainsFunc(a.Mandates, func(m agents.Mandate) bool { return m.Decision == agents.DecisionAsk })
	}
	if terms := file.get("approvals"); terms.set() && len(d.mistakes) == 0 && !agent.Approvals.OwnerMayAnswer && !slices.ContainsFunc(step.Tree(agent), asks) {
		d.fail(terms.line, `approvals has terms, but nothing asks for an approval, so every call would run; add "permission_mode: ask", or permissions with a rule that asks`)
	}
	return agent
}

func (d *decoder) member(o object) *agents.Agent {
	agent := &agents.Agent{
		Name:           d.word(o.get("name")),
		Description:    d.prose(o.get("description")),
		Model:          d.model(o),
		Fallbacks:      each(d, o.get("fallbacks"), d.fallback),
		Instructions:   d.prose(o.get("instructions")),
		ToolSources:    d.servers(o.get("mcp")),
		BuiltinTools:   each(d, o.get("builtin_tools"), d.builtinTool),
		Tools:          d.skills(o.get("skills")),
		OutputType:     d.outputType(o.get("output_schema")),
		Hooks:          d.outputValidation(o),
		Subagents:      d.subagents(o.get("subagents")),
		PermissionMode: agents.PermissionMode(d.choice(o.get("permission_mode"), "auto", "ask", "deny")),
		Permissions:    d.policy(o.get("permissions")),
		Approvals:      *cmp.Or(d.approvals(o.get("approvals")), &agents.ApprovalTerms{}),
		SubagentPolicy: d.subagentPolicy(o.get("subagent_policy")),
	}
	d.settings(o, agent)
	return agent
}
