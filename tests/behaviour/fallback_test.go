package behaviour_test

import (
	"context"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// Rules: X3, X4, E16, D4.
func TestAFallbackStandsInForAnOutageOnly(t *testing.T) {
	var status atomic.Int32
	broken := agentstest.NewModel(agentstest.Sequence(agentstest.Reply{Status: http.StatusUnauthorized}))
	spare := agentstest.NewMistralServer(rig.Puppet)
	t.Cleanup(spare.Close)
	f := setUp(t, func(f *fixture) { f.agent.Fallbacks = []agents.Model{broken, spare.Model()} }, scripted(func(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
		switch status := int(status.Load()); status {
		case 0:
			return rig.Puppet(ctx, req)
		case http.StatusOK:
			return agentstest.Reply{Text: "half of", Cut: true}
		default:
			return agentstest.Reply{Status: status}
		}
	}))
	session := f.startWith(&starter.SessionOptions{Model: "chosen"})
	f.complete(session, "call pay")

	status.Store(http.StatusServiceUnavailable)
	require.Equal(t, "saw: paid", f.complete(session, "call pay").Text)
	require.Len(t, last(spare.Requests()).Messages, 7, "the other provider is sent the whole conversation")
	require.NotEqual(t, "chosen", last(spare.Requests()).Model)
	require.Equal(t, "completion_unavailable", rig.Only[*agents.Notice](f.stored(session))[0].Details["code"])

	status.Store(http.StatusOK)
	var events []agents.Event
	record, err := session.Run(f.ctx, agents.Text("hello"), &starter.RunOptions{OnEvent: recorder(&events)})
	require.NoError(t, err)
	require.Equal(t, "echo: hello", record.Info().Text)
	require.NotContains(t, rig.Shown(events), "half ofe")

	status.Store(http.StatusBadRequest)
	require.Equal(t, agents.CodeCompletionRejected, rig.As[*agents.Failed](t, f.run(session, "hello")).Error.Code)
	require.Len(t, spare.Requests(), 3)
}
