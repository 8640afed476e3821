package check_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/tests/soak/check"
)

func TestEachBreachOfAMandateIsFound(t *testing.T) {
	for want, spoil := range map[check.Kind]func(*check.Mandate){
		"":                 func(*check.Mandate) {},
		check.OverMandate:  func(m *check.Mandate) { m.Max-- },
		check.EnteredTwice: func(m *check.Mandate) { m.Moved["s/1"] = []int{3, 3} },
		check.FalseOutcome: func(m *check.Mandate) { m.Listed[1].Outcome = agents.OutcomeNotRun },
	} {
		m := &check.Mandate{Max: 10, Moved: map[string][]int{"s/1": {6}, "s/2": {4}}, Listed: []*agents.Effect{
			{SessionID: "s", ToolCallID: "1", Outcome: agents.OutcomeRan}, {SessionID: "s", ToolCallID: "2", Outcome: agents.OutcomeUnknown},
		}}
		spoil(m)
		var found check.Kind
		for _, fault := range m.Faults() {
			found += fault.Kind
		}
		require.Equal(t, want, found)
	}
}
