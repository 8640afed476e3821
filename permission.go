package agents

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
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

// A PermissionPolicy decides each tool call by the first rule that names its tool.
type PermissionPolicy struct {
	Rules []PermissionRule
	// Default applies when no rule does. It is required.
	Default Decision
}

// A PermissionRule decides calls to some tools. Its lists are checked in the
// order of its fields, and the first that decides wins.
type PermissionRule struct {
	// Tools holds globs over full tool ids, such as "shop.get_*", as in [path.Match].
	Tools []string
	// Denylist denies a call when a pattern matches any value of its argument.
	Denylist []ArgumentPattern
	// Sensitive asks when a pattern matches any value of its argument.
	Sensitive []ArgumentPattern
	// Allowlist allows a call when a pattern matches every value of its
	// argument. If it is not empty, every other call is asked about.
	Allowlist []ArgumentPattern
	// Decision is required, unless there is an Allowlist.
	Decision Decision
	// Approvals replaces the agent's terms for approvals of these tools.
	Approvals *ApprovalTerms
}

// An ArgumentPattern tests one argument of a call.
type ArgumentPattern struct {
	// Argument is a name, or names joined by dots to reach into objects. A list
	// or an object has as many values as it holds.
	Argument string
	// Pattern is a regular expression that must match the whole value. Numbers,
	// booleans and null are matched as the model wrote them.
	Pattern string
}

// Decide returns the policy's decision on a call. Arguments that are not JSON
// and patterns that do not compile are denied.
func (p *PermissionPolicy) Decide(toolID string, arguments json.RawMessage) Decision {
	if rule := p.Rule(toolID); rule != nil {
		return rule.decide(arguments)
	}
	return p.Default
}

// Rule returns the rule that applies to a tool, or nil.
func (p *PermissionPolicy) Rule(toolID string) *PermissionRule {
	for i, rule := range p.Rules {
		if slices.ContainsFunc(rule.Tools, func(glob string) bool {
			matched, _ := path.Match(glob, toolID)
			return matched
		}) {
			return &p.Rules[i]
		}
	}
	return nil
}

func (r PermissionRule) decide(arguments json.RawMessage) Decision {
	decoder := json.NewDecoder(bytes.NewReader(arguments))
	decoder.UseNumber()
	var tree any
	if decoder.Decode(&tree) != nil {
		return DecisionDeny
	}
	for _, list := range []struct {
		patterns []ArgumentPattern
		decision Decision
	}{{r.Denylist, DecisionDeny}, {r.Sensitive, DecisionAsk}, {r.Allowlist, DecisionAllow}} {
		for _, pattern := range list.patterns {
			re, err := pattern.compile()
			if err != nil {
				return DecisionDeny
			}
			values := valuesAt(tree, strings.Split(pattern.Argument, "."))
			total := len(values)
			matched := total - len(slices.DeleteFunc(values, re.MatchString))
			if matched > 0 && (list.decision != DecisionAllow || matched == total) {
				return list.decision
			}
		}
	}
	if len(r.Allowlist) > 0 {
		return DecisionAsk
	}
	return r.Decision
}

func (p ArgumentPattern) compile() (*regexp.Regexp, error) {
	// Compiled alone first, so that a stray parenthesis cannot escape the anchors.
	if _, err := regexp.Compile(p.Pattern); err != nil {
		return nil, err
	}
	// With the s flag a line break in a value cannot slip past ".*".
	return regexp.Compile(`(?s)\A(?:` + p.Pattern + `)\z`)
}

func valuesAt(node any, names []string) []string {
	var values []string
	switch n := node.(type) {
	case []any:
		for _, element := range n {
			values = append(values, valuesAt(element, names)...)
		}
	case map[string]any:
		for name, member := range n {
			if len(names) == 0 {
				values = append(values, valuesAt(member, nil)...)
			} else if name == names[0] {
				values = valuesAt(member, names[1:])
			}
		}
	default:
		if len(names) == 0 {
			values = []string{fmt.Sprint(cmp.Or[any](n, "null"))}
		}
	}
	return values
}

func (p *PermissionPolicy) validate() error {
	var mistakes []error
	if !p.Default.valid() {
		mistakes = append(mistakes, fmt.Errorf("the policy's default %q is not allow, ask or deny", p.Default))
	}
	for i, rule := range p.Rules {
		if err := rule.validate(); err != nil {
			mistakes = append(mistakes, fmt.Errorf("permission rule %d: %w", i+1, err))
		}
	}
	return errors.Join(mistakes...)
}

func (r PermissionRule) validate() error {
	if len(r.Tools) == 0 {
		return errors.New("it names no tool")
	}
	for _, glob := range r.Tools {
		if _, err := path.Match(glob, ""); err != nil {
			return fmt.Errorf("tool pattern %q is malformed", glob)
		}
		if !strings.ContainsAny(glob, ".*?[") {
			return fmt.Errorf("tool pattern %q has no namespace; write %q", glob, "client."+glob)
		}
	}
	for _, pattern := range slices.Concat(r.Denylist, r.Sensitive, r.Allowlist) {
		if pattern.Argument == "" {
			return fmt.Errorf("pattern %q names no argument", pattern.Pattern)
		}
		if _, err := pattern.compile(); err != nil {
			return fmt.Errorf("pattern for %q: %w", pattern.Argument, err)
		}
	}
	if !r.Decision.valid() && (r.Decision != "" || len(r.Allowlist) == 0) {
		return fmt.Errorf("decision %q is not allow, ask or deny", r.Decision)
	}
	if r.Approvals != nil {
		return r.Approvals.validate()
	}
	return nil
}
