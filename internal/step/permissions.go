package step

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/builtin"
	"github.com/perdure-run/agents/internal/core/journal"
)

// A Lineage is a root agent and the subagents down to the one that calls, each as it was declared.
type Lineage []*agents.Agent

// A Question is a call to decide.
type Question struct {
	Tool      agents.ToolSpec
	Arguments json.RawMessage
	// Listed holds all the tools of its source, if it has one.
	Listed []agents.ToolSpec
	// Least is what the session and the hooks have decided.
	Least agents.Decision
}

// A Permission is what may become of a call.
type Permission struct {
	Decision agents.Decision
	Reason   string
	// Terms must all be met, if the decision is to ask. There is at least one, which also says who settles the call's doubt.
	Terms []agents.ApprovalTerms
	// Misfit is a rule that cannot work as it is written.
	Misfit error
}

// Decide returns what may become of a call. The strictest agent wins.
func (l Lineage) Decide(call Question) Permission {
	reason := "nothing restricts the call"
	if call.Tool.ID == builtin.Schedule && !l[0].SchedulePolicy.WithoutApproval {
		call.Least, reason = call.Least.Stricter(agents.DecisionAsk), "a schedule that a model makes needs approval"
	}
	verdict := Permission{Decision: call.Least, Reason: reason}
	var asked, unasked []agents.ApprovalTerms
	inherited := l[0].Approvals
	for depth, agent := range l {
		ruling := verdict.rule(agent, call)
		if depth > 0 {
			ruling.Reason = "subagent " + agent.Name + ", " + ruling.Reason
		}
		if stricter := verdict.Decision.Stricter(ruling.Decision); stricter != verdict.Decision || (depth == 0 && agent.Permissions != nil && stricter == ruling.Decision) {
			verdict.Decision, verdict.Reason = stricter, ruling.Reason
		}
		if !isBlank(agent.Approvals) {
			inherited = agent.Approvals
		}
		for _, terms := range ruling.Terms {
			if ruling.Decision == agents.DecisionAsk || (depth == 0 && call.Least == agents.DecisionAsk) {
				asked = append(asked, *cmp.Or(terms, &inherited))
			} else {
				unasked = append(unasked, *cmp.Or(terms, &inherited))
			}
		}
	}
	if len(asked) > 0 {
		// An agent that neither asks nor has terms has no say in who answers.
		unasked = slices.DeleteFunc(unasked, isBlank)
	}
	verdict.Terms = combine(slices.Concat(unasked, asked), call.Tool.Private)
	return verdict
}

func isBlank(terms agents.ApprovalTerms) bool { return reflect.ValueOf(terms).IsZero() }

// combine leaves one set of terms for each group of approvers. Terms that name nobody only tighten the others.
func combine(all []agents.ApprovalTerms, private bool) (combined []agents.ApprovalTerms) {
	namesNobody := func(terms agents.ApprovalTerms) bool { return len(terms.Approvers) == 0 }
	named := slices.DeleteFunc(slices.Clone(all), namesNobody)
	if len(named) == 0 {
		named = append(named, all[0])
	}
	for _, terms := range named {
		for _, other := range all {
			if namesNobody(other) {
				terms = tightened(terms, other)
			}
		}
		// Nobody can sign what they may not see.
		terms.OwnerMayAnswer = terms.OwnerMayAnswer && !private
		if !slices.ContainsFunc(combined, func(earlier agents.ApprovalTerms) bool { return reflect.DeepEqual(earlier, terms) }) {
			combined = append(combined, terms)
		}
	}
	return combined
}

func tightened(terms, by agents.ApprovalTerms) agents.ApprovalTerms {
	terms.OwnerMayAnswer = terms.OwnerMayAnswer && by.OwnerMayAnswer
	terms.Timeout = min(cmp.Or(terms.Timeout, by.Timeout), cmp.Or(by.Timeout, terms.Timeout))
	if terms.Reminders == nil && terms.Escalations == nil {
		terms.Reminders = by.Reminders
	}
	if terms.Editable == nil {
		terms.Editable = by.Editable
	} else if by.Editable != nil {
		terms.Editable = slices.DeleteFunc(slices.Clone(terms.Editable), func(name string) bool { return !slices.Contains(by.Editable, name) })
	}
	return terms
}

func (v *Permission) rule(agent *agents.Agent, call Question) agents.Ruling {
	policy := agent.Permissions
	if policy == nil {
		return agents.Ruling{Decision: agent.PermissionMode.Decision(), Reason: "the permission mode is " + string(agent.PermissionMode), Terms: []*agents.ApprovalTerms{nil}}
	}
	ruling := policy.Explain(call.Tool.ID, call.Arguments)
	if ruling.Decision == agents.DecisionDeny {
		return ruling
	}
	if misfit := policy.Misfit(call.Tool, call.Listed); misfit != nil {
		// The arguments cannot be trusted to choose a tier, so every tier has its say.
		ruling.Terms = append(ruling.Terms, policy.Explain(call.Tool.ID, json.RawMessage("{}")).Terms...)
		v.Misfit, ruling.Decision, ruling.Reason = misfit, agents.DecisionAsk, misfit.Error()
	}
	return ruling
}

// Unmet returns the first of the terms that a call's approvals so far do not meet, or nil if it may run.
func (v Permission) Unmet(call *journal.Call, owner string) *agents.ApprovalTerms {
	i := slices.IndexFunc(v.Terms, func(terms agents.ApprovalTerms) bool { return !call.Meets(terms, owner) })
	if i < 0 || v.Decision != agents.DecisionAsk {
		return nil
	}
	return &v.Terms[i]
}

// LineageOf returns the line from a root through the subagents with some names, or the name of one that is not there.
func LineageOf(root *agents.Agent, path []string) (_ Lineage, missing string) {
	line, offered := Lineage{root}, root.Subagents
	for _, name := range path {
		i := slices.IndexFunc(offered, func(sub *agents.Agent) bool { return sub.Name == name })
		if i < 0 {
			return nil, name
		}
		if line = append(line, offered[i]); offered[i].Subagents != nil {
			offered = offered[i].Subagents
		}
	}
	return line, ""
}
