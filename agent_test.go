package agents_test

import (
	"context"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
)

func tool(opts *agents.ToolOptions) agents.Tool {
	return agents.NewTool("a", "", func(context.Context, struct{}) (string, error) { return "", nil }, opts)
}

func withRule(rule agents.PermissionRule) agents.Agent {
	return agents.Agent{Permissions: &agents.PermissionPolicy{Default: agents.DecisionDeny, ClientTools: []string{"client.pay"}, Rules: []agents.PermissionRule{rule}}}
}

// Rules: G4, G15, O2, A14, A17, T19.
func TestValidateNamesEachMistake(t *testing.T) {
	pay := []string{"client.pay"}
	for cause, agent := range map[string]agents.Agent{
		"an agent's name":                {Name: "two words"},
		"temperature 2.1":                {Temperature: new(2.1)},
		"temperature NaN":                {Temperature: new(math.NaN())},
		"cannot be negative":             {MaxIterations: -1},
		`ToolErrors "loud"`:              {ToolErrors: "loud"},
		`mode "maybe"`:                   {PermissionMode: "maybe"},
		`"ask" cannot be`:                {PermissionMode: "ask", Permissions: &agents.PermissionPolicy{Default: "allow"}},
		`"deny" cannot be`:               {PermissionMode: "deny", Permissions: &agents.PermissionPolicy{Default: "allow"}},
		"policy's default":               {Permissions: &agents.PermissionPolicy{}},
		"names no tool":                  withRule(agents.PermissionRule{Decision: "allow"}),
		"is malformed":                   withRule(agents.PermissionRule{Tools: []string{"client.[a"}, Decision: "allow"}),
		`nearest is "client.pay"`:        withRule(agents.PermissionRule{Tools: []string{"pay"}, Decision: "allow"}),
		`decision ""`:                    withRule(agents.PermissionRule{Tools: pay}),
		"names no argument":              withRule(agents.PermissionRule{Tools: pay, Allowlist: []agents.ArgumentPattern{{Pattern: "a"}}}),
		`pattern for "to"`:               withRule(agents.PermissionRule{Tools: pay, Allowlist: []agents.ArgumentPattern{{Argument: "to", Pattern: "a)|(b"}}}),
		"two tools have":                 {Tools: []agents.Tool{tool(nil), tool(nil)}},
		"is reserved":                    {Tools: []agents.Tool{tool(&agents.ToolOptions{Namespace: "agents"})}},
		"must be an identifier":          {Tools: []agents.Tool{tool(&agents.ToolOptions{Namespace: "my-shop"})}},
		"a description and instructions": {Subagents: []*agents.Agent{{Name: "a", Description: "d"}}},
		`subagent ""`:                    {Subagents: []*agents.Agent{{Description: "d", Instructions: "i"}}},
		"tool 1 is nil":                  {Tools: []agents.Tool{nil}},
		"a struct or a map":              {Tools: []agents.Tool{agents.NewTool("a", "", func(context.Context, int) (int, error) { return 0, nil }, nil)}},
		"chan int":                       {Tools: []agents.Tool{agents.NewTool("a", "", func(context.Context, struct{ C chan int }) (int, error) { return 0, nil }, nil)}},
	} {
		agent.Model = agentstest.NewModel(agentstest.Sequence(agentstest.Say("hi")))
		err := agent.Validate()
		require.ErrorIs(t, err, agents.ErrInvalidArgument, cause)
		require.ErrorContains(t, err, cause)
	}
}

// Rules: G15, O2.
func TestAnAgentNeedsOnlyAModelWhichACopyCanSwap(t *testing.T) {
	original := agents.Agent{Tools: []agents.Tool{tool(nil), tool(&agents.ToolOptions{Namespace: "shop"})}}
	scripted := original
	scripted.Model = agentstest.NewModel(agentstest.Sequence(agentstest.Say("hi")))
	require.NoError(t, scripted.Validate())
	require.ErrorContains(t, original.Validate(), "needs a model")
}

// Rules: O1, O4.
func TestUndeclaredAnnotationsAreTheCautiousOnes(t *testing.T) {
	require.Equal(t, "client.a", tool(nil).Spec().ID)
	for opts, want := range map[*agents.ToolOptions]agents.Annotations{
		nil:              {Destructive: true, OpenWorld: true},
		{ReadOnly: true}: {ReadOnly: true, OpenWorld: true},
		{Idempotent: true, Destructive: new(false), OpenWorld: new(false)}: {Idempotent: true},
	} {
		require.Equal(t, want, tool(opts).Spec().Annotations)
	}
}
