package agents

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
)

// An ArgumentPattern is a condition on one argument of a call: a pattern, bounds, or both.
type ArgumentPattern struct {
	// Argument is a name, or names joined by dots to reach into objects. A list
	// or an object has as many values as it holds.
	Argument string
	// Pattern is a regular expression that must match the whole value. Only an Allowlist
	// may have one for a number, which it sees with no exponent and no needless zero.
	Pattern string
	// Min and Max are decimals, such as "99.95". They are inclusive and exact, and hold for a number in a string
	// too. With Max alone, a negative number is never taken as small: it is unclear, as what is no number is.
	Min, Max string
}

// A truth says whether a condition is met. Conditions that must all hold give their least, and alternatives their greatest.
type truth int

const (
	no truth = iota
	unclear
	yes
)

func truthOf(holds bool) truth {
	if holds {
		return yes
	}
	return no
}

// anyMet finds a value that is to be stopped. One that is out of reach of its bounds, such as "5,000", counts as such.
func anyMet(conditions []ArgumentPattern, arguments json.RawMessage) (met truth, name string) {
	for _, c := range conditions {
		values := valuesAt(arguments, c.Argument)
		for _, value := range values.All {
			if c.bounds(value) != no && c.catches(value) == yes {
				return yes, c.Argument
			}
			values.Missing = values.Missing || c.selects(value) == unclear
		}
		if values.Missing {
			met, name = unclear, c.Argument
		}
	}
	return met, name
}

// allMet also names an argument that falls short. It is unclear for one whose values differ.
func allMet(conditions []ArgumentPattern, arguments json.RawMessage, meets func(ArgumentPattern, argumentValue) truth) (met truth, unmet string) {
	met = yes
	for _, condition := range conditions {
		values := valuesAt(arguments, condition.Argument)
		var truths []truth
		for _, value := range values.All {
			best := no
			for _, alternative := range conditionsOn(condition.Argument, conditions) {
				best = max(best, meets(alternative, value))
			}
			truths = append(truths, best)
		}
		own := unclear
		if truths = slices.Compact(truths); len(truths) == 1 && !values.Missing {
			own = truths[0]
		}
		if own < met {
			met, unmet = own, condition.Argument
		}
	}
	return met, unmet
}

func conditionsOn(name string, conditions []ArgumentPattern) []ArgumentPattern {
	return slices.DeleteFunc(slices.Clone(conditions), func(c ArgumentPattern) bool { return c.Argument != name })
}

// admits is for letting a value through, so only its plain spelling counts.
func (c ArgumentPattern) admits(value argumentValue) truth {
	return min(c.bounds(value), truthOf(c.matches(value.Plain())))
}

// catches is for stopping a value, so any spelling counts. No pattern can be trusted to catch a number.
func (c ArgumentPattern) catches(value argumentValue) truth {
	caught := truthOf(slices.ContainsFunc(value.Spellings(), c.matches))
	if value.IsNumber {
		return max(caught, unclear)
	}
	return caught
}

// selects is for a tier, which may do either.
func (c ArgumentPattern) selects(value argumentValue) truth {
	if c.admits(value) == yes {
		return yes
	}
	return min(c.bounds(value), c.catches(value), unclear)
}

func (c ArgumentPattern) bounds(value argumentValue) truth {
	number, least, most := decimalOf(value.Text), decimalOf(c.Min), decimalOf(c.Max)
	switch {
	case least == nil && most == nil:
		return yes
	case number == nil, least == nil && number.Sign() < 0 && most.Sign() >= 0:
		return unclear
	}
	return truthOf((least == nil || number.Cmp(least) >= 0) && (most == nil || number.Cmp(most) <= 0))
}

func (c ArgumentPattern) hasPattern() bool { return c.Pattern != "" || c.Min+c.Max == "" }

func (c ArgumentPattern) matches(text string) bool {
	// With the s flag a line break in a value cannot slip past ".*".
	matched, _ := regexp.MatchString(`(?s)\A(?:`+c.Pattern+`)\z`, text)
	return matched || !c.hasPattern()
}

// within reports whether every value that meets the condition is known to meet another too.
func (c ArgumentPattern) within(other ArgumentPattern) bool {
	inside := func(own, bound string, side int) bool {
		return bound == "" || (own != "" && decimalOf(own).Cmp(decimalOf(bound)) != side)
	}
	return (!other.hasPattern() || other.Pattern == ".*" || (c.hasPattern() && c.Pattern == other.Pattern)) && inside(c.Min, other.Min, -1) && inside(c.Max, other.Max, 1)
}

var comparison = regexp.MustCompile(`^\s*([<>≤≥]=?|[=!]=)\s*[-+]?[\d.,_ ]+$`)

func (c ArgumentPattern) validate() error {
	// It is compiled alone, so that a stray parenthesis cannot escape the anchors.
	_, err := regexp.Compile(c.Pattern)
	switch least, most := decimalOf(c.Min), decimalOf(c.Max); {
	case c.Argument == "":
		return fmt.Errorf("pattern %q names no argument", c.Pattern)
	case err != nil:
		return fmt.Errorf("pattern for %q: %w", c.Argument, err)
	case comparison.MatchString(c.Pattern):
		return fmt.Errorf("the pattern %q for %q is a regular expression, and compares nothing; give min or max", c.Pattern, c.Argument)
	case (c.Min != "" && least == nil) || (c.Max != "" && most == nil):
		return fmt.Errorf("min and max for %q must be decimals with no separator between thousands, such as 2500.50", c.Argument)
	case least != nil && most != nil && least.Cmp(most) > 0:
		return fmt.Errorf("no value of %q can be at least %s and at most %s", c.Argument, c.Min, c.Max)
	}
	return nil
}
