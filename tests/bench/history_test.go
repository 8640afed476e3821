package bench_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents/signals"
)

// BenchmarkHistory weighs what turn 100 of a conversation with replies of 2 KB adds to Temporal's histories.
func BenchmarkHistory(b *testing.B) {
	const last = 100
	agent := newAgent(instant(0, strings.Repeat("word ", 400)))
	agent.ContextTurns = 0
	a := newArena(b, agent)
	var flatBytes, perdureBytes sample
	for b.Loop() {
		flat, flatID := a.flatTurn()
		session := a.newSession()
		perdure := a.perdureTurn(session, nil)
		for range last - 1 {
			timed(a, flat)
			timed(a, perdure)
		}
		flatBytes = append(flatBytes, a.growth(flatID, flat))
		perdureBytes = append(perdureBytes, a.growth(signals.SessionWorkflowID(session.ID()), perdure)+a.bytes(signals.TurnWorkflowID(session.ID(), last, 1)))
	}
	report(b, "bytes", []sample{flatBytes, perdureBytes}, "flat", "Perdure")
}

// growth returns what a turn, and all that follows it, adds to a workflow's history.
func (a *arena) growth(workflowID string, run turn) float64 {
	settle()
	before := a.bytes(workflowID)
	timed(a, run)
	settle()
	grown := a.bytes(workflowID) - before
	require.Positive(a, grown, "the workflow rolled over")
	return grown
}

func (a *arena) bytes(workflowID string) float64 {
	described, err := a.temporal.DescribeWorkflowExecution(a.Context(), workflowID, "")
	require.NoError(a, err)
	return float64(described.GetWorkflowExecutionInfo().GetHistorySizeBytes())
}
