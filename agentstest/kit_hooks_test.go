package agentstest_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
)

// Rules: K2, K3, R9.
func TestAnAnswerCutAtTheOutputCapDoesNotGetRoundAGuardrail(t *testing.T) {
	t.Parallel()
	agent := saying(agentstest.Reply{Text: "The PIN is 4711, and", Truncated: true})
	agent.Guardrails = []agents.Hook{{Name: "redact", PostAgentTurn: func(_ context.Context, reply *agents.HookedReply) error {
		reply.Text = strings.ReplaceAll(reply.Text, "PIN is 4711", "PIN is hidden")
		return nil
	}}}
	f := newFixture(t, agent, nil)
	completed := awaited[*agents.Completed](f, f.start("What is the PIN?"))
	assert.Equal(t, agents.StopOutputLimit, completed.StopReason)
	assert.Equal(t, "The PIN is hidden, and", completed.Text)
	history, err := json.Marshal(f.entries())
	require.NoError(t, err)
	assert.NotContains(t, string(history), "4711")
}
