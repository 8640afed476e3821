package behaviour_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
	"github.com/perdure-run/agents/worker"
)

type size struct {
	Bytes int `json:"bytes"`
}

var produce = agents.NewTool("produce", "", func(_ context.Context, in size) (string, error) { return strings.Repeat("r", in.Bytes), nil }, nil)

// Rules: T14, H4.
func TestTheLargestMessageAndResultPassWhole(t *testing.T) {
	const message, result = 10 << 20, 32 << 20
	f := setUp(t, inProcess, with(produce), scripted(agentstest.Sequence(agentstest.CallTool("client.produce", `{"bytes":33554432}`), agentstest.Say("done"))))
	session, err := f.client.StartSession(f.ctx, f.agent.Name, nil)
	require.NoError(t, err)
	_, err = session.StartTurn(f.ctx, agents.Text(strings.Repeat("m", message+1)), nil)
	require.ErrorContains(t, err, "the limit is 10 MiB")

	f.complete(session, strings.Repeat("m", message))
	entries := f.entries(f.newClient().Session(session.ID()))
	require.Equal(t, message, strings.Count(rig.As[*agents.MessageEntry](t, entries[0]).Text, "m"))
	require.Equal(t, result, strings.Count(text(rig.As[*agents.ToolResultEntry](t, entries[2])), "r"))
}

// Rules: X5.
func TestEachLimitCanBeSetAndIsNamedWhenItIsPassed(t *testing.T) {
	f := setUp(t, with(produce, agents.NewTool("complain", "", func(context.Context, none) (string, error) {
		return "", &agents.ToolError{Message: strings.Repeat("e", 1000)}
	}, nil), returning("fail", "", errors.New(strings.Repeat("e", 1000)), nil)), func(f *fixture) { f.agent.ToolErrors = agents.ShowToolErrors })
	f.worker.Close()
	bounds := agents.Limits{MessageBytes: 100, WaitingMessages: 1, ToolResultBytes: 2048, ShownResultBytes: 10, ErrorBytes: 200, CallsPerReply: 2}
	w, err := worker.New(f.ctx, f.conn.Temporal(), &worker.Options{Archive: f.bucket(), Limits: bounds, Tuning: f.tuning}, f.agent)
	require.NoError(t, err)
	require.NoError(t, w.Start())
	defer w.Stop()
	session := f.start()

	// This client has the default limits, so it is the worker that refuses.
	f.complete(session, strings.Repeat("m", 100))
	_, err = session.StartTurn(f.ctx, agents.Text(strings.Repeat("m", 101)), nil)
	require.ErrorIs(t, err, agents.ErrInvalidArgument)
	require.ErrorContains(t, err, "the limit is 100 bytes")

	require.Contains(t, f.complete(session, `call produce {"bytes":2048}`).Text, "at most 10 are shown")
	require.Len(t, text(last(f.toolResults(session))), 2048)
	require.Contains(t, f.complete(session, `call produce {"bytes":11}`).Text, "at most 10 are shown")
	f.complete(session, `call produce {"bytes":2049}`)
	require.Contains(t, text(last(f.toolResults(session))), "the limit is 2 KiB")
	require.False(t, last(f.toolResults(session)).IsError)
	require.Contains(t, f.complete(session, "call complain").Text, "at most 10 are shown")
	require.Len(t, text(last(f.toolResults(session))), 1000)
	f.complete(session, "call fail")
	require.Len(t, text(last(f.toolResults(session))), len("The tool failed: ")+200)
	require.Equal(t, "saw: paid | paid", f.complete(session, "call pay; pay").Text)
	require.Contains(t, rig.As[*agents.Failed](t, f.run(session, "call pay; pay; pay")).Error.Message, "the limit is 2")

	turn, _ := f.beginSlow(session)
	require.NoError(t, turn.Steer(f.ctx, agents.Text("one"), nil))
	err = turn.Steer(f.ctx, agents.Text("two"), nil)
	require.ErrorIs(t, err, agents.ErrSessionBusy)
	require.ErrorContains(t, err, "1 messages wait")
	require.NoError(t, turn.Interrupt(f.ctx, nil))
}

// Rules: D5, R5.
func TestTheWidestReplyPasses(t *testing.T) {
	const calls = 256
	// Together the arguments and results are more than Temporal takes in one payload.
	text := strings.Repeat("w", 7000)
	type note struct {
		Text string `json:"text"`
	}
	echo := agents.NewTool("echo", "", func(_ context.Context, in note) (string, error) { return in.Text, nil }, nil)
	wide := agentstest.Reply{ToolCalls: slices.Repeat(agentstest.CallTool("client.echo", `{"text":"`+text+`"}`).ToolCalls, calls)}
	f := setUp(t, inProcess, with(echo), scripted(agentstest.Sequence(wide, agentstest.Say("done"))))
	session := f.start()
	require.Len(t, f.complete(session, "go").ToolCalls, calls)
	require.Equal(t, slices.Repeat([]agents.Outcome{agents.OutcomeRan}, calls), outcomes(f.toolResults(session)))
}

// Rules: X5, O3.
func TestFixedLimitsAreMetExactly(t *testing.T) {
	nested := func(levels int) string { return strings.Repeat(`{"a":`, levels) + "1" + strings.Repeat("}", levels) }
	f := setUp(t, inProcess, with(agents.NewTool("nest", "", func(context.Context, map[string]any) (string, error) { return "taken", nil }, nil)))
	for want, c := range map[string]struct {
		limit   int
		options func(n int) *starter.SessionOptions
	}{
		"200 bytes": {200, func(n int) *starter.SessionOptions {
			return &starter.SessionOptions{ID: (rand.Text() + strings.Repeat("i", n))[:n]}
		}},
		"title": {1024, func(n int) *starter.SessionOptions { return &starter.SessionOptions{Title: strings.Repeat("t", n)} }},
		"200 levels": {200, func(n int) *starter.SessionOptions {
			return &starter.SessionOptions{Inputs: map[string]json.RawMessage{"deep": []byte(nested(n))}}
		}},
	} {
		f.complete(f.startWith(c.options(c.limit)), "hello")
		_, err := f.client.StartSession(f.ctx, f.agent.Name, c.options(c.limit+1))
		require.ErrorIs(t, err, agents.ErrInvalidArgument)
		require.ErrorContains(t, err, want)
	}
	session := f.start()
	require.Equal(t, "saw: taken", f.complete(session, "call nest "+nested(200)).Text)
	require.Contains(t, f.complete(session, "call nest "+nested(201)).Text, "200 levels")
}
