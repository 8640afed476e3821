package agentfile

import (
	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/names"
)

func (d *decoder) subagents(v value) []*agents.Agent {
	if v.isMapping() {
		d.fail(v.line, `subagents must be a list, with items that start like "- name: researcher"`)
		return nil
	}
	lines := map[string]int{}
	return each(d, v, func(item value) *agents.Agent {
		item.name = "a subagent"
		o := d.object(item, memberKeys...)
		subagent := d.member(o)
		if name := d.required(o, "name", "name: researcher"); name.set() {
			d.check(name.line, names.CheckAgent(subagent.Name))
			if earlier, taken := lines[subagent.Name]; taken {
				d.fail(name.line, "the subagent on line %d has the same name", earlier)
			}
			lines[subagent.Name] = name.line
		}
		d.required(o, "description", "description: Looks things up.")
		d.required(o, "instructions", "instructions: Cite your sources.")
		if !o.get("model").set() && !o.flawed {
			d.forbid(o, "needs model beside it; without one, a subagent uses its parent's model as it is", "base_url", "api_key_env")
		}
		return subagent
	})
}

func (d *decoder) subagentPolicy(v value) agents.SubagentPolicy {
	if !v.set() {
		return agents.SubagentPolicy{}
	}
	o := d.object(v, "max_depth", "max_running")
	return agents.SubagentPolicy{MaxDepth: d.positive(o.get("max_depth")), MaxRunning: d.positive(o.get("max_running"))}
}
