package wire

import (
	"regexp"
	"strconv"

	"github.com/perdure-run/agents"
)

// A Window is the smallest context window of a family of models.
type Window struct {
	Models *regexp.Regexp
	Tokens int
}

// Describe gives a model the window that was set, or else its family's.
func Describe(provider, name string, window int, families []Window) agents.ModelInfo {
	for _, family := range families {
		if window <= 0 && family.Models.MatchString(name) {
			window = family.Tokens
		}
	}
	return agents.ModelInfo{Provider: provider, Name: name, ContextWindow: max(window, 0)}
}

// A Generation is a model's version, such as 4.5, or 0 if its name has none.
type Generation float64

// GenerationOf reads a name with a pattern whose groups are the two parts of the version.
func GenerationOf(pattern *regexp.Regexp, name string) Generation {
	match := pattern.FindStringSubmatch(name)
	if match == nil {
		return 0
	}
	version, _ := strconv.ParseFloat(match[1]+"."+match[2], 64) // the groups are digits
	return Generation(version)
}

// Before counts a name without a version as new: such aliases follow the latest model.
func (g Generation) Before(other Generation) bool { return g > 0 && g < other }
