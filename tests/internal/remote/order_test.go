package remote

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/worker"
)

func TestAnAgentIsCarriedWholeOrRefused(t *testing.T) {
	pay := agents.NewTool("pay", "", func(context.Context, struct{}) (string, error) { return "", nil }, &agents.ToolOptions{Timeout: time.Second})
	agent := agents.Agent{
		Model: agentstest.NewModel(nil), Tools: []agents.Tool{pay}, Temperature: new(0.0), Permissions: &agents.PermissionPolicy{Default: "ask"},
	}
	tuning := worker.Tuning{RollOverEvents: 30}
	order, err := describe(&agent, tuning)
	require.NoError(t, err)
	got, gotTuning, err := order.rebuild()
	require.NoError(t, err)
	require.Equal(t, pay.Spec(), got.Tools[0].Spec())
	got.Model, got.Tools = agent.Model, agent.Tools
	require.Equal(t, agent, *got)
	require.Equal(t, tuning, gotTuning)

	agent.Tools = []agents.Tool{struct{ agents.Tool }{pay}}
	_, err = describe(&agent, tuning)
	require.ErrorIs(t, err, ErrNotPortable)

	type hook struct{ run func() }
	for _, code := range []any{
		struct{ Hook func() }{func() {}},
		struct{ Hooks []hook }{[]hook{{func() {}}}},
		struct{ Subagents []*agents.Agent }{[]*agents.Agent{&agent}},
	} {
		_, err := setFields(code)
		require.ErrorIs(t, err, ErrNotPortable)
	}
}
