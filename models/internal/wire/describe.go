package wire

import (
	"cmp"
	"regexp"
	"strconv"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/prices"
)

// Describe implements [agents.ModelDescriber]. A window that was set is for the
// configured model, and stands in for that of another whose own is unknown.
func (m *Model) Describe(name string) agents.ModelInfo {
	info := m.Info
	own := cmp.Or(max(info.ContextWindow, 0), m.windowOf(info.Name))
	if info.ContextWindow = own; name != "" && name != info.Name {
		info.Name, info.ContextWindow = name, cmp.Or(m.windowOf(name), own)
	}
	return info
}

func (m *Model) windowOf(name string) int {
	return cmp.Or(prices.Find(m.Info.Provider, name), &prices.Model{}).Window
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
