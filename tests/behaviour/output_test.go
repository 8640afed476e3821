package behaviour_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// parrot answers with the last message, unless that asks for a call.
func parrot(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
	if text := agents.JoinText(last(req.Messages).Content); !strings.HasPrefix(text, "call ") {
		return agentstest.Say(text)
	}
	return rig.Puppet(ctx, req)
}

// Rules: G1, G2, R8.
func TestAnOutputTypeIsAskedForAndChecked(t *testing.T) {
	f := setUp(t, scripted(parrot), func(f *fixture) { f.agent.OutputType, f.agent.MaxIterations = agents.OutputTypeOf[place](), 1 })
	var asked diary
	f.script = func(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
		asked.add("%s", req.OutputSchema)
		return parrot(ctx, req)
	}
	session := f.start()
	for _, answer := range []string{`{"city":"Lyon"}`, "```json\n{\"city\":\"Lyon\"}\n```\n"} {
		record := f.complete(session, answer)
		require.JSONEq(t, `{"city":"Lyon"}`, string(record.Output))
		parsed, err := agents.OutputAs[place](record)
		require.NoError(t, err)
		require.Equal(t, place{"Lyon"}, parsed)
	}
	require.Contains(t, asked.read()[0], `"city"`)

	for _, answer := range []string{`{"city":7}`, "Lyon"} {
		record := f.complete(session, answer)
		require.Empty(t, record.Output)
		require.Equal(t, answer, record.InvalidOutput.Raw)
		_, err := agents.OutputAs[place](record)
		require.Equal(t, record.InvalidOutput, errorAs[*agents.InvalidOutput](f, err))
	}
	stopped := f.complete(session, "call pay")
	require.True(t, stopped.StopReason == agents.StopIterationLimit && stopped.Output == nil && stopped.InvalidOutput == nil)

	record, err := f.client.Run(f.ctx, f.agent.Name, agents.Text(`{"amount":3}`), &starter.FirstRunOptions{Session: starter.SessionOptions{OutputType: agents.OutputTypeOf[payment]()}})
	require.NoError(t, err)
	require.JSONEq(t, `{"amount":3}`, string(rig.As[*agents.Completed](t, record).Output))
	require.Contains(t, last(asked.read()), `"amount"`)
}

// Rules: G1, R8.
func TestWithoutAnOutputTypeTheCallerChoosesHowToParse(t *testing.T) {
	f := setUp(t, scripted(parrot))
	record := f.complete(f.start(), `{"city":"Lyon"}`)
	require.Empty(t, last(f.server.Requests()).OutputSchema)
	plain, err := agents.OutputAs[string](record)
	require.NoError(t, err)
	require.Equal(t, record.Text, plain)
	parsed, err := agents.OutputAs[place](record)
	require.NoError(t, err)
	require.Equal(t, place{"Lyon"}, parsed)
	_, err = agents.OutputAs[payment](record)
	require.ErrorAs(t, err, new(*agents.InvalidOutput))
}

// Rules: G3.
func TestValidationAsksForACorrectionTwicePerTurn(t *testing.T) {
	for name, reject := range map[string]bool{"accept": false, "reject": true} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t, hooked(agents.ValidateOutput(&agents.ValidationOptions{Reject: reject})), func(f *fixture) { f.agent.OutputType = agents.OutputTypeOf[place]() },
				scripted(func(_ context.Context, req *agents.ModelRequest) agentstest.Reply {
					if n := len(req.Messages); n > 2 && agents.JoinText(req.Messages[n-3].Content) == "learn" {
						return agentstest.Say(`{"city":"Lyon"}`)
					}
					return agentstest.Say(`{"town":"Lyon"}`)
				}))
			session := f.start()
			record := f.complete(session, "never learn")
			require.Len(t, f.server.Requests(), 3)
			require.Contains(t, last(f.lastRequest()), "town")
			require.Equal(t, reject, record.StopReason == agents.StopRejected)
			require.Equal(t, !reject, record.InvalidOutput != nil)
			require.JSONEq(t, `{"city":"Lyon"}`, string(f.complete(session, "learn").Output))
		})
	}
}
