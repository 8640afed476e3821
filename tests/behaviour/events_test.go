package behaviour_test

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/order"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// Rules: E1, E2, E3, E8, E10, E11, C5, H1, H2, R1.
func TestATurnsEventsComeInOrder(t *testing.T) {
	f := setUp(t, asking)
	session := f.start()
	var events []agents.Event
	sawBlocked := make(chan struct{})
	record, err := session.Run(f.ctx, agents.Text(`call pay {"amount":5}`), &starter.RunOptions{
		OnEvent: func(event agents.Event) error {
			if updated, ok := event.(*agents.TurnUpdated); ok && updated.Status == agents.TurnBlocked {
				close(sawBlocked)
			}
			return recorder(&events)(event)
		},
		Handlers: starter.Handlers{agents.CallbackApproval: func(context.Context, agents.Callback) (agents.Answer, error) {
			<-sawBlocked
			return agents.Allow(), nil
		}},
	})
	require.NoError(t, err)
	require.Equal(t, []string{
		"SessionUpdated", "SessionUpdated",
		"EntryAdded MessageEntry", "EntryCompleted MessageEntry", "TurnStarted",
		"EntryAdded ToolCallEntry", "EntryCompleted ToolCallEntry",
		"CallbackOpened", "TurnUpdated", "CallbackResolved", "TurnUpdated",
		"EntryAdded ToolResultEntry", "EntryCompleted ToolResultEntry",
		"EntryAdded MessageEntry", "EntryCompleted MessageEntry",
		"TurnEnded",
	}, names(rig.Durable(events)))
	require.NoError(t, order.Check(events))
	require.Equal(t, record, rig.As[*agents.TurnEnded](t, last(events)).State)
	require.Equal(t, record.Position(), last(events).Position())

	call, result := rig.Only[*agents.ToolCallEntry](f.entries(session))[0], f.toolResults(session)[0]
	require.JSONEq(t, `{"amount":5}`, string(call.Arguments))
	require.True(t, result.ToolCallID == call.ToolCallID && result.Name == "client.pay" && !result.IsError)
	require.Equal(t, rig.Durable(events), rig.Collect(t, f.newClient().Session(session.ID()).Turn("turn-1").Events(f.ctx, nil)))
}

// Rules: E11.
func TestEventsArriveWhileAHandlerThinks(t *testing.T) {
	f := setUp(t, asking)
	session := f.start()
	sawSteer := make(chan struct{})
	record, err := session.Run(f.ctx, agents.Text("call pay"), &starter.RunOptions{
		OnEvent: func(event agents.Event) error {
			if completed, ok := event.(*agents.EntryCompleted); ok {
				if message, ok := completed.Entry.(*agents.MessageEntry); ok && message.Text == "meanwhile" {
					close(sawSteer)
				}
			}
			return nil
		},
		Handlers: starter.Handlers{agents.CallbackApproval: func(ctx context.Context, callback agents.Callback) (agents.Answer, error) {
			err := session.Turn(callback.TurnID).Steer(ctx, agents.Text("meanwhile"), nil)
			<-sawSteer
			return agents.Allow(), err
		}},
	})
	require.NoError(t, err)
	require.Equal(t, "echo: meanwhile", record.Info().Text)
}

// A paced model says each piece that it is sent, and finishes when the channel is closed.
type paced chan string

func (p paced) Complete(ctx context.Context, _ *agents.ModelRequest, onText func(string)) (*agents.ModelReply, error) {
	var text string
	for {
		select {
		case piece, more := <-p:
			if !more {
				return &agents.ModelReply{Text: text}, nil
			}
			text += piece
			onText(piece)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Rules: E4, E5, E6, E7, C2, C3, D12.
func TestDeltasLieInsideTheirEntry(t *testing.T) {
	model := make(paced, 1)
	f := setUp(t, func(f *fixture) { f.agent.Model = model })
	session := f.start()
	turn := f.begin(session, "speak")
	read := func(s *starter.Session, after agents.Position, n int) []agents.Event {
		return f.readUntil(s.Events(f.ctx, &starter.EventsOptions{After: after}), has[*agents.TextDelta](n))
	}

	pieces := []string{"one ", "two ", "three"}
	var live []agents.Event
	for event, err := range turn.Events(f.ctx, nil) {
		require.NoError(t, err)
		live = append(live, event)
		deltas := rig.Only[*agents.TextDelta](live)
		if _, started := event.(*agents.TurnStarted); !started && (len(deltas) == 0 || event != last(deltas)) {
			continue
		}
		if len(deltas) < len(pieces) {
			model <- pieces[len(deltas)]
			continue
		}
		late := last(rig.Only[*agents.TextDelta](read(f.newClient().Session(session.ID()), nil, 1)))
		require.True(t, late.Reset && late.Text == "one two three", "a late reader catches up: %+v", late)
		resumed := read(f.newClient().Session(session.ID()), deltas[1], 1)
		require.Equal(t, []agents.Event{deltas[2]}, resumed)
		close(model)
	}

	n := len(live)
	require.Equal(t, []string{"EntryAdded MessageEntry", "TextDelta", "TextDelta", "TextDelta", "EntryCompleted MessageEntry", "TurnEnded"}, names(live[n-6:]))
	require.NoError(t, order.Check(live))
	require.Equal(t, live[n-6].Position(), live[n-5].Position())
	require.Equal(t, "one two three", rig.Shown(live))
	require.Equal(t, "one two three", rig.As[*agents.MessageEntry](t, rig.As[*agents.EntryCompleted](t, live[n-2]).Entry).Text)
	for _, delta := range live[n-5 : n-2] {
		require.Equal(t, live[n-2:], rig.Collect(t, turn.Events(f.ctx, &starter.EventsOptions{After: delta})))
	}
	require.LessOrEqual(t, len(rig.Only[*agents.TextDelta](rig.Collect(t, turn.Events(f.ctx, nil)))), 1)
}

// Rules: C3.
func TestTheIDOfAFirstDeltaSkipsItWhileTheReplyIsOpen(t *testing.T) {
	model := make(paced, 1)
	f := setUp(t, func(f *fixture) { f.agent.Model = model })
	session := f.start()
	model <- "first"
	turn := f.begin(session, "speak")
	first := last(f.readUntil(turn.Events(f.ctx, nil), has[*agents.TextDelta](1)))

	var events []agents.Event
	f.resultWith(turn, &starter.ResultOptions{After: first, Timeout: new(time.Second), OnEvent: recorder(&events)})
	require.Empty(t, events)
}

func TestTokensNeverEnterAHistory(t *testing.T) {
	short := agentstest.Reply{Chunks: []string{strings.Repeat("x", 100), strings.Repeat("x", 100)}, Delay: 300 * time.Millisecond}
	long := agentstest.Reply{Chunks: slices.Repeat([]string{"x"}, 200), Delay: 3 * time.Millisecond}
	f := setUp(t, scripted(agentstest.Sequence(short, long)))
	session := f.start()
	f.complete(session, "two tokens")
	f.complete(session, "two hundred")
	require.LessOrEqual(t, len(f.history(signals.TurnWorkflowID(session.ID(), 2, 1))), len(f.history(signals.TurnWorkflowID(session.ID(), 1, 1)))+5)
}

// Rules: E16, E3, X3.
func TestARetriedReplyResetsItsDeltas(t *testing.T) {
	var attempts atomic.Int32
	f := setUp(t, func(f *fixture) {
		f.script = func(context.Context, *agents.ModelRequest) agentstest.Reply {
			if attempts.Add(1) == 1 {
				return agentstest.Reply{Text: "a false start", Wait: f.release, Cut: true}
			}
			return agentstest.Say("the answer")
		}
	})
	var events []agents.Event
	record, err := f.start().Run(f.ctx, agents.Text("go"), &starter.RunOptions{OnEvent: func(event agents.Event) error {
		if delta, ok := event.(*agents.TextDelta); ok && delta.Text == "a false start" {
			close(f.release)
		}
		return recorder(&events)(event)
	}})
	require.NoError(t, err)
	require.Equal(t, "the answer", record.Info().Text)
	deltas := rig.Only[*agents.TextDelta](events)
	require.True(t, len(deltas) == 2 && !deltas[0].Reset && deltas[1].Reset && deltas[0].EntryID == deltas[1].EntryID, "%+v", deltas)
	require.Equal(t, "the answer", rig.Shown(events))
	require.Equal(t, agents.PauseModel, rig.Only[*agents.WaitStarted](events)[0].Wait.Key)
	require.NoError(t, order.Check(events))
}

// Rules: E12, E13, E14, E15, C8.
func TestReadersOnlyObserve(t *testing.T) {
	f := setUp(t, asking)
	session := f.start()
	watched := make(chan []agents.Event, 1)
	watcher := f.newClient().Session(session.ID())
	go func() { watched <- f.watch(watcher) }()
	first := f.complete(session, "one")
	turn, blocked := f.block(session, "call pay")

	ctx, cancel := context.WithTimeout(f.ctx, time.Second)
	defer cancel()
	require.ErrorIs(t, firstError(turn.Events(ctx, nil)), context.DeadlineExceeded, "a reader stays on an open approval")
	require.Equal(t, starter.Answered, f.answer(turn, blocked.Callbacks[0], agents.Allow()).Status)
	second := f.end(turn)
	third := f.complete(session, "three")
	require.NoError(t, session.Cancel(f.ctx, nil))

	all := f.stored(session)
	require.Equal(t, all, rig.Durable(receive(f, watched)))
	var byTurn []agents.Event
	for _, record := range []agents.Record{first, second, third} {
		byTurn = append(byTurn, rig.Durable(rig.Collect(t, session.Turn(record.Info().TurnID).Events(f.ctx, nil)))...)
		require.Equal(t, record.Position(), last(byTurn).Position())
	}
	require.Equal(t, all[:len(all)-2], byTurn)

	after := func(p agents.Position) []agents.Event {
		return rig.Durable(rig.Collect(t, turn.Events(f.ctx, &starter.EventsOptions{After: p})))
	}
	require.Empty(t, after(second))
	require.Empty(t, after(third))
	require.Equal(t, after(nil), after(first))
	require.Equal(t, after(nil), after(all[2]))
}

// Rules: C1, C2, C4, C5, E4.
func TestEveryEventIDResumesRightAfterItself(t *testing.T) {
	f := setUp(t)
	session := f.start()
	f.complete(session, "call pay; pay")
	// These are large enough to cut their turn into several pages.
	for range 2 {
		f.complete(session, `call pay {"to":"`+strings.Repeat("x", 7000)+`"}; pay {"to":"`+strings.Repeat("y", 7000)+`"}`)
	}
	all := f.stored(session)
	restarted := f.newClient().Session(session.ID())
	for i, event := range all {
		stored := agents.Cursor(string(event.Position()))
		require.Equal(t, all[i+1:], append([]agents.Event{}, f.storedAfter(restarted, stored)...))
	}
}

// Rules: C9.
func TestCursorsThatTheSessionNeverIssuedAreRefused(t *testing.T) {
	f := setUp(t)
	session := f.start()
	record := f.complete(session, "one")
	at := func(turn, index int) agents.Cursor {
		return journal.Cursor{Position: journal.Position{Turn: turn, Index: index}}.Encode(session.ID())
	}
	for _, cursor := range []agents.Position{
		agents.Cursor("nonsense"), record.Cursor[1:], record.Cursor + "a", f.complete(f.start(), "one"), at(1, 99), at(2, 2), at(7, 1),
	} {
		require.ErrorIs(t, firstError(session.Events(f.ctx, &starter.EventsOptions{After: cursor})), agents.ErrInvalidCursor)
		_, err := session.Turn(record.TurnID).Result(f.ctx, &starter.ResultOptions{After: cursor})
		require.ErrorIs(t, err, agents.ErrInvalidCursor)
	}
}
