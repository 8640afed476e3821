package behaviour_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

var briefly = new(200 * time.Millisecond)

// Rules: W1, W2, W3, W4, W9, R7.
func TestATimeoutBoundsTheWaitAndNotTheTurn(t *testing.T) {
	f := setUp(t)
	session := f.start()
	running, err := session.Run(f.ctx, agents.Text("call slow"), &starter.RunOptions{Timeout: briefly})
	require.NoError(t, err)
	require.Empty(t, rig.As[*agents.Running](t, running).Text)
	tool, turn := receive(f, f.inSlow), session.Turn(running.Info().TurnID)
	read := f.resultWith(turn, &starter.ResultOptions{Timeout: new(time.Duration(0))})
	got, err := turn.Get(f.ctx)
	require.NoError(t, err)
	require.Equal(t, rig.As[*agents.Running](t, read), got)
	require.NoError(t, tool.Err())

	close(f.release)
	done := rig.As[*agents.Completed](t, f.resultWith(turn, &starter.ResultOptions{After: running}))
	later := f.complete(session, "two")
	for _, after := range []agents.Position{nil, running, done, later} {
		require.Equal(t, done, f.resultWith(turn, &starter.ResultOptions{After: after}))
	}
	require.Empty(t, running.Info().Text)
}

// Rules: W5, W6, W7.
func TestOnlyANewCallbackEndsAResumedWait(t *testing.T) {
	two := agentstest.Reply{ToolCalls: []agents.ModelToolCall{{ToolID: "client.pay"}, {ToolID: "client.pay"}}}
	f := setUp(t, asking, scripted(agentstest.Sequence(two, agentstest.CallTool("client.pay", "{}"), agentstest.Say("done"))))
	session := f.start()
	turn, first := f.block(session, "go")
	require.Len(t, first.Callbacks, 2)
	require.Equal(t, first, f.result(f.newClient().Session(session.ID()).Turn(turn.ID())))
	opened := rig.Only[*agents.CallbackOpened](f.stored(session))
	require.Equal(t, first, f.resultWith(turn, &starter.ResultOptions{After: opened[0]}))

	for _, after := range []agents.Position{first, opened[1]} {
		began := time.Now()
		require.Equal(t, first, f.resultWith(turn, &starter.ResultOptions{After: after, Timeout: briefly}))
		require.GreaterOrEqual(t, time.Since(began), *briefly, "an old callback ended the wait")
	}

	f.answer(turn, first.Callbacks[1], agents.Allow())
	began := time.Now()
	older := f.resultWith(turn, &starter.ResultOptions{After: opened[0], Timeout: briefly})
	require.GreaterOrEqual(t, time.Since(began), *briefly, "a callback that was answered ended the wait")
	require.Equal(t, first.Callbacks[:1], rig.As[*agents.Blocked](t, older).Callbacks)

	other := f.newClient().Session(session.ID()).Turn(turn.ID())
	waited := make(chan agents.Record, 1)
	go func() {
		record, _ := turn.Result(f.ctx, &starter.ResultOptions{After: first})
		waited <- record
	}()
	f.answer(other, first.Callbacks[0], agents.Allow())
	second := rig.As[*agents.Blocked](t, receive(f, waited))
	require.Len(t, second.Callbacks, 1)
	require.NotContains(t, first.Callbacks, second.Callbacks[0])

	f.answer(other, second.Callbacks[0], agents.Allow())
	rig.As[*agents.Completed](t, f.resultWith(turn, &starter.ResultOptions{After: first}))
}

// Rules: W9.
func TestATimeoutCountsTheTimeInAHandler(t *testing.T) {
	f := setUp(t, asking)
	turn, blocked := f.block(f.start(), "call pay")
	handlers := make(chan context.Context, 2)
	pondering := func(ctx context.Context, _ agents.Callback) (agents.Answer, error) {
		handlers <- ctx
		<-ctx.Done()
		return agents.Allow(), nil
	}
	require.Equal(t, blocked, f.resultWith(turn, &starter.ResultOptions{Timeout: new(time.Duration(0)), Handlers: starter.Handlers{agents.CallbackApproval: pondering}}))
	require.Empty(t, handlers)
	require.Equal(t, blocked, f.resultWith(turn, &starter.ResultOptions{Timeout: new(3 * time.Second), Handlers: starter.Handlers{agents.CallbackApproval: pondering}}))
	receive(f, receive(f, handlers).Done())
	require.Equal(t, starter.Answered, f.answer(turn, blocked.Callbacks[0], agents.Deny("")).Status)
}

// Rules: W11, E17.
func TestEndingAWaitLeavesTheTurnRunning(t *testing.T) {
	f := setUp(t)
	session := f.start()
	turn, tool := f.beginSlow(session)
	ctx, cancel := context.WithCancel(f.ctx)
	_, err := turn.Result(ctx, &starter.ResultOptions{OnEvent: func(agents.Event) error {
		cancel()
		return nil
	}})
	require.ErrorIs(t, err, context.Canceled)
	require.ErrorContains(t, err, session.ID())
	require.ErrorContains(t, err, turn.ID())

	enough := errors.New("enough")
	_, err = turn.Result(f.ctx, &starter.ResultOptions{OnEvent: func(agents.Event) error { return enough }})
	require.ErrorIs(t, err, enough)
	require.NoError(t, tool.Err())
	close(f.release)
	rig.As[*agents.Completed](t, f.result(turn))
}

// Rules: C6, C7, W3.
func TestAChainOfShortWaitsDeliversEachEventOnce(t *testing.T) {
	reply := agentstest.Reply{Delay: 20 * time.Millisecond}
	for i := range 20 {
		reply.Chunks = append(reply.Chunks, fmt.Sprint(i, " "))
	}
	calling := reply
	calling.ToolCalls = []agents.ModelToolCall{{ToolID: "client.pay"}}
	f := setUp(t, scripted(agentstest.Sequence(calling, reply)))
	session := f.start()
	turn := f.begin(session, "go")

	var events []agents.Event
	opts := &starter.ResultOptions{Timeout: new(30 * time.Millisecond), OnEvent: recorder(&events)}
	for {
		record := f.resultWith(turn, opts)
		if rest := f.storedAfter(session, record); len(rest) > 0 {
			require.Equal(t, f.storedAfter(session, last(rig.Durable(events)))[0], rest[0], "the record is ahead of the events")
		}
		if _, running := record.(*agents.Running); !running {
			break
		}
		opts.After = record
	}
	require.Equal(t, rig.Collect(t, turn.Events(f.ctx, &starter.EventsOptions{StoredOnly: true})), rig.Durable(events))
}
