package agentstest_test

import (
	"cmp"
	"context"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/starter"
)

const day = 24 * time.Hour

// A fixture is a kit with one session.
type fixture struct {
	*agentstest.Kit
	t       testing.TB
	ctx     context.Context
	session *starter.Session
}

func newFixture(t testing.TB, agent *agents.Agent, opts *agentstest.Options) *fixture {
	t.Helper()
	o := *cmp.Or(opts, &agentstest.Options{})
	o.Patience = cmp.Or(o.Patience, time.Minute)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	f := &fixture{Kit: agentstest.New(t, agent, &o), t: t, ctx: ctx}
	var err error
	f.session, err = f.Client().StartSession(ctx, agent.Name, nil)
	require.NoError(t, err)
	return f
}

func quiet() *slog.Logger { return slog.New(slog.DiscardHandler) }

func saying(replies ...agentstest.Reply) *agents.Agent {
	return &agents.Agent{Model: agentstest.NewModel(agentstest.Sequence(replies...))}
}

// A payer's model calls the tool client.pay, and then says that it is done.
type payer struct {
	agents.Agent
	entered atomic.Int32
}

func newPayer(pay func(context.Context) error, opts *agents.ToolOptions) *payer {
	p := &payer{Agent: *saying(agentstest.CallTool("client.pay", `{}`), agentstest.Say("Done."))}
	p.Tools = []agents.Tool{agents.NewTool("pay", "Pay.", func(ctx context.Context, _ struct{}) (string, error) {
		p.entered.Add(1)
		return "paid", pay(ctx)
	}, opts)}
	return p
}

func askingPayer(timeout time.Duration) *payer {
	p := newPayer(func(context.Context) error { return nil }, nil)
	p.PermissionMode, p.Approvals.Timeout = agents.PermissionAsk, timeout
	return p
}

func (f *fixture) start(text string) *starter.Turn {
	f.t.Helper()
	turn, err := f.session.StartTurn(f.ctx, agents.Text(text), nil)
	require.NoError(f.t, err)
	return turn
}

func as[R agents.Record](f *fixture, record agents.Record, err error) R {
	f.t.Helper()
	require.NoError(f.t, err)
	require.IsType(f.t, *new(R), record)
	return record.(R)
}

// awaited waits for a record of one kind.
func awaited[R agents.Record](f *fixture, turn *starter.Turn) R {
	f.t.Helper()
	record, err := turn.Result(f.ctx, nil)
	return as[R](f, record, err)
}

// current is awaited without the wait, so it shows what Skip has let finish.
func current[R agents.Record](f *fixture, turn *starter.Turn) R {
	f.t.Helper()
	record, err := turn.Get(f.ctx)
	return as[R](f, record, err)
}

func (f *fixture) answer(callback agents.Callback, answer agents.Answer) *starter.AnswerResult {
	f.t.Helper()
	got, err := f.Client().Session(callback.SessionID).Answer(f.ctx, callback.ID, answer, nil)
	require.NoError(f.t, err)
	return got
}

func (f *fixture) info() *agents.SessionInfo {
	f.t.Helper()
	info, err := f.session.Info(f.ctx)
	require.NoError(f.t, err)
	return info
}

func (f *fixture) events(after agents.Position) (events []agents.Event) {
	f.t.Helper()
	for event, err := range f.session.Events(f.ctx, &starter.EventsOptions{After: after, StoredOnly: true}) {
		require.NoError(f.t, err)
		events = append(events, event)
	}
	return events
}

func (f *fixture) entries() []agents.Entry {
	f.t.Helper()
	entries, err := f.session.Export(f.ctx)
	require.NoError(f.t, err)
	return entries
}

func (f *fixture) toolResult() *agents.ToolResultEntry {
	f.t.Helper()
	results := only[*agents.ToolResultEntry](f.entries())
	require.Len(f.t, results, 1)
	return results[0]
}

// histories returns the length of each run's history.
func (f *fixture) histories() map[string]int64 {
	f.t.Helper()
	list, err := f.Temporal().ListWorkflow(f.ctx, &workflowservice.ListWorkflowExecutionsRequest{})
	require.NoError(f.t, err)
	lengths := map[string]int64{}
	for _, run := range list.GetExecutions() {
		lengths[run.GetExecution().GetWorkflowId()+" "+run.GetExecution().GetRunId()] = run.GetHistoryLength()
	}
	return lengths
}

func only[T, E any](all []E) (kept []T) {
	for _, e := range all {
		if t, ok := any(e).(T); ok {
			kept = append(kept, t)
		}
	}
	return kept
}
