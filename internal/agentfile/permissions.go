package agentfile

import "github.com/perdure-run/agents"

func (d *decoder) policy(v value) *agents.PermissionPolicy {
	// An empty "permissions:" goes on to fail, or it would allow every call.
	if v.node == nil {
		return nil
	}
	o := d.object(v, "default", "rules")
	policy := &agents.PermissionPolicy{Default: d.decision(d.required(o, "default", "default: deny"))}
	for _, item := range d.list(o.get("rules")) {
		policy.Rules = append(policy.Rules, d.rule(item))
	}
	return policy
}

func (d *decoder) rule(v value) agents.PermissionRule {
	o := d.object(v, "tools", "decision", "denylist", "sensitive", "allowlist", "approvals")
	rule := agents.PermissionRule{
		Denylist:  d.patterns(o.get("denylist")),
		Sensitive: d.patterns(o.get("sensitive")),
		Allowlist: d.patterns(o.get("allowlist")),
		Decision:  d.decision(o.get("decision")),
		Approvals: d.approvals(o.get("approvals")),
	}
	if len(rule.Allowlist) == 0 && o.get("decision").node == nil {
		d.required(o, "decision", "decision: ask")
	}
	for _, item := range d.list(d.required(o, "tools", "tools: [shop.get_*]")) {
		rule.Tools = append(rule.Tools, d.word(item))
	}
	return rule
}

func (d *decoder) patterns(v value) []agents.ArgumentPattern {
	var patterns []agents.ArgumentPattern
	for _, item := range d.list(v) {
		o := d.object(item, "argument", "pattern")
		patterns = append(patterns, agents.ArgumentPattern{
			Argument: d.word(d.required(o, "argument", "argument: path")),
			Pattern:  d.literal(d.required(o, "pattern", "pattern: '/tmp/.*'")),
		})
	}
	return patterns
}

func (d *decoder) decision(v value) agents.Decision {
	return agents.Decision(d.choice(v, "allow", "ask", "deny"))
}
