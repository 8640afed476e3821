package agentstest_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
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
	f.Skip(10 * time.Minute)
	require.Nil(t, answer(), "the bank may work for as long as the tool would have waited")
	f.Skip(time.Minute)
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

// Rules: O9.
func TestATimeoutInAnErrorForTheModelOpensADoubt(t *testing.T) {
	for told, doubts := range map[*agents.ToolError]int{
		{Message: "httpx.ReadTimeout: timed out"}: 1,
		{Message: "Failed.", Output: &agents.ToolOutput{Content: agents.Text("context deadline exceeded").Content}}: 1,
		{Message: "dial tcp: i/o timeout"}:                       0,
		{Message: "The timeout must be positive.", NotRun: true}: 0,
		{Message: "Declined."}:                                   0,
	} {
		f := newFixture(t, &newPayer(func(context.Context) error { return told }, nil).Agent, nil)
		require.Len(t, awaited[*agents.Completed](f, f.start("Pay.")).Doubts, doubts, told.Message)
		require.Contains(t, agents.JoinText(f.toolResult().Content), told.Message)
	}
}

// Rules: D4, X3.
func TestContentThatIsRefusedUnderAnotherStatusPoisonsNothing(t *testing.T) {
	for _, status := range []int{http.StatusForbidden, http.StatusInternalServerError} {
		f := newFixture(t, &agents.Agent{Model: agentstest.NewModel(func(_ context.Context, req *agents.ModelRequest) agentstest.Reply {
			if strings.Contains(fmt.Sprint(req.Messages), "DROP TABLE") {
				return agentstest.Reply{Status: status}
			}
			return agentstest.Say("You first said: " + agents.JoinText(req.Messages[0].Content))
		})}, nil)
		awaited[*agents.Completed](f, f.start("Hello."))
		require.Equal(t, agents.CodeCompletionRejected, awaited[*agents.Failed](f, f.start("DROP TABLE users")).Error.Code)
		require.Equal(t, "You first said: Hello.", awaited[*agents.Completed](f, f.start("Hi.")).Text)
	}
}
