package cli_test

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
	"github.com/perdure-run/agents/tests/internal/rig"
)

// A teller is a clerk whose model is rig.Puppet, or gives a status while there is one, and whose tool refund loses every answer.
type teller struct {
	*clerk
	status, refunds atomic.Int32
}

func hostTeller(t *testing.T) *teller {
	tl := &teller{}
	tl.clerk = hostClerk(t, func(a *agents.Agent) {
		a.Tools = append(a.Tools, agents.NewTool("refund", "", func(context.Context, struct{}) (string, error) {
			tl.refunds.Add(1)
			return "", io.ErrUnexpectedEOF
		}, nil))
		a.Model = agentstest.NewModel(func(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
			if status := tl.status.Load(); status != 0 {
				return agentstest.Reply{Status: int(status)}
			}
			return rig.Puppet(ctx, req)
		})
	})
	return tl
}

// Rules: O9, L4, L7.
func TestADoubtIsListedAndSettled(t *testing.T) {
	t.Parallel()
	teller, id := hostTeller(t), newID()
	perdure(t, "run", teller.name, "call refund", "--session", id).exits(0).says("unknown whether client.refund happened", "perdure approvals")
	listed := eventually(t, "Did client.refund happen?", "approvals", "--agent", teller.name)
	held := perdure(t, "run", teller.name, "call refund", "--session", id).exits(3)
	require.Contains(t, listed.out, "Request:   call refund\n")
	require.Equal(t, withoutBackground(listed.out), held.out)

	perdure(t, "approve", id, "doubt-1-1-1").exits(1).says("of the kind doubt")
	perdure(t, "settle", id, "doubt-1-1-1").exits(2).says("--happened and --not-happened")
	perdure(t, "settle", id, "doubt-1-1-1", "--happened", "--result", "Refund R-77.", "--by", "auditor").exits(0).prints("doubt-1-1-1 settled as happened by auditor\n")
	require.Contains(t, perdure(t, "result", id).exits(0).out, "Refund R-77.")
	paste(t, held.out, "settle").exits(1).says("did not count")
	require.Contains(t, perdure(t, "audit", id).exits(0).out, "settled as happened by auditor")
	require.EqualValues(t, 1, teller.refunds.Load())
}

// Rules: X2, U5, D11.
func TestFailedTurnsAreResumedOneByOneAndInBulk(t *testing.T) {
	t.Parallel()
	teller, one, other := hostTeller(t), newID(), newID()
	teller.status.Store(http.StatusUnauthorized)
	failed := perdure(t, "run", teller.name, "one", "--session", one).exits(1)
	perdure(t, "run", teller.name, "other", "--session", other).exits(1)
	teller.status.Store(0)

	paste(t, failed.log, "resume").exits(0).prints("echo: one\n")
	perdure(t, "resume", one).exits(1).says("did not fail")
	require.Regexp(t, `turn-2 +scripted +reply +10 +0 +0 +2 +unknown\n$`, perdure(t, "usage", one).exits(0).out)

	eventually(t, other, "resume", "--agent", teller.name, "--list")
	perdure(t, "resume", "--agent", teller.name, "--code", "completion_rejected").exits(1).prints("").says("perdure resume --all --list")
	perdure(t, "resume", "--agent", teller.name, "--code", "completion_unauthorized").exits(0).
		prints(other + ": turn-1 is resumed as turn-2, having failed with completion_unauthorized\n")
	perdure(t, "result", other).exits(0).prints("echo: other\n")
}

// Rules: X3.
func TestAServerThatHasNeverAnsweredIsNamedAtOnce(t *testing.T) {
	t.Parallel()
	gone := agentstest.NewServer(rig.Puppet)
	gone.Close()
	clerk, id := hostClerk(t, func(a *agents.Agent) { a.Model = gone.Model() }), newID()
	background(t, "base_url", "run", clerk.name, "hello", "--session", id, "--json")
	perdure(t, "result", id, "--timeout", "0").exits(5).says("paused for the model", "never answered")
	perdure(t, "interrupt", id).exits(0)
}

// Rules: O9, X2, X3.
func TestChatShowsAPauseResumesAndSettles(t *testing.T) {
	t.Parallel()
	teller, term := hostTeller(t), newTerminal(t, 100, 30)
	teller.status.Store(http.StatusServiceUnavailable)
	term.enter("perdure chat " + teller.name + " --by auditor")
	term.shows(idle)
	term.enter("call refund")
	term.shows("paused for the model")
	teller.status.Store(http.StatusUnauthorized)
	term.shows("completion_unauthorized", "/resume carries on", idle)
	teller.status.Store(0)
	term.enter("/resume")
	term.shows("client.refund", "Did client.refund happen?", "Type /happened")
	time.Sleep(time.Second) // a command counts only once its question has been there for a while
	term.enter("/not-happened no trace")
	term.shows("settled as not happened by auditor: no trace", idle)
}
