package behaviour_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// Rules: T1, T3, T4, T8, T12, W12.
func TestAnActiveTurnMakesStartsBusy(t *testing.T) {
	f := setUp(t)
	session := f.start()
	turn, _ := f.beginSlow(session)
	before := f.stored(session)

	_, startErr := session.StartTurn(f.ctx, agents.Text("second"), key("k"))
	_, runErr := f.newClient().Session(session.ID()).Run(f.ctx, agents.Text("third"), nil)
	for _, err := range []error{startErr, runErr} {
		busy := errorAs[*starter.BusyError](f, err)
		require.NotErrorIs(t, err, agents.ErrSessionBusy)
		require.Equal(t, []string{session.ID(), turn.ID()}, []string{busy.SessionID, busy.ActiveTurnID})
		record, err := busy.Turn.Get(f.ctx)
		require.NoError(t, err)
		rig.As[*agents.Running](t, record)
	}
	require.Equal(t, before, f.stored(session))

	close(f.release)
	require.Equal(t, "saw: released", f.result(errorAs[*starter.BusyError](f, runErr).Turn).Info().Text)
	next, err := session.StartTurn(f.ctx, agents.Text("second"), key("k"))
	require.NoError(t, err)
	require.Equal(t, "echo: second", f.result(next).Info().Text)
}

// Rules: T3, T4.
func TestOfRacingStartsOneWins(t *testing.T) {
	f := setUp(t)
	session := f.start()
	started := 0
	for _, err := range together(f, 8, func(int) (error, error) {
		_, err := session.StartTurn(f.ctx, agents.Text("call slow"), nil)
		return err, nil
	}) {
		if err == nil {
			started++
		} else {
			require.ErrorAs(t, err, new(*starter.BusyError))
		}
	}
	require.Equal(t, 1, started)
	require.Len(t, f.told(session), 1)
}

// Rules: T5, T9, T15, T16.
func TestMessagesJoinTheActiveTurn(t *testing.T) {
	f := setUp(t)
	session := f.start()
	turn, err := session.SendMessage(f.ctx, agents.Text("call slow"), nil)
	require.NoError(t, err)
	tool := receive(f, f.inSlow)
	joined, err := session.SendMessage(f.ctx, agents.Text("sent"), nil)
	require.NoError(t, err)
	require.NoError(t, turn.Steer(f.ctx, agents.Text("steered"), nil))

	require.Equal(t, turn.ID(), joined.ID())
	for handle, want := range map[*starter.Turn][2]bool{turn: {true, true}, joined: {false, true}, session.Turn(turn.ID()): {false, false}} {
		started, known := handle.Started()
		require.Equal(t, want, [2]bool{started, known})
	}
	require.Equal(t, []string{"call slow", "sent", "steered"}, f.told(session))
	require.NoError(t, tool.Err())

	close(f.release)
	require.Equal(t, "echo: steered", f.result(turn).Info().Text)
	require.Equal(t, []string{"user: call slow", "assistant: ", "tool: released", "user: sent", "user: steered"}, f.lastRequest())
	require.Len(t, rig.Only[*agents.TurnStarted](f.stored(session)), 1)
}

// Rules: T16, T19.
func TestAMessageDuringTheLastReplyGetsAModelCall(t *testing.T) {
	f := setUp(t, func(f *fixture) {
		f.agent.MaxIterations = 1
		f.script = agentstest.Sequence(agentstest.Reply{Text: "first", Wait: f.release}, agentstest.Say("second"))
	})
	session := f.start()
	turn := f.begin(session, "one")
	f.readUntil(turn.Events(f.ctx, nil), has[*agents.TextDelta](1))
	require.NoError(t, turn.Steer(f.ctx, agents.Text("two"), nil))
	close(f.release)
	require.Equal(t, "second", rig.As[*agents.Completed](t, f.result(turn)).Text)
	require.Equal(t, []string{"user: one", "assistant: first", "user: two"}, f.lastRequest())
}

// Rules: T5, T16.
func TestMessagesThatRaceTurnEndsAreEachReadOnce(t *testing.T) {
	f := setUp(t)
	session := f.start()
	const senders, each = 3, 12
	together(f, senders, func(sender int) (none, error) {
		for i := range each {
			if _, err := session.SendMessage(f.ctx, agents.Text(fmt.Sprint(sender, "-", i)), nil); err != nil {
				return none{}, err
			}
		}
		return none{}, nil
	})
	turn, err := session.LatestTurn(f.ctx)
	require.NoError(t, err)
	rig.As[*agents.Completed](t, f.result(turn))

	next := make([]int, senders)
	for _, line := range f.lastRequest() {
		var sender, i int
		if _, err := fmt.Sscanf(line, "user: %d-%d", &sender, &i); err == nil {
			require.Equal(t, next[sender], i)
			next[sender]++
		}
	}
	require.Equal(t, []int{each, each, each}, next)
}

// Rules: T7, T10, T11.
func TestAKeyAppliesItsMessageOnce(t *testing.T) {
	f := setUp(t)
	session := f.start()
	handles := []*starter.Session{session, f.newClient().Session(session.ID())}
	repeat := func() {
		for _, turn := range together(f, 4, func(i int) (*starter.Turn, error) {
			return handles[i%2].StartTurn(f.ctx, agents.Text("call slow"), key(" webhook-1 "[i%2:]))
		}) {
			require.Equal(t, "turn-1", turn.ID())
		}
		for _, turn := range together(f, 2, func(i int) (*starter.Turn, error) {
			return handles[i].SendMessage(f.ctx, agents.Text("and this"), key("webhook-2"))
		}) {
			started, _ := turn.Started()
			require.True(t, turn.ID() == "turn-1" && !started)
		}
		for _, k := range []string{"webhook-1", "webhook-2"} {
			_, err := session.SendMessage(f.ctx, agents.Text("different"), key(k))
			require.ErrorIs(t, err, agents.ErrIdempotencyConflict)
		}
	}
	repeat()
	close(f.release)
	first := f.result(session.Turn("turn-1"))
	repeat()
	f.complete(session, "between")
	f.beginHanging(session)
	repeat()
	again, err := session.Run(f.ctx, agents.Text("call slow"), &starter.RunOptions{IdempotencyKey: "webhook-1"})
	require.NoError(t, err)
	require.Equal(t, first, again)
	require.Equal(t, []string{"call slow", "and this", "between", "hang"}, f.told(session))

	elsewhere, err := f.start().Run(f.ctx, agents.Text("different"), &starter.RunOptions{IdempotencyKey: "webhook-1"})
	require.NoError(t, err)
	require.Equal(t, "echo: different", elsewhere.Info().Text)
}

// Rules: T13, X5.
func TestBadMessagesAreRefusedBeforeAnythingIsSent(t *testing.T) {
	f := setUp(t)
	// This session does not exist, so any request would say so instead.
	nowhere := f.client.Session("nowhere")
	for cause, message := range map[string]agents.Message{
		"empty":     {},
		"some text": agents.Text(" \r\n\t"),
		"UTF-8":     agents.Text("caf\xe9"),
		"10 MiB":    agents.Text(strings.Repeat("x", 10<<20+1)),
		"MIME type": {Content: []agents.Block{{Type: agents.BlockImage}}},
	} {
		_, err := nowhere.StartTurn(f.ctx, message, nil)
		require.ErrorIs(t, err, agents.ErrInvalidArgument)
		require.ErrorContains(t, err, cause)
	}
	for _, k := range []string{"  ", strings.Repeat("é", 257)} {
		_, err := nowhere.SendMessage(f.ctx, agents.Text("hello"), key(k))
		require.ErrorIs(t, err, agents.ErrInvalidArgument)
	}
	_, err := f.start().SendMessage(f.ctx, agents.Text("hello"), key(" "+strings.Repeat("é", 256)))
	require.NoError(t, err)
}

// Rules: T14, H1, H5.
func TestAMessageKeepsItsBlocksAndContext(t *testing.T) {
	requests := make(chan *agents.ModelRequest, 1)
	f := setUp(t, inProcess, scripted(func(_ context.Context, req *agents.ModelRequest) agentstest.Reply {
		requests <- req
		return agentstest.Reply{Text: "seen", Reasoning: "looking"}
	}))
	session := f.start()
	content := []agents.Block{
		agents.TextBlock("look"),
		{Type: agents.BlockImage, MIMEType: "image/png", Data: []byte{0, 1, 255}},
		{Type: agents.BlockAudio, MIMEType: "audio/wav", Data: make([]byte, 20_000)},
		{Type: agents.BlockResourceLink, URI: "file:///a", Name: "a"},
		{Type: agents.BlockResource, URI: "file:///b", Text: "b"},
		agents.TextBlock("closely"),
	}
	_, err := session.Run(f.ctx, agents.Message{Content: content, Context: []agents.Context{{Source: "page", Text: "on the billing page"}}}, nil)
	require.NoError(t, err)
	require.Equal(t, []agents.ModelMessage{
		{Role: agents.RoleUser, Content: agents.Text("on the billing page").Content}, {Role: agents.RoleUser, Content: content},
	}, (<-requests).Messages)

	entries := f.entries(session)
	require.Len(t, entries, 4)
	require.Equal(t, &agents.MessageEntry{EntryInfo: entries[0].Info(), Role: agents.RoleUser, Content: content, Text: "look\nclosely"}, entries[0])
	context := rig.As[*agents.ContextMessage](t, entries[1])
	require.Equal(t, "context input page on the billing page", fmt.Sprint(context.Role, " ", context.Kind, " ", context.Source, " ", context.Text))
	require.Equal(t, "looking", rig.As[*agents.ReasoningEntry](t, entries[2]).Text)
	require.Equal(t, agents.RoleAssistant, rig.As[*agents.MessageEntry](t, entries[3]).Role)
}

// Rules: T17.
func TestSteerAndInterruptApplyOnlyToTheActiveTurn(t *testing.T) {
	f := setUp(t)
	session := f.start()
	old := session.Turn(f.complete(session, "one").TurnID)
	check := func(active string) {
		for _, err := range []error{old.Steer(f.ctx, agents.Text("late"), nil), old.Interrupt(f.ctx, nil)} {
			want := &agents.TurnConflictError{SessionID: session.ID(), ExpectedTurnID: old.ID(), ActiveTurnID: active}
			require.Equal(t, want, errorAs[*agents.TurnConflictError](f, err))
		}
	}
	check("")
	turn, tool := f.beginSlow(session)
	check(turn.ID())
	require.NoError(t, tool.Err())
	require.NoError(t, session.Cancel(f.ctx, nil))
	check("")
	require.NotContains(t, f.told(session), "late")
}

// Rules: T19, R5, R6, R8, R9.
func TestATurnLoopsUntilTheModelOrTheCapStopsIt(t *testing.T) {
	f := setUp(t, func(f *fixture) {
		f.agent.MaxIterations = 3
		f.script = func(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
			if last(req.Messages).Role == agents.RoleUser && len(req.Messages) > 1 {
				return rig.Puppet(ctx, req)
			}
			reply := agentstest.CallTool("client.pay", fmt.Sprintf(`{"amount":%d}`, len(req.Messages)))
			reply.Text, reply.Usage = "again", agents.Usage{Input: 5, Output: 1}
			return reply
		}
	})
	session := f.start()
	record := f.complete(session, "go")
	require.Equal(t, agents.StopIterationLimit, record.StopReason)
	require.Equal(t, []string{"again", `"again"`}, []string{record.Text, string(record.Output)})
	require.Equal(t, agents.Usage{Input: 15, Output: 3}, record.Usage)
	require.Equal(t, []agents.ToolCall{
		{ID: "call-1-1-1", Name: "client.pay", Arguments: []byte(`{"amount":1}`), Outcome: agents.OutcomeRan},
		{ID: "call-1-2-1", Name: "client.pay", Arguments: []byte(`{"amount":3}`), Outcome: agents.OutcomeRan},
		{ID: "call-1-3-1", Name: "client.pay", Arguments: []byte(`{"amount":5}`), Outcome: agents.OutcomeRan},
	}, record.ToolCalls)

	next := f.complete(session, "stop")
	require.Empty(t, next.StopReason)
	require.Empty(t, next.ToolCalls)
}

// Rules: R9, D4.
func TestATruncatedReplyIsAskedForAgainABoundedNumberOfTimes(t *testing.T) {
	cut := agentstest.Reply{Text: "too lo", Truncated: true, ToolCalls: []agents.ModelToolCall{{ToolID: "client.pay", Arguments: []byte("{}")}}}
	f := setUp(t, scripted(agentstest.Sequence(cut, cut, cut, cut, agentstest.Say("short"))))
	session := f.start()
	record := f.complete(session, "write")
	require.Equal(t, agents.StopOutputLimit, record.StopReason)
	require.Equal(t, "too lo", record.Text)
	require.Len(t, f.server.Requests(), 3)
	require.Contains(t, last(f.lastRequest()), "shorter")
	require.True(t, last(rig.Only[*agents.MessageEntry](f.entries(session))).Incomplete)

	record = f.complete(session, "again")
	require.True(t, record.Text == "short" && record.StopReason == "")
	require.Zero(t, f.paid.Load())
}

func TestContextTurnsBoundsWhatTheModelIsShown(t *testing.T) {
	f := setUp(t, func(f *fixture) { f.agent.ContextTurns = 2 })
	session := f.start()
	for _, text := range []string{"one", "call pay", "three", "four"} {
		f.complete(session, text)
	}
	require.Equal(t, []string{"user: three", "assistant: echo: three", "user: four"}, f.lastRequest())
	require.Len(t, f.told(session), 4)
}
