package agents

// SpawnTool is the id of the tool with which a model starts one of its agent's subagents.
const SpawnTool = "agents.spawn"

// A SubagentPolicy bounds the tree of subagents under one session. A subagent's own can only tighten it.
type SubagentPolicy struct {
	// MaxDepth is how many levels of subagents there may be. Zero means 2.
	MaxDepth int
	// MaxRunning is how many subagents may work at once; the others wait their
	// turn. One that waits for its own subagents lends them its place. Zero means 8.
	MaxRunning int
}
