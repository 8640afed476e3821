package behaviour_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// Rules: R2.
func TestEveryRecordSaysWhatBecameOfEachCall(t *testing.T) {
	f := setUp(t, askingToPay)
	session := f.start()
	turn, blocked := f.block(session, `call pay {"amount":1}; pay {"amount":2}; pay {"amount":3}; slow`)
	receive(f, f.inSlow)
	f.answer(turn, blocked.Callbacks[0], agents.Deny(""))
	f.answer(turn, blocked.Callbacks[1], allowBy("lead", 0, `{"amount":20}`))
	f.readUntil(turn.Events(f.ctx, nil), func([]agents.Event) bool { return len(f.toolResults(session)) == 2 })
	require.NoError(t, turn.Interrupt(f.ctx, nil))

	stopped := rig.As[*agents.Interrupted](t, f.end(turn))
	require.Equal(t, []agents.ToolCall{
		{ID: "call-1-1-1", Name: "client.pay", Arguments: []byte(`{"amount":1}`), Outcome: agents.OutcomeNotRun, IsError: true},
		{ID: "call-1-1-2", Name: "client.pay", Arguments: []byte(`{"amount":20}`), Unedited: []byte(`{"amount":2}`), Outcome: agents.OutcomeRan, ApprovedBy: []string{"lead"}},
		{ID: "call-1-1-3", Name: "client.pay", Arguments: []byte(`{"amount":3}`), Outcome: agents.OutcomeNotRun, IsError: true},
		{ID: "call-1-1-4", Name: "client.slow", Arguments: []byte(`{}`), Outcome: agents.OutcomeUnknown, IsError: true},
	}, stopped.ToolCalls)
	queried, err := turn.Get(f.ctx)
	require.NoError(t, err)
	require.Equal(t, stopped.ToolCalls, queried.Info().ToolCalls)
}

// Rules: H1.
func TestAnExportHasTimesAuthorsAndSubagents(t *testing.T) {
	f := setUp(t, delegating)
	began, session := time.Now(), f.client.As("buyer").Session(f.start().ID())
	f.complete(session, rig.Spawn("helper", rig.Spawn("helper", "call pay")))
	exported, err := session.Export(f.ctx)
	require.NoError(t, err)
	for _, entry := range exported {
		require.WithinRange(t, entry.Info().At, began, time.Now())
	}
	require.Equal(t, "buyer", rig.As[*agents.MessageEntry](t, exported[0]).By)
	var results []string
	for _, inner := range rig.Only[*agents.SubagentEntry](exported) {
		if result, ok := inner.Entry.(*agents.ToolResultEntry); ok {
			results = append(results, text(result))
		}
	}
	require.Equal(t, []string{"paid", "saw: paid"}, results)

	copied := f.startWith(&starter.SessionOptions{History: exported})
	again, err := copied.Export(f.ctx)
	require.NoError(t, err)
	require.Len(t, again, len(exported))
	require.Equal(t, exported[0].Info().At, again[0].Info().At)
	f.complete(copied, "go on")
	require.Len(t, f.lastRequest(), 5, "the model reads no subagent's entries")
}
