package agents

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/perdure-run/agents/internal/base/schema"
)

// splitRange reports a range that is written as two conditions. They are alternatives, so every number meets one.
func splitRange(conditions []ArgumentPattern) error {
	for _, from := range conditions {
		for _, to := range conditionsOn(from.Argument, conditions) {
			if from.Pattern+from.Max+to.Pattern+to.Min == "" && from.Min != "" && to.Max != "" && decimalOf(from.Min).Cmp(decimalOf(to.Max)) <= 0 {
				return fmt.Errorf("every value of %q is at least %s or at most %s; for a range, put min and max in one condition", from.Argument, from.Min, to.Max)
			}
		}
	}
	return nil
}

// span returns the bounds of a tier that is chosen by one number alone.
func (r PermissionRule) span() (_ ArgumentPattern, ok bool) {
	if len(r.When) != 1 || r.When[0].hasPattern() {
		return ArgumentPattern{}, false
	}
	return r.When[0], true
}

// tiersHide reports whether the tiers before a rule, laid end to end, reach over all of its own.
func (p *PermissionPolicy) tiersHide(index int, glob string) bool {
	own, ok := p.Rules[index].span()
	var reached ArgumentPattern
	for range index {
		for _, earlier := range p.Rules[:index] {
			from := ArgumentPattern{Argument: own.Argument, Min: cmp.Or(reached.Max, own.Min), Max: cmp.Or(reached.Max, own.Min, "0")}
			if span, isSpan := earlier.span(); ok && isSpan && earlier.hides(glob, []ArgumentPattern{from}) {
				if reached = (ArgumentPattern{Min: own.Min, Max: span.Max}); own.within(reached) {
					return true
				}
			}
		}
	}
	return false
}

// gap reports two tiers that stop calls and leave the fractions between them, such as up to 1000 and from 1001, to a rule that allows.
func (p *PermissionPolicy) gap(tool ToolSpec) error {
	rules := slices.DeleteFunc(slices.Clone(p.Rules), func(r PermissionRule) bool { return !r.names(tool.ID) })
	for _, lower := range rules {
		for _, upper := range rules {
			below, _ := lower.span()
			above, _ := upper.span()
			if below.Max == "" || above.Min == "" || below.Argument != above.Argument || lower.Decision == DecisionAllow || upper.Decision == DecisionAllow {
				continue
			}
			width := new(big.Rat).Sub(decimalOf(above.Min), decimalOf(below.Max))
			between := json.RawMessage(plain(new(big.Rat).Add(decimalOf(below.Max), new(big.Rat).Quo(width, big.NewRat(2, 1)))))
			for _, name := range slices.Backward(strings.Split(below.Argument, ".")) {
				between, _ = json.Marshal(map[string]json.RawMessage{name: between}) // it holds a number
			}
			if width.Sign() > 0 && width.Cmp(big.NewRat(1, 1)) <= 0 && !schema.PlaceOf(tool.InputSchema, below.Argument).Whole && p.Decide(tool.ID, between) == DecisionAllow {
				return fmt.Errorf("%q of %s between %s and %s is in neither tier, and is allowed; begin the second at %s", below.Argument, tool.ID, below.Max, above.Min, below.Max)
			}
		}
	}
	return nil
}
