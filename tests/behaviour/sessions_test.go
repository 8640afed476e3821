package behaviour_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// Rules: S1, S2, S3, T2, R1, R2, R8.
func TestASessionRemembersItsTurnsInAnyProcess(t *testing.T) {
	f := setUp(t)
	session := f.start()
	first := f.complete(session, "one")
	require.Equal(t, agents.RecordInfo{
		SessionID: session.ID(), TurnID: "turn-1", Cursor: first.Cursor, Text: "echo: one", Usage: agents.Usage{Input: 10, Output: 2}, ToolCalls: []agents.ToolCall{},
		Models: []agents.ModelUsage{{Provider: "openai_compatible", Model: "scripted", Usage: agents.Usage{Input: 10, Output: 2}}}, Cost: agents.Cost{Currency: "USD"},
	}, first.RecordInfo)
	require.JSONEq(t, strconv.Quote(first.Text), string(first.Output))

	f.worker.Close()
	f.startWorker()
	rebuilt := f.newClient().Session(session.ID())
	f.complete(rebuilt, "two")
	require.Equal(t, []string{"user: one", "assistant: echo: one", "user: two"}, f.lastRequest())

	for _, s := range []*starter.Session{session, rebuilt} {
		got, err := s.Turn(first.TurnID).Get(f.ctx)
		require.NoError(t, err)
		require.Equal(t, first, got)
		require.Equal(t, first, f.result(s.Turn(first.TurnID)))
		require.Equal(t, first, f.end(s.Turn(first.TurnID)))
	}
}

// Rules: S4, S5, S6, S7, T10, E15, A13, R9, X5.
func TestCancelEndsASessionForGood(t *testing.T) {
	f := setUp(t, asking)
	session := f.startWith(&starter.SessionOptions{Title: "Refund"})
	require.Equal(t, agents.SessionWaiting, f.info(session).Status)
	turn, err := session.StartTurn(f.ctx, agents.Text("call pay"), key("k"))
	require.NoError(t, err)
	rig.As[*agents.Blocked](t, f.result(turn))
	require.Equal(t, agents.SessionRunning, f.info(session).Status)

	require.NoError(t, session.Cancel(f.ctx, nil))
	events := rig.Collect(t, session.Events(f.ctx, nil))
	require.Equal(t, []string{"TurnEnded", "SessionUpdated"}, names(events[len(events)-2:]))
	require.Equal(t, agents.ResolutionClosed, rig.Only[*agents.CallbackResolved](events)[0].Resolution)
	end := &agents.Termination{Kind: agents.TerminationCancelled, Cause: agents.CauseCancelled}
	require.Equal(t, &agents.SessionUpdated{
		EventInfo: agents.EventInfo{ID: last(events).Position()}, Status: agents.SessionTerminated, Title: "Refund", Termination: end,
	}, last(events))

	for _, s := range []*starter.Session{session, f.newClient().Session(session.ID())} {
		require.NoError(t, s.Cancel(f.ctx, nil))
		record, err := s.Turn(turn.ID()).Get(f.ctx)
		require.NoError(t, err)
		require.Equal(t, agents.CauseCancelled, rig.As[*agents.Interrupted](t, record).Cause)
		require.Equal(t, end, f.info(s).Termination)
		require.Equal(t, agents.SessionTerminated, f.info(s).Status)

		_, err = s.SendMessage(f.ctx, agents.Text("more"), nil)
		require.ErrorIs(t, err, agents.ErrSessionTerminated)
		again, err := s.StartTurn(f.ctx, agents.Text("call pay"), key("k"))
		require.NoError(t, err)
		require.Equal(t, turn.ID(), again.ID())
		require.Equal(t, events, f.stored(s))
		require.Empty(t, rig.Collect(t, s.Events(f.ctx, &starter.EventsOptions{After: last(events)})))
	}
	_, err = f.client.StartSession(f.ctx, f.agent.Name, &starter.SessionOptions{ID: session.ID()})
	require.ErrorIs(t, err, agents.ErrSessionExists)
	require.Zero(t, f.paid.Load())
}

// Rules: S7, S8.
func TestListsShowSessionsAndWhatTheyWaitFor(t *testing.T) {
	f := setUp(t, asking)
	began := time.Now().Add(-time.Minute)
	waiting, blocked, ended := f.startWith(&starter.SessionOptions{Title: `it's "idle"`}), f.start(), f.start()
	_, record := f.block(blocked, "call pay")
	require.NoError(t, ended.Cancel(f.ctx, nil))

	only := &starter.ListOptions{Agent: f.agent.Name}
	listed := map[string]*agents.SessionInfo{}
	f.eventually("the list catches up", func() bool {
		for _, info := range rig.Collect(t, f.client.ListSessions(f.ctx, only)) {
			listed[info.ID] = info
		}
		callbacks, _, err := f.client.ListCallbacksPage(f.ctx, "", 100, only)
		require.NoError(t, err)
		return len(listed) == 3 && listed[ended.ID()].Termination != nil && len(callbacks) == 1 && callbacks[0].ID == record.Callbacks[0].ID
	})
	for session, status := range map[*starter.Session]agents.SessionStatus{waiting: "waiting", blocked: "running", ended: "terminated"} {
		want, got := f.info(session), listed[session.ID()]
		require.Equal(t, status, got.Status)
		require.Equal(t, session.ID(), got.RootID)
		require.True(t, got.CreatedAt.After(began) && !got.UpdatedAt.Before(got.CreatedAt))
		require.Equal(t, time.UTC, got.UpdatedAt.Location())
		if want.UpdatedAt = got.UpdatedAt; session == blocked {
			want.Standing = agents.StandingBlocked
		}
		require.Equal(t, want, got)
	}
	require.Equal(t, `it's "idle"`, listed[waiting.ID()].Title)
	require.ErrorIs(t, firstError(f.client.ListSessions(f.ctx, &starter.ListOptions{Agent: "a' OR 'b"})), agents.ErrInvalidArgument)
}

// Rules: S9, X5.
func TestWrongIDsAreReportedOnFirstUse(t *testing.T) {
	f := setUp(t)
	for _, id := range []string{"nobody", "", strings.Repeat("x", 201)} {
		session := f.client.Session(id)
		_, sendErr := session.SendMessage(f.ctx, agents.Text("hello"), nil)
		_, getErr := session.Turn("turn-1").Get(f.ctx)
		_, answerErr := session.Answer(f.ctx, "approval-1-1-1", agents.Allow(), nil)
		for _, err := range []error{sendErr, getErr, answerErr, session.Cancel(f.ctx, nil), firstError(session.Events(f.ctx, nil))} {
			require.ErrorIs(t, err, agents.ErrSessionNotFound)
		}
	}

	session := f.start()
	_, err := session.LatestTurn(f.ctx)
	require.ErrorIs(t, err, agents.ErrTurnNotFound)
	f.complete(session, "one")
	for _, id := range []string{"turn-2", "turn-0", "turn-01", "1", ""} {
		turn := session.Turn(id)
		_, getErr := turn.Get(f.ctx)
		_, resultErr := turn.Result(f.ctx, nil)
		for _, err := range []error{getErr, resultErr, turn.Interrupt(f.ctx, nil), turn.Steer(f.ctx, agents.Text("x"), nil), firstError(turn.Events(f.ctx, nil))} {
			require.ErrorIs(t, err, agents.ErrTurnNotFound)
		}
	}

	_, err = f.client.StartSession(f.ctx, "unhosted", nil)
	require.ErrorIs(t, err, agents.ErrNoWorker)
	require.ErrorContains(t, err, `"unhosted"`)
}

func TestASessionIDIsOnlyText(t *testing.T) {
	f := setUp(t)
	for _, id := range []string{"../../etc/" + rand.Text(), `a b.*>'" %/1 ` + rand.Text(), rand.Text() + strings.Repeat("x", 174)} {
		session := f.startWith(&starter.SessionOptions{ID: id})
		require.Equal(t, id, f.complete(session, "hi").SessionID)
	}
	for _, id := range []string{"line\nbreak", "café", "padded "} {
		_, err := f.client.StartSession(f.ctx, f.agent.Name, &starter.SessionOptions{ID: id})
		require.ErrorIs(t, err, agents.ErrInvalidArgument)
	}
}

// Rules: S10, S11.
func TestRunStartsASessionOncePerKey(t *testing.T) {
	f := setUp(t, asking)
	k := rand.Text()
	run := func(text string, change func(*starter.FirstRunOptions)) (agents.Record, error) {
		opts := &starter.FirstRunOptions{RunOptions: starter.RunOptions{IdempotencyKey: k}}
		change(opts)
		return f.client.Run(f.ctx, f.agent.Name, agents.Text(text), opts)
	}
	same := func(*starter.FirstRunOptions) {}
	records := together(f, 3, func(int) (agents.Record, error) { return run("call pay", same) })
	blocked := rig.As[*agents.Blocked](t, records[0])
	require.Equal(t, []agents.Record{blocked, blocked, blocked}, records)

	done, err := run("call pay", func(o *starter.FirstRunOptions) {
		o.Handlers = starter.Handlers{agents.CallbackApproval: always(agents.Allow())}
	})
	require.NoError(t, err)
	require.Equal(t, blocked.TurnID, rig.As[*agents.Completed](t, done).TurnID)
	require.NoError(t, f.client.Session(blocked.SessionID).Cancel(f.ctx, nil))
	again, err := run("call pay", same)
	require.NoError(t, err)
	require.Equal(t, done, again)
	require.EqualValues(t, 1, f.paid.Load())

	_, err = run("another message", same)
	require.ErrorIs(t, err, agents.ErrIdempotencyConflict)
	for _, other := range []starter.SessionOptions{{Model: "m"}, {Instructions: "i"}, {Inputs: map[string]json.RawMessage{"a": []byte("1")}}} {
		_, err = run("call pay", func(o *starter.FirstRunOptions) { o.Session = other })
		require.ErrorIs(t, err, agents.ErrIdempotencyConflict)
	}

	opts := &starter.SessionOptions{IdempotencyKey: rand.Text()}
	require.Equal(t, f.startWith(opts).ID(), f.startWith(opts).ID())
	_, err = f.client.StartSession(f.ctx, "another-agent", opts)
	require.ErrorIs(t, err, agents.ErrIdempotencyConflict)
}

// Rules: S12.
func TestASessionOverridesItsAgentForItselfAlone(t *testing.T) {
	f := setUp(t, func(f *fixture) { f.agent.Instructions, f.agent.ReasoningEffort = "Be brief.", "low" })
	long := strings.Repeat("In French. ", 100)
	special := f.startWith(&starter.SessionOptions{Instructions: long, Model: "large", ReasoningEffort: "high", PermissionMode: agents.PermissionAsk})
	f.block(special, "call pay")
	request := last(f.server.Requests())
	require.Equal(t, []string{"Be brief.\n\n" + long, "large", "high"}, []string{request.Instructions, request.Model, request.ReasoningEffort})

	f.complete(f.start(), "call pay")
	request = last(f.server.Requests())
	require.Equal(t, []string{"Be brief.", "low"}, []string{request.Instructions, request.ReasoningEffort})
	require.NotEqual(t, "large", request.Model)
}

// Rules: S12, X5.
func TestASessionCannotLoosenPermissions(t *testing.T) {
	f := setUp(t, asking)
	opts := &starter.SessionOptions{ID: rand.Text(), PermissionMode: agents.PermissionAuto}
	_, err := f.client.StartSession(f.ctx, f.agent.Name, opts)
	require.ErrorIs(t, err, agents.ErrInvalidArgument)
	require.ErrorContains(t, err, "looser")
	_, err = f.client.Session(opts.ID).Info(f.ctx)
	require.ErrorIs(t, err, agents.ErrSessionNotFound)

	opts.PermissionMode = agents.PermissionDeny
	require.Contains(t, f.complete(f.startWith(opts), "call pay").Text, "permissions deny")
}

// Rules: S13, O5.
func TestInputsReachTheToolsThatDeclareThem(t *testing.T) {
	calls := make(chan agents.Call, 2)
	note := func(ctx context.Context, _ none) (string, error) {
		calls <- agents.CallFrom(ctx)
		return "ok", nil
	}
	f := setUp(t, with(agents.NewTool("needs", "", note, &agents.ToolOptions{Inputs: []string{"tenant"}}), agents.NewTool("plain", "", note, nil)))
	_, err := f.client.StartSession(f.ctx, f.agent.Name, nil)
	require.ErrorIs(t, err, agents.ErrInvalidArgument)
	require.ErrorContains(t, err, `"tenant"`)

	tenant := map[string]json.RawMessage{"tenant": []byte(`"acme-secret"`)}
	session := f.startWith(&starter.SessionOptions{Inputs: map[string]json.RawMessage{"tenant": tenant["tenant"], "other": []byte("1")}})
	record := f.complete(session, "call needs")
	require.Equal(t, agents.Call{SessionID: session.ID(), TurnID: record.TurnID, ToolCallID: f.toolResults(session)[0].ToolCallID, Inputs: tenant}, <-calls)
	f.complete(session, "call plain")
	require.Empty(t, (<-calls).Inputs)
	sent, err := json.Marshal(f.server.Requests())
	require.NoError(t, err)
	require.NotContains(t, string(sent), "acme")
}

// Rules: S14, R9.
func TestAnIdleLimitEndsASessionThatOnlyWaits(t *testing.T) {
	f := setUp(t, func(f *fixture) {
		f.agent.IdleLimit = 3 * time.Second
		f.agent.Permissions = &agents.PermissionPolicy{Default: "allow", Rules: []agents.PermissionRule{{Tools: []string{"client.pay"}, Decision: "ask"}}}
	})
	working := f.start()
	f.beginSlow(working)
	unused := f.start()
	blocked := f.start()
	turn, _ := f.block(blocked, "call pay")
	require.Equal(t, agents.CauseIdleLimit, rig.As[*agents.Interrupted](t, f.end(turn)).Cause)
	for _, session := range []*starter.Session{unused, blocked} {
		end := rig.As[*agents.SessionUpdated](t, last(rig.Collect(t, session.Events(f.ctx, nil))))
		require.Equal(t, &agents.Termination{Kind: agents.TerminationCancelled, Cause: agents.CauseIdleLimit}, end.Termination)
	}
	require.Equal(t, agents.SessionRunning, f.info(working).Status)
}

// Rules: S14, R9.
func TestALifetimeLimitEndsASessionAtWork(t *testing.T) {
	f := setUp(t, func(f *fixture) { f.agent.LifetimeLimit = 5 * time.Second })
	session := f.start()
	require.Equal(t, agents.CauseLifetimeLimit, rig.As[*agents.Interrupted](t, f.run(session, "call slow")).Cause)
	require.Equal(t, agents.CauseLifetimeLimit, f.info(session).Termination.Cause)
}
