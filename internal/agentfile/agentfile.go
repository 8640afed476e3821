// Package agentfile reads an agent from a YAML file.
//
// No error quotes a line of the file, since a secret may have been written
// there by mistake.
package agentfile

import (
	"errors"
	"fmt"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"github.com/perdure-run/agents"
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
	if err := errors.Join(d.mistakes...); err != nil {
		return nil, err
	}
	if err := agent.Validate(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return agent, nil
}

func (d *decoder) agent(root ast.Node) *agents.Agent {
	file := d.object(value{name: "the file", node: root, line: lineOf(root)},
		"name", "description", "model", "base_url", "api_key_env", "instructions",
		"reasoning_effort", "temperature", "max_output_tokens", "max_iterations", "context_turns",
		"permission_mode", "permissions", "approval_timeout", "idle_limit", "lifetime_limit", "mcp")
	if mcp := file.get("mcp"); mcp.set() {
		d.fail(mcp.line, "mcp is not supported yet; to give an agent tools, write it in Go")
	}
	return &agents.Agent{
		Name:            d.word(file.get("name")),
		Description:     d.text(file.get("description")),
		Model:           d.model(file),
		Instructions:    d.text(file.get("instructions")),
		ReasoningEffort: strings.ToLower(d.word(file.get("reasoning_effort"))),
		Temperature:     d.temperature(file.get("temperature")),
		MaxOutputTokens: d.count(file.get("max_output_tokens")),
		MaxIterations:   d.count(file.get("max_iterations")),
		ContextTurns:    d.count(file.get("context_turns")),
		PermissionMode:  agents.PermissionMode(d.choice(file.get("permission_mode"), "auto", "ask", "deny")),
		Permissions:     d.policy(file.get("permissions")),
		Approvals:       agents.ApprovalTerms{Timeout: d.duration(file.get("approval_timeout"))},
		IdleLimit:       d.duration(file.get("idle_limit")),
		LifetimeLimit:   d.duration(file.get("lifetime_limit")),
	}
}
