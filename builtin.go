package agents

import (
	"slices"

	"github.com/perdure-run/agents/internal/base/builtin"
)

// A BuiltinTool is a tool, or a few that belong together, that the runtime gives a model. Their
// ids begin with "agents.", as in "agents.sleep". They pass permissions and hooks as any tool does.
type BuiltinTool string

// The built-in tools.
const (
	BuiltinSleep           BuiltinTool = "sleep"            // for a time, or until one
	BuiltinWaitForEvent    BuiltinTool = "wait_for_event"   // see [OutsideEvent]
	BuiltinAskUser         BuiltinTool = "ask_user"         // opens a [CallbackQuestion]
	BuiltinBackgroundTasks BuiltinTool = "background_tasks" // lets subagents work while their parent goes on
	BuiltinMemory          BuiltinTool = "memory"           // see [MemoryPolicy]
	BuiltinSchedule        BuiltinTool = "schedule"         // see [SchedulePolicy]
)

var builtinTools = []BuiltinTool{BuiltinSleep, BuiltinWaitForEvent, BuiltinAskUser, BuiltinBackgroundTasks, BuiltinMemory, BuiltinSchedule}

// Specs describes the tools, and is empty for a name that is none of the above.
func (b BuiltinTool) Specs() (specs []ToolSpec) {
	for _, tool := range builtin.Tools {
		if tool.Family == string(b) {
			specs = append(specs, ToolSpec{
				ID: tool.ID, Kind: ToolBuiltin, Description: tool.Description, InputSchema: slices.Clone(tool.Schema),
				Annotations: Annotations{ReadOnly: !tool.Writes, Idempotent: tool.Writes, Destructive: tool.Writes},
			})
		}
	}
	return specs
}

func (m *mistakes) checkBuiltinTools(a *Agent) {
	for i, name := range a.BuiltinTools {
		m.require(slices.Contains(builtinTools, name), "the built-in tool %.40q is not one of %v", name, builtinTools)
		m.require(!slices.Contains(a.BuiltinTools[:i], name), "the built-in tool %.40q is named twice", name)
	}
}

// checkRootPolicies refuses a policy that would count for nothing.
func (m *mistakes) checkRootPolicies(tree []*Agent) {
	root := tree[0]
	m.require(root.MemoryPolicy == MemoryPolicy{} || hasBuiltin(tree, BuiltinMemory), "it has a policy for memory, and not the built-in tool %s", BuiltinMemory)
	m.require(root.SchedulePolicy == SchedulePolicy{} || hasBuiltin(tree, BuiltinSchedule), "it has a policy for schedules, and not the built-in tool %s", BuiltinSchedule)
	m.require(len(root.Subagents) > 0 || !hasBuiltin(tree, BuiltinBackgroundTasks), "the built-in tool %s needs subagents", BuiltinBackgroundTasks)
	*m = append(*m, root.MemoryPolicy.validate(), root.SchedulePolicy.validate())
	for _, sub := range tree[1:] {
		m.require(sub.MemoryPolicy == MemoryPolicy{} && sub.SchedulePolicy == SchedulePolicy{} && len(sub.Schedules) == 0,
			"subagent %q: schedules, and the policies for memory and schedules, are the root agent's", sub.Name)
	}
}

func hasBuiltin(tree []*Agent, name BuiltinTool) bool {
	return slices.ContainsFunc(tree, func(a *Agent) bool { return slices.Contains(a.BuiltinTools, name) })
}
