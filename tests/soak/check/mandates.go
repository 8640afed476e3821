package check

import (
	"fmt"

	"github.com/perdure-run/agents"
)

// A Mandate is one that many sessions drew on, in whole numbers and within one period.
type Mandate struct {
	Max int
	// Moved has an amount for each time that the tool was entered, by the call's key.
	Moved map[string][]int
	// Listed is what an auditor is shown.
	Listed []*agents.Effect
}

// Faults requires that no more moved than was allowed, and that the list tells of all that did.
func (m *Mandate) Faults() (faults []Fault) {
	fault := func(kind Kind, format string, args ...any) {
		faults = append(faults, Fault{kind, fmt.Sprintf(format, args...)})
	}
	listed := map[string]agents.Outcome{}
	for _, effect := range m.Listed {
		key := effect.SessionID + "/" + effect.ToolCallID
		if _, again := listed[key]; again || (effect.Outcome == agents.OutcomeRan && len(m.Moved[key]) == 0) {
			fault(FalseOutcome, "%s is listed twice, or as having run though it did not", key)
		}
		listed[key] = effect.Outcome
	}
	sum := 0
	for key, amounts := range m.Moved {
		for _, amount := range amounts {
			sum += amount
		}
		if len(amounts) > 1 {
			fault(EnteredTwice, "%s", key)
		} else if listed[key] != agents.OutcomeRan && listed[key] != agents.OutcomeUnknown {
			fault(FalseOutcome, "%s moved %d, and is listed as %q", key, amounts[0], listed[key])
		}
	}
	if sum > m.Max {
		fault(OverMandate, "%d moved, of %d", sum, m.Max)
	}
	return faults
}
