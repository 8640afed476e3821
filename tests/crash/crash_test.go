package crash_test

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// Rules: S15, O9, D2, D3, C4.
func TestACrashDuringAToolNeverRepeatsItsEffect(t *testing.T) {
	s := newStack(t, rig.Puppet, quickly)
	w := s.watch(s.begin("call pay; put", nil), sees[*agents.TurnStarted])
	s.awaitLedger(2)
	s.killBothAndRestart()
	s.release()

	record, results, _ := w.finish()
	require.Regexp(t, `^saw: The outcome is unknown.*uncertain.* \| done$`, rig.As[*agents.Completed](t, record).Text)
	want := map[string]struct {
		outcome agents.Outcome
		entries int
	}{"client.pay": {"unknown", 1}, "client.put": {"ran", 2}}
	entries := map[string]int{}
	for _, key := range s.ledger() {
		entries[key]++
	}
	require.Len(t, results, 2)
	for _, result := range results {
		require.Equal(t, want[result.Name].outcome, result.Outcome)
		require.Equal(t, want[result.Name].entries, entries[record.Info().SessionID+"/"+result.ToolCallID])
	}
	require.Len(t, s.model.Requests(), 2, "a recorded reply was produced again")
}

// The deltas of this test cross between processes, over NATS.
//
// Rules: S15, E16, E3, E5, C4, S3.
func TestACrashDuringAReplyEndsInOneWholeEntry(t *testing.T) {
	var attempts atomic.Int32
	shown := make(chan struct{})
	s := newStack(t, func(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
		if attempts.Add(1) == 1 {
			return rig.Puppet(ctx, req)
		}
		return agentstest.Reply{Chunks: []string{"another ", "text"}, Delay: 50 * time.Millisecond, Wait: shown}
	}, quickly)
	turn := s.begin("hang", nil)
	w := s.watch(turn, func(events []agents.Event) bool { return rig.Shown(events) == "half a" })
	s.killBothAndRestart()

	events := w.first
	for event, err := range turn.Events(s.ctx, &starter.EventsOptions{After: events[len(events)-1]}) {
		require.NoError(t, err)
		if events = append(slices.Clip(events), event); rig.Shown(events) == "another text" {
			break
		}
	}
	close(shown)
	record, _, unbroken := w.finish()
	require.Equal(t, "another text", rig.As[*agents.Completed](t, record).Text)
	require.Equal(t, "another text", rig.Shown(unbroken))
	require.Len(t, rig.Only[*agents.EntryCompleted](unbroken), 2)
}

// Rules: S15, A4, D1, C4.
func TestACrashDuringAnApprovalLosesNeitherItNorItsAnswer(t *testing.T) {
	s := newStack(t, rig.Puppet, quickly)
	s.release()
	turn := s.begin("call pay", &starter.SessionOptions{PermissionMode: agents.PermissionAsk})
	w := s.watch(turn, sees[*agents.CallbackOpened])
	callback := rig.Only[*agents.CallbackOpened](w.first)[0].Callback

	s.worker.Kill()
	s.server.Kill()
	s.startServer()
	_, err := s.connect(starter.Timeouts{Pending: 2 * time.Second}).Session(callback.SessionID).Answer(s.ctx, callback.ID, agents.Allow(), nil)
	require.ErrorIs(t, err, agents.ErrPending)
	s.killBothAndRestart()

	record, results, _ := w.finish()
	require.Equal(t, "saw: done", rig.As[*agents.Completed](t, record).Text)
	require.Equal(t, agents.OutcomeRan, results[0].Outcome)
	require.Len(t, s.ledger(), 1)
}

// Rules: X6, X7.
func TestAnOutageGivesErrorsThatSayHowToGoOn(t *testing.T) {
	s := newStack(t, rig.Puppet, quickly)
	id := s.begin("one", nil).Session().ID()
	session := s.connect(starter.Timeouts{Pending: 2 * time.Second, Reconnect: time.Second}).Session(id)

	var events []agents.Event
	var unknown *agents.UnconfirmedError
	var lost *agents.ObservationLostError
	for event, err := range session.Events(s.ctx, nil) {
		if err != nil {
			require.ErrorIs(t, err, agents.ErrObservationLost)
			require.ErrorAs(t, err, &lost)
			break
		}
		events = append(events, event)
		if _, ok := event.(*agents.TurnEnded); ok {
			s.server.Kill()
			_, err := session.StartTurn(s.ctx, agents.Text("two"), nil)
			require.ErrorIs(t, err, agents.ErrUnconfirmed)
			require.ErrorAs(t, err, &unknown)
		}
	}
	require.Equal(t, events[len(events)-1].Position(), lost.Cursor)

	s.startServer()
	session = s.connect(starter.Timeouts{Pending: time.Minute}).Session(id)
	for range 2 {
		record, err := session.Run(s.ctx, agents.Text("two"), &starter.RunOptions{IdempotencyKey: unknown.Key})
		require.NoError(t, err)
		require.Equal(t, "turn-2", record.Info().TurnID)
	}
	rest := rig.Collect(t, session.Events(s.ctx, &starter.EventsOptions{After: lost.Cursor, StoredOnly: true}))
	require.Equal(t, rig.Collect(t, session.Events(s.ctx, &starter.EventsOptions{StoredOnly: true})), append(rig.Durable(events), rest...))
}

// Rules: D13.
func TestARunningToolOutlastsAnOutageOfTheServer(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		before, outage time.Duration
		endsDuring     bool
	}{
		"and ends after it": {outage: 4 * time.Second},
		// Temporal's SDK drops a result after ten seconds.
		"and ends early in a long one":       {outage: 12 * time.Second, endsDuring: true},
		"and ends in one, after a heartbeat": {before: 1500 * time.Millisecond, outage: 12 * time.Second, endsDuring: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStack(t, rig.Puppet, time.Minute)
			w := s.watch(s.begin("call pay", nil), sees[*agents.TurnStarted])
			s.awaitLedger(1)
			time.Sleep(c.before)
			s.server.Kill()
			if c.endsDuring {
				s.release()
			}
			time.Sleep(c.outage)
			s.startServer()
			s.release()
			_, results, _ := w.finish()
			require.Equal(t, agents.OutcomeRan, results[0].Outcome)
			require.Len(t, s.ledger(), 1)
		})
	}
}

func TestAStoppingWorkerFinishesItsTools(t *testing.T) {
	s := newStack(t, rig.Puppet, quickly)
	w := s.watch(s.begin("call pay", nil), sees[*agents.TurnStarted])
	s.awaitLedger(1)
	// A bound of half a minute is the usual one for a stop, and too short for a tool.
	time.AfterFunc(32*time.Second, s.release)
	require.Zero(t, s.worker.Stop(syscall.SIGTERM))
	s.startWorker()
	_, results, _ := w.finish()
	require.Equal(t, agents.OutcomeRan, results[0].Outcome)
}

// Rules: D2, O9.
func TestAStoppingWorkerGivesUpOnAToolAtItsStopTimeout(t *testing.T) {
	t.Parallel()
	t.Run("Perdure's setting", func(t *testing.T) { givesUpAfterASecond(t, "CRASH_TEST_STOP=1s") })
	t.Run("Temporal's setting", func(t *testing.T) { givesUpAfterASecond(t, "CRASH_TEST_TEMPORAL_STOP=1s") })
}

func givesUpAfterASecond(t *testing.T, setting string) {
	s := newStack(t, rig.Puppet, quickly)
	require.Zero(t, s.worker.Stop(syscall.SIGTERM))
	s.startWorker(setting)
	w := s.watch(s.begin("call pay", nil), sees[*agents.TurnStarted])
	s.awaitLedger(1)
	began := time.Now()
	require.Zero(t, s.worker.Stop(syscall.SIGTERM))
	require.GreaterOrEqual(t, time.Since(began), time.Second)
	s.startWorker()
	_, results, _ := w.finish()
	require.Equal(t, agents.OutcomeUnknown, results[0].Outcome)
	require.Len(t, s.ledger(), 1)
}

// Rules: X6, X7.
func TestACallThatBeginsDuringAnOutageSaysHowToGoOn(t *testing.T) {
	s := newStack(t, rig.Puppet, quickly)
	id := s.begin("one", nil).Session().ID()
	c := s.connect(starter.Timeouts{Pending: time.Second, Reconnect: time.Second})
	session := c.Session(id)
	s.server.Kill()

	_, start := c.StartSession(s.ctx, "", &starter.SessionOptions{IdempotencyKey: "k"})
	_, send := session.SendMessage(s.ctx, agents.Text("two"), &starter.SendOptions{IdempotencyKey: "k"})
	_, answer := session.Answer(s.ctx, "approval-1-1-1", agents.Allow(), &starter.AnswerOptions{IdempotencyKey: "k"})
	for _, err := range []error{start, send, answer} {
		var unknown *agents.UnconfirmedError
		require.ErrorAs(t, err, &unknown)
		require.Equal(t, "k", unknown.Key)
	}
	require.ErrorIs(t, session.Turn("turn-1").Interrupt(s.ctx, nil), agents.ErrUnconfirmed)
	require.ErrorIs(t, session.Cancel(s.ctx, nil), agents.ErrUnconfirmed)
	require.ErrorIs(t, session.Erase(s.ctx), agents.ErrUnconfirmed)

	var reading sync.WaitGroup
	for name, read := range map[string]func() error{
		"Result":     func() error { return errOf(session.Turn("turn-1").Result(s.ctx, nil)) },
		"Info":       func() error { return errOf(session.Info(s.ctx)) },
		"LatestTurn": func() error { return errOf(session.LatestTurn(s.ctx)) },
		"Subagents":  func() error { return errOf(session.Subagents(s.ctx)) },
		"Callback":   func() error { return errOf(session.Callback(s.ctx, "approval-1-1-1")) },
		"Export":     func() error { return errOf(session.Export(s.ctx)) },
		"Fork":       func() error { return errOf(session.Fork(s.ctx, "", nil)) },
	} {
		reading.Go(func() { assert.ErrorIs(t, read(), agents.ErrObservationLost, name) })
	}
	reading.Wait()
}

func errOf[T any](_ T, err error) error { return err }
