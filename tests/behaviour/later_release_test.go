package behaviour_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	temporalworker "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// impersonate runs a session workflow that is not this release's. It journals
// one marker at its start and one at each interrupt, and fails after the last.
func (f *fixture) impersonate(markers ...string) *starter.Session {
	session, queue := f.client.Session(rand.Text()), signals.TaskQueue(rand.Text())
	w := temporalworker.New(f.conn.Temporal(), queue, temporalworker.Options{})
	w.RegisterWorkflowWithOptions(func(ctx workflow.Context) error {
		for _, items := range markers {
			marker := json.RawMessage(fmt.Sprintf(`{"journal": 1, "novelty": true, "items": [%s]}`, items))
			workflow.SideEffect(ctx, func(workflow.Context) any { return "an interceptor's own" })
			workflow.SideEffect(ctx, func(workflow.Context) any { return marker })
			workflow.GetSignalChannel(ctx, signals.InterruptSignal).Receive(ctx, nil)
		}
		return errors.New("broken")
	}, workflow.RegisterOptions{Name: signals.SessionWorkflow})
	require.NoError(f, w.Start())
	f.Cleanup(w.Stop)
	_, err := f.conn.Temporal().ExecuteWorkflow(f.ctx, client.StartWorkflowOptions{ID: signals.SessionWorkflowID(session.ID()), TaskQueue: queue}, signals.SessionWorkflow)
	require.NoError(f, err)
	f.readUntil(session.Events(f.ctx, nil), has[*agents.TurnStarted](1))
	return session
}

const opening = `{"turn":1,"index":1,"input":{"opens":true,"message":{"json":{"content":[{"type":"text","text":"hi"}]}}}}`

// Rules: E9, H3, R4, A3, S7, D7.
func TestWhatALaterReleaseWritesPassesThrough(t *testing.T) {
	const (
		event    = `{"turn":1,"index":2,"handoff":{"to":"billing"}}`
		entry    = `{"type":"hologram","id":"h1","turn_id":"turn-1","depth":3}`
		question = `{"kind":"riddle","title":"What walks?","legs":4}`
		outcome  = `{"type":"postponed","until":"spring"}`
	)
	f := setUp(t)
	session := f.impersonate(
		opening+`,`+event+`,{"turn":1,"index":3,"entry":{"json":`+entry+`}},{"turn":1,"index":4,"step":true},
		{"turn":1,"index":5,"reply":{"calls":[{"id":"call-1-1-1","tool":"client.a","arguments":{"json":{}}}]}},
		{"turn":1,"index":6,"ask":{"callbacks":[{"id":"riddle-1-1-1","kind":"riddle","call":"call-1-1-1","question":{"json":`+question+`}}]}}`,
		`{"turn":1,"index":7,"end":`+outcome+`},{"turn":2,"index":1,"close":{"type":"merged"}}`)
	turn := session.Turn("turn-1")

	record := f.resultWith(turn, &starter.ResultOptions{Handlers: starter.Handlers{agents.CallbackApproval: func(context.Context, agents.Callback) (agents.Answer, error) {
		return agents.Answer{}, errors.New("this is no approval")
	}}})
	callback := rig.As[*agents.Blocked](t, record).Callbacks[0]
	require.Equal(t, []string{"riddle", question}, []string{string(callback.Kind), string(callback.Raw)})

	f.signal(session, signals.InterruptSignal, "")
	unknownOutcome := rig.As[*agents.UnknownRecord](t, f.end(turn))
	require.Equal(t, []string{"postponed", outcome}, []string{unknownOutcome.Outcome, string(unknownOutcome.Raw)})
	unknownEvent := rig.Only[*agents.UnknownEvent](f.stored(session))[0]
	require.Equal(t, []string{"handoff", event}, []string{unknownEvent.Kind, string(unknownEvent.Raw)})
	require.Equal(t, &agents.UnknownEntry{EntryInfo: agents.EntryInfo{ID: "h1", TurnID: "turn-1"}, Type: "hologram", Raw: []byte(entry)}, f.entries(session)[1])
	require.Equal(t, &agents.Termination{Kind: agents.TerminationUnknown, Name: "merged", Raw: []byte(`{"type":"merged"}`)}, f.info(session).Termination)
}

// Rules: S7, X2, X4.
func TestASessionWhoseWorkflowFailsFailsItsTurnAndEnds(t *testing.T) {
	f := setUp(t)
	session := f.impersonate(opening)
	f.signal(session, signals.InterruptSignal, "")
	failure := rig.As[*agents.Failed](t, f.result(session.Turn("turn-1"))).Error
	require.True(t, failure.Code == agents.CodeSessionFailed && !failure.Retryable)
	require.Equal(t, &agents.Termination{Kind: agents.TerminationFailed, Error: &failure}, f.info(session).Termination)
	_, err := session.SendMessage(f.ctx, agents.Text("again"), nil)
	require.ErrorIs(t, err, agents.ErrSessionTerminated)
}
