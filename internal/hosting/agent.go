package hosting

import (
	"slices"

	"github.com/perdure-run/agents"
)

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

// A WorkflowTool runs as a Temporal workflow, which takes the arguments and returns the result.
type WorkflowTool struct {
	agents.Tool
	Type, TaskQueue string
}

// Spec gives the kind [agents.ToolWorkflow].
func (t *WorkflowTool) Spec() agents.ToolSpec {
	spec := t.Tool.Spec()
	spec.Kind = agents.ToolWorkflow
	return spec
}
