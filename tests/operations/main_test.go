// Package operations_test does what whoever is on call would: with the Temporal
// UI in Chromium, and with the stock temporal command line.
package operations_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/connect"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// patience only ends a test that hangs.
const patience = 2 * time.Minute

// A server is a `perdure dev` without a worker.
type server struct {
	*rig.Process
	data, ui, address string
}

var shared *server

func TestMain(m *testing.M) {
	if err := withServer(func() { m.Run() }); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func withServer(run func()) error {
	data, err := os.MkdirTemp("", "perdure-operations-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(data)
	if shared, err = serve(data); err != nil {
		return err
	}
	defer shared.Kill()
	run()
	return nil
}

func serve(data string) (*server, error) {
	dev, err := rig.Dev(data, "--no-worker")
	if err != nil {
		return nil, err
	}
	at := regexp.MustCompile(`UI at ([^\s,]+).*Temporal at ([^\s,]+)`).FindStringSubmatch(dev.Output())
	return &server{dev, data, at[1], at[2]}, nil
}

// A desk is an agent of one test's own, whose payments need approval, and its worker.
type desk struct {
	*testing.T
	ctx     context.Context
	agent   *agents.Agent
	options connect.Options
	*connect.Runtime
	// status is the provider's, while it is not zero.
	paid, status atomic.Int32
}

type payment struct {
	To     string `json:"to"`
	Amount int    `json:"amount"`
}

const (
	payMessage = `call pay {"to":"Paper mill","amount":900}`
	refusal    = "There is no such model."
)

func newDesk(t *testing.T) *desk {
	ctx, cancel := context.WithTimeout(t.Context(), 3*patience)
	t.Cleanup(cancel)
	d := &desk{T: t, ctx: ctx, options: connect.Options{
		DataDir: shared.data, Logger: slog.New(slog.DiscardHandler), Client: starter.Timeouts{Pending: patience},
	}}
	d.agent = &agents.Agent{
		Name: "clerk-" + strings.ToLower(rand.Text()[:4]),
		Model: agentstest.NewModel(func(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
			if agents.JoinText(req.Messages[len(req.Messages)-1].Content) == "fail" {
				return agentstest.Reply{Status: http.StatusBadRequest, ErrorMessage: refusal}
			}
			if status := d.status.Load(); status != 0 {
				return agentstest.Reply{Status: int(status)}
			}
			return rig.Puppet(ctx, req)
		}),
		Permissions: &agents.PermissionPolicy{Default: agents.DecisionAllow, Rules: []agents.PermissionRule{{Tools: []string{"client.pay"}, Decision: agents.DecisionAsk}}},
		Approvals:   agents.ApprovalTerms{Timeout: 7 * 24 * time.Hour, Approvers: []string{"treasurer", "auditor"}},
		Tools: []agents.Tool{agents.NewTool("pay", "Pay a supplier.", func(_ context.Context, p payment) (string, error) {
			d.paid.Add(1)
			return "paid " + p.To, nil
		}, nil), agents.NewTool("refund", "Lose its answer.", func(context.Context, struct{}) (string, error) { return "", io.ErrUnexpectedEOF }, nil)},
	}
	return d
}

func (d *desk) host() *desk {
	runtime, err := connect.Open(d.ctx, &d.options, d.agent)
	require.NoError(d, err)
	d.Cleanup(runtime.Close)
	d.Runtime = runtime
	return d
}

// begin starts a session and its first turn. The id ends as the agent's name does, which makes it unique.
func (d *desk) begin(name, message string) *starter.Turn {
	id := name + strings.TrimPrefix(d.agent.Name, "clerk")
	session, err := d.Client().StartSession(d.ctx, d.agent.Name, &starter.SessionOptions{ID: id, Title: message[:min(len(message), 80)]})
	require.NoError(d, err)
	turn, err := session.StartTurn(d.ctx, agents.Text(message), nil)
	require.NoError(d, err)
	return turn
}

func (d *desk) block(name, message string) *starter.Turn {
	turn := d.begin(name, message)
	await[*agents.CallbackOpened](d, turn.Session(), 1)
	return turn
}

// hang returns a turn whose reply has begun and never ends.
func (d *desk) hang(name string) *starter.Turn {
	turn := d.begin(name, "hang")
	await[*agents.EntryAdded](d, turn.Session(), 2)
	return turn
}

// await returns a session's nth event of a type.
func await[E agents.Event](d *desk, session *starter.Session, n int) (found E) {
	d.Helper()
	for event, err := range session.Events(d.ctx, nil) {
		require.NoError(d, err)
		if e, ok := event.(E); ok {
			if n--; n == 0 {
				return e
			}
		}
	}
	require.FailNow(d, "the session ended first")
	return found
}

// ended waits for the end of a session's first turn.
func ended[R agents.Record](d *desk, turn *starter.Turn) R {
	d.Helper()
	return rig.As[R](d, await[*agents.TurnEnded](d, turn.Session(), 1).State)
}

func workflowOf(turn *starter.Turn) string { return "turn/" + turn.Session().ID() + "/1" }
