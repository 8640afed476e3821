package agentfile

import (
	"regexp"
	"strings"

	"github.com/perdure-run/agents"
)

func (d *decoder) policy(v value) *agents.PermissionPolicy {
	// An empty "permissions:" goes on to fail, or it would allow every call.
	if v.node == nil {
		return nil
	}
	o := d.object(v, "default", "rules", "client_tools")
	policy := &agents.PermissionPolicy{Default: d.decision(d.required(o, "default", "default: deny")), ClientTools: each(d, o.get("client_tools"), d.word)}
	for _, item := range d.list(o.get("rules")) {
		policy.Rules = append(policy.Rules, d.rule(item))
	}
	return policy
}

func (d *decoder) rule(v value) agents.PermissionRule {
	o := d.object(v, "tools", "when", "decision", "denylist", "sensitive", "allowlist", "approvals")
	rule := agents.PermissionRule{
		When:      d.narrowing(o.get("when")),
		Denylist:  d.conditions(o.get("denylist")),
		Sensitive: d.conditions(o.get("sensitive")),
		Allowlist: d.narrowing(o.get("allowlist")),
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

// narrowing refuses an empty list, which reads as "no call" and would mean every call.
func (d *decoder) narrowing(v value) []agents.ArgumentPattern {
	if v.node != nil && len(d.list(v)) == 0 {
		d.fail(v.line, "%s is empty, and so would hold nothing back; give it a condition, or leave it out", v.name)
	}
	return d.conditions(v)
}

func (d *decoder) conditions(v value) (conditions []agents.ArgumentPattern) {
	for _, item := range d.list(v) {
		o := d.object(item, "argument", "pattern", "min", "max")
		if o.get("pattern").node != nil || (o.get("min").node == nil && o.get("max").node == nil) {
			d.required(o, "pattern", "pattern: '/tmp/.*'")
		}
		conditions = append(conditions, agents.ArgumentPattern{
			Argument: d.word(d.required(o, "argument", "argument: path")),
			Pattern:  d.literal(o.get("pattern")), Min: d.bound(o.get("min")), Max: d.bound(o.get("max")),
		})
	}
	return conditions
}

var decimal = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)

// bound keeps the digits as they were written, so that nothing is rounded.
func (d *decoder) bound(v value) string {
	text := strings.ReplaceAll(d.word(v), "_", "")
	if v.node != nil && !decimal.MatchString(text) {
		d.fail(v.line, "%s must be a number with no unit and no comma, such as 2500.50", v.name)
	}
	return text
}

func (d *decoder) decision(v value) agents.Decision {
	return agents.Decision(d.choice(v, "allow", "ask", "deny"))
}
