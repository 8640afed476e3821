package agentstest_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/starter"
)

// Rules: L1, A1, A7.
func TestAnApprovalWaitsThirtyDaysAtNoCost(t *testing.T) {
	t.Parallel()
	p, began := askingPayer(0), time.Date(2030, 1, 1, 9, 0, 0, 0, time.UTC)
	f := newFixture(t, &p.Agent, &agentstest.Options{Now: began})
	turn := f.start("Pay.")
	approval := awaited[*agents.Blocked](f, turn).Callbacks[0]
	assert.Equal(t, began, approval.OpenedAt)
	f.Skip(0)
	waiting := f.histories()
	require.Len(t, waiting, 2)

	for range 30 {
		f.Skip(day)
		current[*agents.Blocked](f, turn)
	}
	assert.Equal(t, began.Add(30*day), f.Now())
	assert.Equal(t, waiting, f.histories())
	assert.Zero(t, p.entered.Load())

	assert.Equal(t, starter.Answered, f.answer(approval, agents.Allow()).Status)
	awaited[*agents.Completed](f, turn)
	assert.EqualValues(t, 1, p.entered.Load())
	for run, length := range waiting {
		assert.Greater(t, f.histories()[run], length, run)
	}
}

// Rules: L1, A13, A4, D3.
func TestADeadlineExpiresAndALateAnswerChangesNothing(t *testing.T) {
	t.Parallel()
	// The shorter is as short as a pause between retries, and must not pass as one.
	for _, timeout := range []time.Duration{time.Second, 3 * day} {
		p := askingPayer(timeout)
		f := newFixture(t, &p.Agent, nil)
		turn := f.start("Pay.")
		f.Skip(timeout - time.Nanosecond)
		approval := current[*agents.Blocked](f, turn).Callbacks[0]

		f.Skip(time.Nanosecond)
		assert.Equal(t, approval.Deadline, f.Now())
		current[*agents.Completed](f, turn)
		assert.Equal(t, &starter.AnswerResult{Status: starter.AlreadySettled, Resolution: agents.ResolutionExpired}, f.answer(approval, agents.Allow()))
		f.Skip(day)
		assert.Equal(t, agents.OutcomeNotRun, f.toolResult().Outcome)
		assert.Zero(t, p.entered.Load())
	}
}

// Rules: A13.
func TestOneSkipPassesDeadlinesThatAreSetOnTheWay(t *testing.T) {
	t.Parallel()
	p := askingPayer(day)
	p.Model = agentstest.NewModel(agentstest.Sequence(agentstest.CallTool("client.pay", `{}`)))
	f := newFixture(t, &p.Agent, nil)
	began := f.Now()
	f.start("Pay.")
	f.Skip(3*day + time.Hour)

	var opened []time.Duration
	for _, e := range only[*agents.CallbackOpened](f.events(nil)) {
		opened = append(opened, e.Callback.OpenedAt.Sub(began))
	}
	assert.Equal(t, []time.Duration{0, day, 2 * day, 3 * day}, opened)
}

// Rules: D5, S1, S7.
func TestASessionTakesAMessageAfterNinetyIdleDays(t *testing.T) {
	t.Parallel()
	f := newFixture(t, saying(agentstest.Say("First."), agentstest.Say("Second.")), nil)
	awaited[*agents.Completed](f, f.start("Hello."))
	f.Skip(0)
	idle := f.histories()

	f.Skip(90 * day)
	assert.Equal(t, idle, f.histories())
	assert.Equal(t, agents.SessionWaiting, f.info().Status)
	assert.Equal(t, "Second.", awaited[*agents.Completed](f, f.start("Still there?")).Text)
	assert.Equal(t, 90*day, f.info().UpdatedAt.Sub(f.info().CreatedAt))
}

// Rules: S14, S6.
func TestTheIdleLimitCountsFromTheLastTurn(t *testing.T) {
	t.Parallel()
	agent := saying(agentstest.Say("Hello."))
	agent.IdleLimit = 7 * day
	f := newFixture(t, agent, nil)
	f.Skip(6 * day)
	f.start("Hello.")
	f.Skip(7*day - time.Second)
	assert.Equal(t, agents.SessionWaiting, f.info().Status)

	f.Skip(time.Second)
	assert.Equal(t, &agents.Termination{Kind: agents.TerminationCancelled, Cause: agents.CauseIdleLimit}, f.info().Termination)
	_, err := f.session.StartTurn(f.ctx, agents.Text("Hello?"), nil)
	assert.ErrorIs(t, err, agents.ErrSessionTerminated)
}

// Rules: S14, A13.
func TestAWaitForAnApprovalIsIdle(t *testing.T) {
	t.Parallel()
	p := askingPayer(0)
	p.IdleLimit = day
	f := newFixture(t, &p.Agent, nil)
	turn := f.start("Pay.")
	f.Skip(day)
	assert.Equal(t, agents.CauseIdleLimit, current[*agents.Interrupted](f, turn).Cause)
	assert.Zero(t, p.entered.Load())
}

// Rules: S14, D3.
func TestARunningToolMeetsOnlyTheLifetimeLimit(t *testing.T) {
	t.Parallel()
	p := newPayer(func(ctx context.Context) error { return agentstest.Sleep(ctx, time.Hour) }, nil)
	p.IdleLimit, p.LifetimeLimit = time.Minute, 5*time.Minute
	f := newFixture(t, &p.Agent, nil)
	turn := f.start("Pay.")
	f.Skip(5*time.Minute - time.Second)
	current[*agents.Running](f, turn)

	f.Skip(time.Second)
	assert.Equal(t, agents.CauseLifetimeLimit, current[*agents.Interrupted](f, turn).Cause)
	assert.Equal(t, agents.OutcomeUnknown, f.toolResult().Outcome)
}

// Rules: D2, D3.
func TestAToolThatIsSilentForFiveMinutesIsEnteredOnce(t *testing.T) {
	t.Parallel()
	p := newPayer(func(ctx context.Context) error { return agentstest.Sleep(ctx, 5*time.Minute) }, &agents.ToolOptions{Idempotent: true})
	f := newFixture(t, &p.Agent, nil)
	turn := f.start("Pay.")
	f.Skip(5*time.Minute - time.Second)
	current[*agents.Running](f, turn)

	f.Skip(time.Second)
	current[*agents.Completed](f, turn)
	assert.Equal(t, agents.OutcomeRan, f.toolResult().Outcome)
	assert.EqualValues(t, 1, p.entered.Load())
}

// Rules: O10.
func TestAToolThatSleepsPastItsTimeoutIsStopped(t *testing.T) {
	t.Parallel()
	p := newPayer(func(ctx context.Context) error {
		return errors.Join(agentstest.Sleep(ctx, 6*time.Minute), agentstest.Sleep(ctx, 6*time.Minute))
	}, nil)
	f := newFixture(t, &p.Agent, nil)
	turn := f.start("Pay.")
	f.Skip(7 * time.Minute)
	current[*agents.Running](f, turn)

	f.Skip(3 * time.Minute)
	current[*agents.Completed](f, turn)
	assert.Equal(t, agents.OutcomeUnknown, f.toolResult().Outcome)
}

func TestSkipMovesOnWithoutAToolThatJustBlocks(t *testing.T) {
	t.Parallel()
	var log bytes.Buffer
	entered, release := make(chan struct{}), make(chan struct{})
	p := newPayer(func(context.Context) error { close(entered); <-release; return nil }, nil)
	f := newFixture(t, &p.Agent, &agentstest.Options{
		Patience: 20 * time.Millisecond, Logger: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelWarn})),
	})
	turn, began := f.start("Pay."), f.Now()
	<-entered
	f.Skip(time.Minute)
	assert.Equal(t, began.Add(time.Minute), f.Now())
	assert.Contains(t, log.String(), "use agentstest.Sleep")

	close(release)
	awaited[*agents.Completed](f, turn)
}

func TestSkipPassesAHeldReplyAndWaitsForOneThatIsReleased(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	f := newFixture(t, saying(agentstest.Reply{Text: "At last.", Wait: release}), &agentstest.Options{Patience: time.Hour})
	turn := f.start("Hello.")
	f.Skip(time.Minute)
	current[*agents.Running](f, turn)

	close(release)
	f.Skip(0)
	current[*agents.Completed](f, turn)
}

// Rules: X3, X4.
func TestModelRetriesNeedNoSkip(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	f := newFixture(t, &agents.Agent{Model: agentstest.NewModel(func(context.Context, *agents.ModelRequest) agentstest.Reply {
		switch calls.Add(1) {
		case 1:
			return agentstest.Reply{Status: http.StatusTooManyRequests, RetryAfter: 90 * time.Second}
		case 3:
			return agentstest.Say("Hello.")
		}
		return agentstest.Reply{Status: http.StatusServiceUnavailable}
	})}, nil)
	began := f.Now()
	assert.Equal(t, "Hello.", awaited[*agents.Completed](f, f.start("Hello.")).Text)
	assert.WithinRange(t, f.Now(), began.Add(90*time.Second+45*time.Second), began.Add(91*time.Second+time.Minute))
	assert.Len(t, only[*agents.WaitStarted](f.events(nil)), 1)

	began = f.Now()
	failure := awaited[*agents.Failed](f, f.start("Again.")).Error
	assert.Equal(t, agents.CodeCompletionUnavailable, failure.Code)
	assert.True(t, failure.Retryable)
	assert.Equal(t, day, f.Now().Sub(began))
	assert.GreaterOrEqual(t, calls.Load(), int32(day/time.Minute), "the attempts are at most a minute apart")
}

// Rules: X3.
func TestARetryWaitsAsLongAsTheProviderAsks(t *testing.T) {
	t.Parallel()
	var asked atomic.Bool
	f := newFixture(t, &agents.Agent{Model: agentstest.NewModel(func(context.Context, *agents.ModelRequest) agentstest.Reply {
		if asked.Swap(true) {
			return agentstest.Say("Hello.")
		}
		return agentstest.Reply{Status: http.StatusTooManyRequests, RetryAfter: 10 * time.Minute}
	})}, nil)
	began := f.Now()
	awaited[*agents.Completed](f, f.start("Hello."))
	assert.WithinRange(t, f.Now(), began.Add(10*time.Minute), began.Add(10*time.Minute+time.Second))
}

// Rules: D2.
func TestOnlyARepeatableToolIsRetriedAndWithNoSkip(t *testing.T) {
	t.Parallel()
	for idempotent, attempts := range map[bool]int32{false: 1, true: 3} {
		p := newPayer(func(context.Context) error { return errors.New("the bank is down") }, &agents.ToolOptions{Idempotent: idempotent})
		f := newFixture(t, &p.Agent, &agentstest.Options{Logger: quiet()})
		awaited[*agents.Completed](f, f.start("Pay."))
		assert.Equal(t, attempts, p.entered.Load())
		assert.Equal(t, "The tool failed.", agents.JoinText(f.toolResult().Content))
	}
}

func TestSleepOutsideAKitIsReal(t *testing.T) {
	t.Parallel()
	began := time.Now()
	require.NoError(t, agentstest.Sleep(t.Context(), 5*time.Millisecond))
	assert.GreaterOrEqual(t, time.Since(began), 5*time.Millisecond)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorIs(t, agentstest.Sleep(ctx, time.Hour), context.Canceled)
}
