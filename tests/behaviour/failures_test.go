package behaviour_test

import (
	"context"
	"errors"
	"reflect"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// Rules: R3, X1, X2, X3, X4, D4.
func TestAProviderFailureIsARecord(t *testing.T) {
	for name, c := range map[string]struct {
		reply agentstest.Reply
		want  agents.Failure
		// attempts is zero for as many as the time for an outage allows.
		attempts int
	}{
		"rejected":     {agentstest.Reply{Status: 404, ErrorCode: "model_not_found"}, agents.Failure{Code: "completion_rejected", Details: agents.FailureDetails{Status: 404, Reason: "model_not_found"}}, 1},
		"rate limited": {agentstest.Reply{Status: 429, ErrorCode: "rate_limit"}, agents.Failure{Code: "completion_rate_limited", Retryable: true, Details: agents.FailureDetails{Status: 429, Reason: "rate_limit"}}, 0},
		"cut":          {agentstest.Reply{Text: "half a", Cut: true}, agents.Failure{Code: "completion_failed", Retryable: true}, 5},
	} {
		t.Run(name, func(t *testing.T) {
			var mended atomic.Bool
			f := setUp(t, scripted(func(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
				if mended.Load() {
					return rig.Puppet(ctx, req)
				}
				return c.reply
			}), func(f *fixture) { f.agent.OutageLimit = 2 * time.Second })
			session := f.start()
			run := func(k string) agents.Record {
				record, err := session.Run(f.ctx, agents.Text("hello"), &starter.RunOptions{IdempotencyKey: k})
				require.NoError(t, err)
				return record
			}
			failed := rig.As[*agents.Failed](t, run("first"))
			require.NotEmpty(t, failed.Error.Message)
			c.want.Message = failed.Error.Message
			require.Equal(t, c.want, failed.Error)
			require.Equal(t, c.reply.Text, failed.Text)
			if c.attempts > 0 {
				require.Len(t, f.server.Requests(), c.attempts)
			} else {
				pause := rig.Only[*agents.WaitStarted](f.stored(session))[0].Wait
				require.Equal(t, pause.Since.Add(2*time.Second), pause.Until)
				require.False(t, rig.Only[*agents.WaitEnded](f.stored(session))[0].At.Before(pause.Until), "it gave up early")
			}
			require.Equal(t, c.reply.Cut, last(rig.Only[*agents.MessageEntry](f.entries(session))).Incomplete)

			mended.Store(true)
			require.Equal(t, failed, run("first"))
			rig.As[*agents.Completed](t, run("second"))
		})
	}
}

// Rules: X3.
func TestARetryHonoursRetryAfter(t *testing.T) {
	times := make(chan time.Time, 2)
	f := setUp(t, scripted(func(context.Context, *agents.ModelRequest) agentstest.Reply {
		if times <- time.Now(); len(times) == 1 {
			return agentstest.Reply{Status: 503, RetryAfter: 3 * time.Second}
		}
		return agentstest.Say("back")
	}))
	require.Equal(t, "back", f.complete(f.start(), "hello").Text)
	first := <-times
	require.GreaterOrEqual(t, (<-times).Sub(first), 3*time.Second)
}

// signing is a model that wants its state back, and says whether it had it.
type signing struct{}

func (signing) Complete(_ context.Context, req *agents.ModelRequest, _ func(string)) (*agents.ModelReply, error) {
	state := &agents.ProviderState{Provider: "p", Model: "m", Data: []byte{0, 255, '"'}}
	had := len(req.Messages) > 1 && reflect.DeepEqual(req.Messages[1].State, state) && req.Messages[1].Reasoning == "hm"
	return &agents.ModelReply{Text: strconv.FormatBool(had), Reasoning: "hm", State: state}, nil
}

// Rules: D4.
func TestAProvidersStateReturnsByteForByteAfterARestart(t *testing.T) {
	f := setUp(t, func(f *fixture) { f.agent.Model = signing{} })
	session := f.start()
	require.Equal(t, "false", f.complete(session, "one").Text)
	f.worker.Close()
	f.startWorker()
	require.Equal(t, "true", f.complete(session, "two").Text)
}

type modelFunc func(context.Context) (*agents.ModelReply, error)

func (m modelFunc) Complete(ctx context.Context, _ *agents.ModelRequest, _ func(string)) (*agents.ModelReply, error) {
	return m(ctx)
}

// Rules: X4, G15.
func TestAModelThatMisbehavesFailsOnlyItsTurn(t *testing.T) {
	for name, c := range map[string]struct {
		model modelFunc
		code  agents.Code
	}{
		"an error": {func(context.Context) (*agents.ModelReply, error) { return nil, errors.New("an error") }, "completion_failed_permanently"},
		"panic":    {func(context.Context) (*agents.ModelReply, error) { panic("oops") }, "completion_failed_permanently"},
		"neither":  {func(context.Context) (*agents.ModelReply, error) { return nil, nil }, "completion_failed_permanently"},
		"the limit is 256": {func(context.Context) (*agents.ModelReply, error) {
			return &agents.ModelReply{ToolCalls: make([]agents.ModelToolCall, 257)}, nil
		}, "completion_failed_permanently"},
		"time limit": {func(context.Context) (*agents.ModelReply, error) {
			time.Sleep(time.Minute)
			return nil, nil
		}, "completion_timed_out"},
	} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t, func(f *fixture) { f.agent.Model, f.agent.ModelTimeout = c.model, 2*time.Second })
			session := f.start()
			failure := rig.As[*agents.Failed](t, f.run(session, "hello")).Error
			require.True(t, failure.Code == c.code && !failure.Retryable, "%+v", failure)
			require.Contains(t, failure.Message, name)
			require.Equal(t, agents.SessionWaiting, f.info(session).Status)
		})
	}
}

// Rules: D1, X8, H8, S15.
func TestRequestsWaitForAWorkerAndReadsDoNot(t *testing.T) {
	f := setUp(t, asking)
	idle, approved, interrupted := f.start(), f.start(), f.start()
	done := f.complete(idle, "one")
	approvedTurn, blocked := f.block(approved, "call pay")
	interruptedTurn, _ := f.block(interrupted, "call pay")
	f.worker.Close()

	offline := f.impatientClient()
	errs := together(f, 3, func(i int) (err, _ error) {
		switch i {
		case 0:
			_, err = offline.Session(idle.ID()).StartTurn(f.ctx, agents.Text("two"), nil)
		case 1:
			_, err = offline.Session(approved.ID()).Answer(f.ctx, blocked.Callbacks[0].ID, agents.Allow(), nil)
		default:
			err = offline.Session(interrupted.ID()).Turn(interruptedTurn.ID()).Interrupt(f.ctx, nil)
		}
		return err, nil
	})
	for _, err := range errs {
		require.ErrorIs(t, err, agents.ErrPending)
		require.ErrorContains(t, err, f.agent.Name)
	}
	for _, want := range []agents.Record{done, blocked} {
		turn := offline.Session(want.Info().SessionID).Turn(want.Info().TurnID)
		got, err := turn.Get(f.ctx)
		require.NoError(t, err)
		require.Equal(t, want, got)
		require.Len(t, rig.Collect(t, turn.Entries(f.ctx, nil)), 2)
	}

	f.startWorker()
	second, err := idle.StartTurn(f.ctx, agents.Text("two"), key(errorAs[*agents.PendingError](f, errs[0]).Key))
	require.NoError(t, err)
	require.Equal(t, "echo: two", f.result(second).Info().Text)
	require.Equal(t, []string{"one", "two"}, f.told(idle))

	rig.As[*agents.Completed](t, f.end(approvedTurn))
	result, err := approved.Answer(f.ctx, blocked.Callbacks[0].ID, agents.Allow(), &starter.AnswerOptions{IdempotencyKey: errorAs[*agents.PendingError](f, errs[1]).Key})
	require.NoError(t, err)
	require.Equal(t, starter.Answered, result.Status)
	rig.As[*agents.Interrupted](t, f.end(interruptedTurn))
	require.EqualValues(t, 1, f.paid.Load())
}
