package agentstest_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/signals"
)

// Rules: U3.
func TestASignalThatCannotBePassedOnIsRefused(t *testing.T) {
	t.Parallel()
	// With its signal around it, this is as deep as encoding/json reads.
	deepest := strings.Repeat("[", 9998) + strings.Repeat("]", 9998)
	for name, signal := range map[string]struct{ name, payload string }{
		"a deadline before the year 0": {signals.ExtendSignal, `{"callback_id":%q,"deadline":"0000-01-01T00:00:00+01:00"}`},
		"a zone that is a day off":     {signals.ExtendSignal, `{"callback_id":%q,"deadline":"2999-01-01T00:00:00Z","at":"2030-01-01T00:00:00+24:00"}`},
		"such a zone in a relay":       {turn.RelaySignal, `{"facts":[{"resolve":{"callback":%q,"at":"2030-01-01T00:00:00+24:00"}}]}`},
		"the deepest arguments":        {signals.AnswerSignal, `{"callback_id":%q,"decision":"allow","arguments":{"a":` + deepest + `}}`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := askingPayer(day)
			f := newFixture(t, &p.Agent, nil)
			paying := f.start("Pay.")
			blocked := awaited[*agents.Blocked](f, paying)
			payload := json.RawMessage(fmt.Sprintf(signal.payload, blocked.Callbacks[0].ID))
			require.NoError(t, f.Temporal().SignalWorkflow(f.ctx, signals.SessionWorkflowID(f.session.ID()), "", signal.name, payload))
			f.Skip(0)
			require.Len(t, only[*agents.Notice](f.events(blocked)), 1)

			f.answer(blocked.Callbacks[0], agents.Allow())
			awaited[*agents.Completed](f, paying)
			assert.EqualValues(t, 1, p.entered.Load())
		})
	}
}
