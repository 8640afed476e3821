package agentstest_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/examples/reviewer"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
)

func review(t testing.TB) {
	agent := reviewer.New(agentstest.NewModel(reviewer.Script))
	agent.Permissions = reviewer.Policy()
	f := newFixture(t, agent, nil)
	turn := f.start(reviewer.ReviewMessage)
	blocked := awaited[*agents.Blocked](f, turn)
	require.Len(t, blocked.Callbacks, 1)
	assert.Equal(t, "client.open_case", blocked.Callbacks[0].Tool.ID)

	f.Skip(30 * day)
	f.answer(blocked.Callbacks[0], agents.Allow())
	calls := awaited[*agents.Completed](f, turn).ToolCalls
	require.Len(t, calls, 2)
	assert.Equal(t, []string{"client.get_alert", "client.open_case"}, []string{calls[0].Name, calls[1].Name})

	second := awaited[*agents.Completed](f, f.start(reviewer.FollowUpMessage))
	assert.Equal(t, "CASE-4711", second.Text)
	assert.Empty(t, second.ToolCalls)
	require.NoError(t, f.Close())
}

// Rules: G15, G19, G20, G21.
func TestThePaymentReviewerWithAnApproval(t *testing.T) {
	t.Parallel()
	review(t)
}

// BenchmarkKit times that whole test, from the kit's start to its close.
func BenchmarkKit(b *testing.B) {
	for b.Loop() {
		review(b)
	}
}

// Rules: T6, T18, D4, R7.
func TestAnInterruptKeepsTheTextSoFar(t *testing.T) {
	t.Parallel()
	f := newFixture(t, saying(agentstest.Reply{Chunks: []string{"The payment ", "looks"}, Wait: make(chan struct{})}, agentstest.Say("Stopped.")), nil)
	turn, said := f.start("Review it."), ""
	for event, err := range turn.Events(f.ctx, nil) {
		require.NoError(t, err)
		if delta, ok := event.(*agents.TextDelta); ok {
			if said += delta.Text; said == "The payment looks" {
				break
			}
		}
	}
	require.NoError(t, turn.Interrupt(f.ctx, nil))

	record := current[*agents.Interrupted](f, turn)
	assert.Equal(t, agents.CauseInterrupted, record.Cause)
	assert.Equal(t, "The payment looks", record.Text)
	assert.True(t, only[*agents.MessageEntry](f.entries())[1].Incomplete)
	assert.Equal(t, "Stopped.", awaited[*agents.Completed](f, f.start("Stop there.")).Text)
}

// Rules: S4, S5, S6, D3, E15.
func TestCancelEndsTheSessionWithItsToolsTrueOutcome(t *testing.T) {
	t.Parallel()
	for outcome, ending := range map[agents.Outcome]error{agents.OutcomeUnknown: context.Canceled, agents.OutcomeRan: nil} {
		p := newPayer(func(ctx context.Context) error { _ = agentstest.Sleep(ctx, time.Hour); return ending }, nil)
		f := newFixture(t, &p.Agent, nil)
		turn := f.start("Pay.")
		f.Skip(0)
		require.NoError(t, f.session.Cancel(f.ctx, nil))

		assert.Equal(t, agents.CauseCancelled, current[*agents.Interrupted](f, turn).Cause)
		assert.Equal(t, outcome, f.toolResult().Outcome)
		events := f.events(nil)
		events = events[:len(events)-1]
		if outcome == agents.OutcomeUnknown {
			assert.Equal(t, agents.ResolutionClosed, only[*agents.CallbackResolved](events[len(events)-1:])[0].Resolution, "the doubt ends with the session")
			events = events[:len(events)-1]
		}
		assert.IsType(t, &agents.TurnEnded{}, events[len(events)-1])
		assert.NoError(t, f.session.Cancel(f.ctx, nil))
		_, err := f.session.SendMessage(f.ctx, agents.Text("Hello?"), nil)
		assert.ErrorIs(t, err, agents.ErrSessionTerminated)
	}
}

// Rules: E5, E10, C2, C5.
func TestEventsCursorsAndDeltas(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	f := newFixture(t, saying(agentstest.Reply{Chunks: []string{"One, ", "two, ", "three."}, Wait: release}), nil)
	var live []agents.Event
	var said string
	record, err := f.session.Run(f.ctx, agents.Text("Count."), &starter.RunOptions{OnEvent: func(event agents.Event) error {
		if delta, ok := event.(*agents.TextDelta); !ok {
			live = append(live, event)
		} else if said += delta.Text; said == "One, two, three." {
			close(release) // so the turn ends only if its text came while it ran
		}
		return nil
	}})
	assert.Equal(t, said, as[*agents.Completed](f, record, err).Text)
	assert.Equal(t, record, live[len(live)-1].(*agents.TurnEnded).State)

	f.Skip(0)
	stored := f.events(nil)
	require.Greater(t, len(stored), len(live))
	assert.Equal(t, live, stored[:len(live)])
	for i, event := range stored[:len(stored)-1] {
		assert.Equal(t, stored[i+1:], f.events(event.Position()), "after event %d", i)
	}
	assert.Equal(t, stored[len(live):], f.events(record))
}

// Rules: S8, L7.
func TestLists(t *testing.T) {
	t.Parallel()
	p := askingPayer(0)
	f := newFixture(t, &p.Agent, nil)
	var want []agents.Callback
	for _, id := range []string{"older", "newer"} {
		f.Skip(time.Hour)
		record, err := f.Client().Run(f.ctx, "", agents.Text("Pay."), &starter.FirstRunOptions{Session: starter.SessionOptions{ID: id, Title: "The " + id}})
		callback := as[*agents.Blocked](f, record, err).Callbacks[0]
		callback.Background = &agents.Background{Title: "The " + id, Request: []agents.Remark{{At: callback.OpenedAt, Text: "Pay."}}}
		want = append(want, callback)
	}
	require.NoError(t, f.session.Cancel(f.ctx, nil))
	f.Skip(0)

	callbacks, _, err := f.Client().ListCallbacksPage(f.ctx, "", 100, nil)
	require.NoError(t, err)
	for i := range callbacks {
		assert.NotEmpty(t, callbacks[i].Cursor)
		callbacks[i].Cursor = ""
	}
	assert.Equal(t, want, callbacks)
	var listed []string
	for info, err := range f.Client().ListSessions(f.ctx, &starter.ListOptions{Agent: agents.DefaultName}) {
		require.NoError(t, err)
		listed = append(listed, fmt.Sprint(info.Title, ": ", info.Status, " since ", f.Now().Sub(info.CreatedAt)))
	}
	assert.Equal(t, []string{"The newer: running since 0s", "The older: running since 1h0m0s", ": terminated since 2h0m0s"}, listed)
	callbacks, _, err = f.Client().ListCallbacksPage(f.ctx, "", 100, &starter.ListOptions{Agent: "another"})
	require.NoError(t, err)
	assert.Empty(t, callbacks)
}

// Rules: S11, S12.
func TestStartsAreRepeatedAndRefusedAsOnAServer(t *testing.T) {
	t.Parallel()
	p := askingPayer(0)
	f := newFixture(t, &p.Agent, nil)
	_, err := f.Client().StartSession(f.ctx, "", &starter.SessionOptions{ID: "s", PermissionMode: agents.PermissionAuto})
	require.ErrorIs(t, err, agents.ErrInvalidArgument)
	for range 2 {
		_, err = f.Client().StartSession(f.ctx, "", &starter.SessionOptions{ID: "s", IdempotencyKey: "key"})
		require.NoError(t, err)
	}
	_, err = f.Client().StartSession(f.ctx, "", &starter.SessionOptions{ID: "s"})
	assert.ErrorIs(t, err, agents.ErrSessionExists)
	_, err = f.Client().Session("absent").Info(f.ctx)
	assert.ErrorIs(t, err, agents.ErrSessionNotFound)
}

// Rules: U4.
func TestAnOperatorTerminatesATurnOrASession(t *testing.T) {
	t.Parallel()
	for _, endsSession := range []bool{false, true} {
		p := askingPayer(0)
		f := newFixture(t, &p.Agent, nil)
		turn, workflowID := f.start("Pay."), signals.TurnWorkflowID(f.session.ID(), 1, 1)
		if f.Skip(0); endsSession {
			workflowID = signals.SessionWorkflowID(f.session.ID())
		}
		require.NoError(t, f.Temporal().TerminateWorkflow(f.ctx, workflowID, "", "a test"))
		f.Skip(0)
		assert.Equal(t, agents.CauseOperator, current[*agents.Interrupted](f, turn).Cause)
		assert.Equal(t, agents.OutcomeNotRun, f.toolResult().Outcome)
		assert.Equal(t, endsSession, f.info().Status == agents.SessionTerminated)
	}
}

// Rules: D9, D10.
func TestForkAndErase(t *testing.T) {
	t.Parallel()
	f := newFixture(t, saying(agentstest.Say("First."), agentstest.Say("Second.")), nil)
	awaited[*agents.Completed](f, f.start("Hello."))
	fork, err := f.session.Fork(f.ctx, "", nil)
	require.NoError(t, err)
	require.NoError(t, f.session.Erase(f.ctx))
	_, err = f.session.Info(f.ctx)
	assert.ErrorIs(t, err, agents.ErrSessionNotFound)
	assert.Len(t, f.histories(), 1)

	f.session = fork
	assert.Equal(t, "Second.", awaited[*agents.Completed](f, f.start("Again.")).Text)
}

// Rules: D5, T10.
func TestALongSessionRollsOver(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	agent := saying(agentstest.Say("Hello."))
	agent.ContextTurns = 1
	f := newFixture(t, agent, nil)
	first := &starter.RunOptions{IdempotencyKey: "first"}
	want, err := f.session.Run(f.ctx, agents.Text("Hello."), first)
	require.NoError(t, err)
	turns := 1
	for ; len(f.histories()) == 1+turns; turns += 20 {
		require.Less(t, turns, 1000, "the session has not rolled over")
		for range 20 {
			awaited[*agents.Completed](f, f.start("Hello."))
		}
		f.Skip(0)
	}
	got, err := f.session.Run(f.ctx, agents.Text("Hello."), first)
	require.NoError(t, err)
	assert.Equal(t, want, got)
	assert.Len(t, only[*agents.TurnEnded](f.events(nil)), turns)
	require.NoError(t, f.Close())
}

func TestKitsShareNothing(t *testing.T) {
	t.Parallel()
	for i := range 8 {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			text, began := strings.Repeat(fmt.Sprint(i), 5), time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
			f := newFixture(t, saying(agentstest.Reply{Chunks: strings.Split(text, ""), Delay: time.Millisecond}), &agentstest.Options{Now: began})
			var events []agents.Event
			record, err := f.Client().Run(f.ctx, "", agents.Text("Hello."), &starter.FirstRunOptions{
				Session:    starter.SessionOptions{ID: "the same in each"},
				RunOptions: starter.RunOptions{OnEvent: func(e agents.Event) error { events = append(events, e); return nil }},
			})
			assert.Equal(t, text, as[*agents.Completed](f, record, err).Text)
			assert.False(t, slices.ContainsFunc(only[*agents.TextDelta](events), func(d *agents.TextDelta) bool { return !strings.Contains(text, d.Text) }))
			f.Skip(time.Duration(i) * day)
			assert.Equal(t, began.AddDate(0, 0, i), f.Now())
		})
	}
}

// Rules: A5.
func TestManySessionsAndRacingAnswersInOneKit(t *testing.T) {
	t.Parallel()
	const sessions = 20
	p := askingPayer(0)
	f := newFixture(t, &p.Agent, nil)
	var callers errgroup.Group
	for range sessions {
		callers.Go(func() error {
			record, err := f.Client().Run(f.ctx, "", agents.Text("Pay."), nil)
			if blocked, ok := record.(*agents.Blocked); ok {
				for range 3 {
					callers.Go(func() error {
						_, err := f.Client().Session(blocked.SessionID).Answer(f.ctx, blocked.Callbacks[0].ID, agents.Allow(), nil)
						return err
					})
				}
			}
			return err
		})
	}
	require.NoError(t, callers.Wait())
	f.Skip(0)
	assert.EqualValues(t, sessions, p.entered.Load())
}

func TestCloseLeavesNoGoroutineAndNoCallerWaiting(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	asking := askingPayer(day)
	for _, agent := range []*agents.Agent{
		&asking.Agent,
		&newPayer(func(ctx context.Context) error { return agentstest.Sleep(ctx, day) }, nil).Agent,
		saying(agentstest.Reply{Text: "Never done", Wait: make(chan struct{})}),
	} {
		for _, atRest := range []bool{false, true} {
			f := newFixture(t, agent, nil)
			if f.start("Pay."); atRest {
				f.Skip(0)
			}
			var reader errgroup.Group
			reader.Go(func() (err error) {
				for _, err = range f.session.Events(f.ctx, nil) {
					continue
				}
				return err
			})
			require.NoError(t, f.Close())
			assert.ErrorContains(t, reader.Wait(), "closed")
			assert.NoError(t, f.Close())
			assert.PanicsWithError(t, "agentstest: cannot skip: the test kit has been closed", func() { f.Skip(day) })
		}
	}
	assert.Zero(t, asking.entered.Load())
}

func TestMistakesAreNamed(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	assert.PanicsWithError(t, `agentstest: invalid argument: agent "agent": it needs a model`, func() { agentstest.Start(&agents.Agent{}, nil) })
	assert.Panics(t, func() { agentstest.Start(nil, nil) })
	kit := agentstest.Start(saying(agentstest.Say("Hello.")), nil)
	defer kit.Close()
	assert.PanicsWithValue(t, "agentstest: cannot skip -1s, since time does not run backwards", func() { kit.Skip(-time.Second) })
}
