package agents

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/perdure-run/agents/internal/base/names"
	"github.com/perdure-run/agents/internal/base/schema"
)

// A stock is all that an agent and its subagents declare for a policy to speak of.
type stock struct {
	tools   []ToolSpec
	sources []string
	// hooksAsk says that a hook sees calls, and so may ask for an approval.
	hooksAsk bool
}

func (p *PermissionPolicy) validate(has stock) error {
	var m mistakes
	m.require(p.Default.valid(), "the policy's default %q is not allow, ask or deny", p.Default)
	for _, id := range p.ClientTools {
		has.tools = append(slices.Clip(has.tools), ToolSpec{ID: id})
	}
	for i, rule := range p.Rules {
		if err := rule.validate(has); err != nil {
			return errors.Join(append(m, fmt.Errorf("permission rule %d: %w", i+1, err))...)
		}
		for _, glob := range rule.Tools {
			earlier := slices.IndexFunc(p.Rules[:i], func(earlier PermissionRule) bool { return earlier.hides(glob, rule.When) })
			m.require(earlier < 0, "permission rule %d can never apply to %q, since rule %d takes all such calls first; "+
				`put the narrower rule first, and say which calls it is for with "when"`, i+1, glob, earlier+1)
			m.require(earlier >= 0 || !p.tiersHide(i, glob), "permission rule %d can never apply to %q, since the rules before it take all such calls between them", i+1, glob)
		}
	}
	for _, tool := range has.tools {
		m = append(m, p.gap(tool))
	}
	return errors.Join(m...)
}

func (r PermissionRule) validate(has stock) error {
	switch {
	case len(r.Tools) == 0:
		return errors.New("it names no tool")
	case !r.Decision.valid() && (r.Decision != "" || len(r.Allowlist) == 0):
		return fmt.Errorf("decision %q is not allow, ask or deny", r.Decision)
	case r.Decision == DecisionDeny && len(r.Allowlist) > 0:
		return errors.New(`its decision can never apply, since an allowlist asks about all other calls; to deny them, allow the first with "when", and deny the rest in a second rule`)
	case r.Decision == DecisionDeny && len(r.Sensitive) > 0:
		return errors.New(`it would ask about its sensitive calls, and deny only the others; to ask about some calls, put a rule with "when" first`)
	case r.Approvals != nil && !r.asks() && !has.hooksAsk:
		return errors.New("it has terms for approvals, but never asks for one; give it the decision ask, or conditions that are sensitive")
	}
	for _, glob := range r.Tools {
		if err := has.checkGlob(glob); err != nil {
			return err
		}
	}
	if err := cmp.Or(r.checkConditions(), cmp.Or(r.Approvals, &ApprovalTerms{}).validate()); err != nil {
		return err
	}
	named := slices.DeleteFunc(slices.Clone(has.tools), func(t ToolSpec) bool { return !r.names(t.ID) })
	if len(named) == 0 || slices.ContainsFunc(r.Tools, has.mayBeListed) {
		return nil
	}
	return r.misfit(named)
}

func (r PermissionRule) asks() bool {
	return r.Decision == DecisionAsk || len(r.Sensitive)+len(r.Allowlist) > 0
}

func (r PermissionRule) conditions() []ArgumentPattern {
	return slices.Concat(r.When, r.Denylist, r.Sensitive, r.Allowlist)
}

func (r PermissionRule) checkConditions() error {
	for _, condition := range r.conditions() {
		if err := condition.validate(); err != nil {
			return err
		}
	}
	return cmp.Or(splitRange(r.When), splitRange(r.Allowlist), splitRange(r.Denylist), splitRange(r.Sensitive))
}

// hides reports whether the rule applies to every call that a later one, with that glob and those conditions, would.
func (r PermissionRule) hides(glob string, when []ArgumentPattern) bool {
	for _, own := range r.When {
		later := conditionsOn(own.Argument, when)
		if len(later) == 0 || slices.ContainsFunc(later, func(c ArgumentPattern) bool {
			return !slices.ContainsFunc(conditionsOn(own.Argument, r.When), c.within)
		}) {
			return false
		}
	}
	// Only a star stands for all that another glob's wildcard does.
	return slices.ContainsFunc(r.Tools, func(own string) bool {
		return own == glob || (globMatches(own, glob) && (!isGlob(glob) || !strings.ContainsAny(own, "?[")))
	})
}

func isGlob(text string) bool { return strings.ContainsAny(text, "*?[") }

// misfit reports a condition whose argument none of some tools has, or that one of them has as a number which no pattern can judge.
func (r PermissionRule) misfit(tools []ToolSpec) error {
	for i, c := range r.conditions() {
		var beside []string
		exists := false
		for _, tool := range tools {
			place := schema.PlaceOf(tool.InputSchema, c.Argument)
			if place.Numeric && c.hasPattern() && i < len(r.conditions())-len(r.Allowlist) {
				return fmt.Errorf("%q of %s is a number, whose spellings no pattern can all catch; give min or max", c.Argument, tool.ID)
			}
			exists, beside = exists || place.Exists, append(beside, place.Beside...)
		}
		if !exists {
			return fmt.Errorf("%s has no argument %q%s", tools[0].ID, c.Argument, nearest(c.Argument, beside))
		}
	}
	for _, name := range cmp.Or(r.Approvals, &ApprovalTerms{}).Editable {
		if !slices.ContainsFunc(tools, func(t ToolSpec) bool { return schema.PlaceOf(t.InputSchema, name).Exists }) {
			return fmt.Errorf("%s has no argument %q to edit%s", tools[0].ID, name, nearest(name, schema.PlaceOf(tools[0].InputSchema, name).Beside))
		}
	}
	return nil
}

func nearest(typed string, known []string) string {
	if len(known) == 0 {
		return ""
	}
	return fmt.Sprintf("; the nearest is %q", names.Nearest(typed, known))
}

// mayBeListed reports whether a glob could match a tool of a source.
func (s stock) mayBeListed(glob string) bool {
	namespace, _, dotted := strings.Cut(glob, ".")
	return slices.ContainsFunc(s.sources, func(source string) bool {
		before, _, starred := strings.Cut(namespace, "*")
		return (dotted && globMatches(namespace, source)) || (!dotted && starred && strings.HasPrefix(source, before))
	})
}

func (s stock) checkGlob(glob string) error {
	if _, err := path.Match(glob, ""); err != nil {
		return fmt.Errorf("tool pattern %q is malformed", glob)
	}
	if glob == "*" || s.mayBeListed(glob) || slices.ContainsFunc(s.tools, func(t ToolSpec) bool { return globMatches(glob, t.ID) }) {
		return nil
	}
	name := glob[strings.Index(glob, ".")+1:]
	var ids []string
	for _, tool := range s.tools {
		if _, own, _ := strings.Cut(tool.ID, "."); own == name {
			return fmt.Errorf("%q names no tool or server of the agent; the nearest is %q", glob, tool.ID)
		}
		ids = append(ids, tool.ID)
	}
	for _, source := range s.sources {
		ids = append(ids, source+"."+name)
	}
	return fmt.Errorf("%q names no tool or server of the agent%s", glob, nearest(glob, ids))
}

// asksOnAgentsTerms reports whether the policy can ask about a call for which it has no terms of its own.
func (p *PermissionPolicy) asksOnAgentsTerms() bool {
	return p != nil && (p.Default == DecisionAsk || slices.ContainsFunc(p.Rules, func(r PermissionRule) bool { return r.asks() && r.Approvals == nil }))
}
