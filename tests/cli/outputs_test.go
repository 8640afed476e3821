package cli_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// Rules: G1, G2, K4.
func TestOutputsAndStopReasonsAreShown(t *testing.T) {
	t.Parallel()
	clerk, id := hostClerk(t, func(a *agents.Agent) {
		a.OutputType = agents.OutputTypeOf[payment]()
		a.Model = agentstest.NewModel(agentstest.Sequence(agentstest.Say("```json\n{\"amount\": 900, \"to\": \"Paper mill\"}\n```"), agentstest.Say("I cannot tell.")))
		a.Guardrails = []agents.Hook{{Name: "topic", PreAgentTurn: func(_ context.Context, m *agents.HookedMessage) (*agents.Verdict, error) {
			if agents.JoinText(m.Content) == "Sing." {
				return agents.Skip("Only payments."), nil
			}
			return nil, nil
		}}}
	}), newID()
	perdure(t, "run", clerk.name, "What is due?", "--session", id).exits(0).prints(asked + "\n")
	perdure(t, "run", clerk.name, "And next?", "--session", id).exits(0).prints("I cannot tell.\n").says("does not fit the output type")
	perdure(t, "run", clerk.name, "Sing.", "--session", id).exits(0).prints("Only payments.\n").says("a hook skipped it")
}

// Rules: A3.
func TestCallbacksForAnApplicationAreShown(t *testing.T) {
	t.Parallel()
	clerk := hostClerk(t, func(a *agents.Agent) {
		a.Model = agentstest.NewModel(rig.Puppet)
		a.Tools = append(a.Tools,
			agents.NewClientTool[map[string]bool, string]("locate", "", nil),
			agents.NewTool("mail", "", func(context.Context, struct{}) (string, error) {
				return "", &agents.SignInError{Sources: []agents.SignInSource{{ID: "mail", Name: "Mailbox", Mode: agents.SignInConnect}}}
			}, nil))
	})
	for message, want := range map[string]string{
		`call locate {"exact":true}`: `(?s)client.locate.*"exact": true.*The application that declared this tool`,
		`call mail {}`:               `(?s)Sign in: +Mailbox \(mail, connect\).*signed in`,
	} {
		shown := perdure(t, "run", clerk.name, message).exits(3).out
		require.Regexp(t, want, shown)
		require.NotContains(t, shown, "perdure approve")
	}
}
