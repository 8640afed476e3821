package agentstest_test

import (
	"context"
	"io"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
)

// Rules: X3.
func TestAnOutageIsWaitedOutUntilTheAgentsLimit(t *testing.T) {
	var attempts atomic.Int32
	agent := &agents.Agent{OutageLimit: 30 * time.Minute, Model: agentstest.NewModel(func(context.Context, *agents.ModelRequest) agentstest.Reply {
		attempts.Add(1)
		return agentstest.Reply{Status: http.StatusTooManyRequests}
	})}
	f := newFixture(t, agent, nil)
	began := f.Now()
	require.Equal(t, agents.CodeCompletionRateLimited, awaited[*agents.Failed](f, f.start("Hello.")).Error.Code)
	require.WithinDuration(t, began.Add(30*time.Minute), f.Now(), time.Minute)
	require.InDelta(t, 42, attempts.Load(), 8)
}

func lostPayer(opts *agents.ToolOptions) *payer {
	return newPayer(func(context.Context) error { return io.ErrUnexpectedEOF }, opts)
}

// Rules: O9.
func TestAReconcilersNoIsBelievedOnlyOnceTheCallCannotBeOnItsWay(t *testing.T) {
	p := lostPayer(&agents.ToolOptions{Reconcile: agents.ReconcileWith(func(context.Context, struct{}) (string, bool, error) { return "", false, nil })})
	f := newFixture(t, &p.Agent, &agentstest.Options{Logger: quiet()})
	doubt := awaited[*agents.Completed](f, f.start("Pay.")).Doubts[0]
	answer := func() *agents.Answer {
		state, err := f.session.Callback(f.ctx, doubt.ID)
		require.NoError(t, err)
		return state.Answer
	}
	f.Skip(20 * time.Second)
	require.Nil(t, answer())
	f.Skip(20 * time.Second)
	require.True(t, answer().By == agents.ByReconciler && !*answer().Happened, "%+v", answer())
}

// Rules: O9.
func TestAnOpenDoubtKeepsASessionFromItsIdleLimit(t *testing.T) {
	p := lostPayer(nil)
	p.IdleLimit = day
	f := newFixture(t, &p.Agent, &agentstest.Options{Logger: quiet()})
	doubt := awaited[*agents.Completed](f, f.start("Pay.")).Doubts[0]
	f.Skip(30 * day)
	require.Nil(t, f.info().Termination)
	f.answer(doubt, agents.Happened("paid"))
	f.Skip(2 * day)
	require.Equal(t, agents.CauseIdleLimit, f.info().Termination.Cause)
}
