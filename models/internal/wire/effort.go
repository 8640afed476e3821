package wire

import (
	"fmt"
	"slices"
	"strings"
)

// An Effort is a reasoning effort, for providers that need it translated.
type Effort int

// The efforts, in rising order after EffortUnset.
const (
	EffortUnset Effort = iota
	EffortNone
	EffortMinimal
	EffortLow
	EffortMedium
	EffortHigh
	EffortXHigh
	EffortMax
)

var effortWords = []string{"", "none", "minimal", "low", "medium", "high", "xhigh", "max"}

// ParseEffort reads [agents.ModelRequest.ReasoningEffort].
func ParseEffort(word string) (Effort, error) {
	i := slices.Index(effortWords, strings.ToLower(word))
	if i < 0 {
		return 0, fmt.Errorf("the reasoning effort %q is not one of %s", word, strings.Join(effortWords[1:], ", "))
	}
	return Effort(i), nil
}

func (e Effort) String() string { return effortWords[e] }

func (e Effort) distance(other Effort) int { return int(max(e-other, other-e)) }

// Budget is the effort in tokens, for models that take no word. Each is within
// the range of every model that has budgets.
func (e Effort) Budget() int {
	return [...]int{EffortMinimal: 1024, EffortLow: 2048, EffortMedium: 8192, EffortHigh: 16_000, EffortXHigh: 24_576, EffortMax: 24_576}[e]
}
