package agents

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
)

// PermissionMode applies one decision to every tool call.
type PermissionMode string

// The modes, from the loosest to the strictest.
const (
	PermissionAuto PermissionMode = "auto" // calls run, subject to the policy if there is one
	PermissionAsk  PermissionMode = "ask"  // every call waits for an approval
	PermissionDeny PermissionMode = "deny" // every call is refused
)

// Decision returns what the mode decides, or "" if it is not a mode.
func (m PermissionMode) Decision() Decision {
	switch m {
	case "", PermissionAuto:
		return DecisionAllow
	case PermissionAsk:
		return DecisionAsk
	case PermissionDeny:
		return DecisionDeny
	}
	return ""
}

// A Decision is what permissions say about one tool call.
type Decision string

// The decisions, from the loosest to the strictest.
const (
	DecisionAllow Decision = "allow"
	DecisionAsk   Decision = "ask"
	DecisionDeny  Decision = "deny"
)

func (d Decision) valid() bool {
	return d == DecisionAllow || d == DecisionAsk || d == DecisionDeny
}

// Stricter returns the stricter of two decisions, and a denial for what is no decision.
func (d Decision) Stricter(other Decision) Decision {
	order := []Decision{DecisionDeny, DecisionAsk, DecisionAllow}
	return order[max(0, min(slices.Index(order, d), slices.Index(order, other)))]
}

// A PermissionPolicy decides each tool call by the first rule that applies to it.
type PermissionPolicy struct {
	Rules []PermissionRule
	// Default applies when no rule does. It is required.
	Default Decision
	// ClientTools holds the ids of tools that messages bring, so that rules may name them beside the agent's own.
	ClientTools []string
}

// A PermissionRule decides calls to some tools. Its lists are checked in the
// order of its fields, and the first that decides wins.
type PermissionRule struct {
	// Tools holds globs over full tool ids, such as "shop.get_*", as in [path.Match].
	Tools []string
	// When makes the rule one tier of several: it applies only to calls that meet these
	// conditions, which combine as an Allowlist's do. A call whose tier cannot be told must pass each that it may be in.
	When []ArgumentPattern
	// Denylist denies a call when any value meets any condition. Sensitive asks
	// then. Both ask about a call that lacks one of their arguments.
	Denylist  []ArgumentPattern
	Sensitive []ArgumentPattern
	// Allowlist allows a call when every value of each argument that it names meets one
	// of the conditions on that argument. If it is not empty, every other call is asked about.
	Allowlist []ArgumentPattern
	// Decision is required, unless there is an Allowlist.
	Decision Decision
	// Approvals replaces the agent's terms for the calls that the rule applies to.
	Approvals *ApprovalTerms
}

// A Ruling is a policy's decision on a call, and its grounds.
type Ruling struct {
	Decision Decision
	// Reason names the rule that decided, and says why.
	Reason string
	// Terms must all be met if the call is asked about. A nil one stands for the agent's.
	Terms []*ApprovalTerms
}

// Decide returns the policy's decision on a call.
func (p *PermissionPolicy) Decide(toolID string, arguments json.RawMessage) Decision {
	return p.Explain(toolID, arguments).Decision
}

// Explain returns the policy's ruling on a call. Arguments that are not JSON and conditions that are malformed are denied.
func (p *PermissionPolicy) Explain(toolID string, arguments json.RawMessage) Ruling {
	if !json.Valid(arguments) {
		return Ruling{Decision: DecisionDeny, Reason: "the arguments are not JSON"}
	}
	var possible []Ruling
	for i, rule := range p.Rules {
		if !rule.names(toolID) {
			continue
		}
		if err := rule.checkConditions(); err != nil {
			return Ruling{Decision: DecisionDeny, Reason: fmt.Sprintf("rule %d: %v", i+1, err)}
		}
		applies, unmet := allMet(rule.When, arguments, ArgumentPattern.selects)
		if applies == no {
			continue
		}
		decision, why := rule.decide(arguments)
		ruling := Ruling{Decision: decision, Reason: fmt.Sprintf("rule %d: %s", i+1, why), Terms: []*ApprovalTerms{rule.Approvals}}
		if applies == yes {
			return strictest(append(possible, ruling))
		}
		ruling.Reason = fmt.Sprintf("rule %d, which may apply since %s is missing or unclear: %s", i+1, unmet, why)
		possible = append(possible, ruling)
	}
	return strictest(append(possible, Ruling{Decision: p.Default, Reason: "the default, since no rule applies", Terms: []*ApprovalTerms{nil}}))
}

// strictest joins the terms of all rulings that are as strict.
func strictest(rulings []Ruling) Ruling {
	joined := rulings[0]
	for _, ruling := range rulings[1:] {
		if ruling.Decision == joined.Decision {
			joined.Terms = append(joined.Terms, ruling.Terms...)
		} else if ruling.Decision.Stricter(joined.Decision) == ruling.Decision {
			joined = ruling
		}
	}
	return joined
}

func (r PermissionRule) names(toolID string) bool {
	return slices.ContainsFunc(r.Tools, func(glob string) bool { return globMatches(glob, toolID) })
}

func globMatches(glob, text string) bool {
	matched, _ := path.Match(glob, text) // a malformed glob fails validation
	return matched
}

func (r PermissionRule) decide(arguments json.RawMessage) (_ Decision, why string) {
	denied, by := anyMet(r.Denylist, arguments)
	if denied == yes {
		return DecisionDeny, by + " is on its denylist"
	}
	decision, why := r.Decision, "its decision is "+string(r.Decision)
	if len(r.Allowlist) > 0 {
		decision, why = DecisionAllow, "the call fits its allowlist"
		if met, unmet := allMet(r.Allowlist, arguments, ArgumentPattern.admits); met != yes {
			decision, why = DecisionAsk, unmet+" does not fit its allowlist"
		}
	}
	switch sensitive, name := anyMet(r.Sensitive, arguments); {
	case sensitive == yes:
		return DecisionAsk, name + " is sensitive"
	case decision == DecisionAllow && (denied == unclear || sensitive == unclear):
		return DecisionAsk, cmp.Or(by, name) + " is missing or unclear"
	}
	return decision, why
}
