package behaviour_test

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"gocloud.dev/blob"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/connect"
	"github.com/perdure-run/agents/internal/host/target"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/order"
	"github.com/perdure-run/agents/tests/internal/remote"
	"github.com/perdure-run/agents/tests/internal/rig"
	"github.com/perdure-run/agents/worker"
)

// patience bounds what must happen eventually. It is no speed target.
const patience = 90 * time.Second

// A fixture is an agent of one test's own, with a worker and a separate client.
// The agent's model is rig.Puppet behind a strict provider server, and it has
// the tools pay, which counts its calls, and slow, which waits for release.
type fixture struct {
	*testing.T
	ctx    context.Context
	agent  *agents.Agent
	script agentstest.Script
	server *agentstest.Server
	tuning worker.Tuning
	worker interface{ Close() }
	conn   *connect.Runtime
	client *starter.Client
	// namespace is for calls that go around the client.
	namespace string
	// whyHere keeps the worker in this process even on a cluster.
	whyHere string

	paid    atomic.Int32
	inSlow  chan context.Context
	release chan struct{}
}

type payment struct {
	Amount int    `json:"amount,omitempty"`
	To     string `json:"to,omitempty"`
}

type none = struct{}

func setUp(t *testing.T, changes ...func(*fixture)) *fixture {
	t.Parallel()
	ctx, cancel := context.WithTimeout(context.Background(), 2*patience)
	t.Cleanup(cancel)
	f := &fixture{T: t, ctx: ctx, namespace: namespace, script: rig.Puppet, inSlow: make(chan context.Context, 10), release: make(chan struct{})}
	f.server = agentstest.NewServer(func(ctx context.Context, req *agents.ModelRequest) agentstest.Reply { return f.script(ctx, req) })
	t.Cleanup(f.server.Close)
	f.tuning.StopTimeout = time.Second
	f.agent = &agents.Agent{Name: "agent-" + rand.Text(), Model: f.server.Model(), Tools: []agents.Tool{
		agents.NewTool("pay", "Pay someone.", func(context.Context, payment) (string, error) {
			f.paid.Add(1)
			return "paid", nil
		}, nil),
		agents.NewTool("slow", "Take a while.", func(ctx context.Context, _ none) (string, error) {
			f.inSlow <- ctx
			select {
			case <-f.release:
				return "released", nil
			case <-ctx.Done():
				return "", ctx.Err()
			}
		}, nil),
	}}
	for _, change := range changes {
		change(f)
	}
	f.startWorker()
	f.conn = f.connect(starter.Timeouts{Pending: patience})
	f.client = f.conn.Client()
	return f
}

func asking(f *fixture) { f.agent.PermissionMode = agents.PermissionAsk }

// laborious is for a test with so much work that the usual deadline would be a speed target.
func laborious(f *fixture) {
	var cancel context.CancelFunc
	f.ctx, cancel = context.WithTimeout(context.Background(), 8*patience)
	f.Cleanup(cancel)
}

func scripted(script agentstest.Script) func(*fixture) {
	return func(f *fixture) { f.script = script }
}

// inProcess takes HTTP out of the way, for scripts that need the request exactly as the runtime made it.
func inProcess(f *fixture) {
	f.agent.Model = agentstest.NewModel(func(ctx context.Context, req *agents.ModelRequest) agentstest.Reply { return f.script(ctx, req) })
}

// hostedHere is for a test that needs its model or tools in the worker's own process, such as to read their context.
func hostedHere(why string) func(*fixture) {
	return func(f *fixture) { f.whyHere = why }
}

func with(tools ...agents.Tool) func(*fixture) {
	return func(f *fixture) { f.agent.Tools = append(f.agent.Tools, tools...) }
}

func (f *fixture) connect(timeouts starter.Timeouts, hosted ...*agents.Agent) *connect.Runtime {
	if len(hosted) > 0 {
		placements.note(f.Name(), cmp.Or(f.whyHere, "it connects a worker of its own"))
	}
	rt, err := connect.Open(f.ctx, &connect.Options{DataDir: dataDir, Logger: logger(), Client: timeouts, Worker: f.tuning}, hosted...)
	require.NoError(f, err)
	f.Cleanup(rt.Close)
	return rt
}

// startWorker uses a cluster's worker processes if the agent can be sent there.
func (f *fixture) startWorker() {
	if pool != nil && f.whyHere == "" {
		hosting, err := pool.Host(f.agent, f.tuning)
		if !errors.Is(err, remote.ErrNotPortable) {
			require.NoError(f, err)
			f.Cleanup(hosting.Close)
			placements.note(f.Name(), "")
			f.worker = hosting
			return
		}
		f.whyHere = err.Error()
	}
	f.worker = f.connect(starter.Timeouts{}, f.agent)
}

// bucket returns the archive that all tests share.
func (f *fixture) bucket() *blob.Bucket {
	to, err := target.Locate(dataDir)
	require.NoError(f, err)
	bucket, err := to.OpenArchive(f.ctx)
	require.NoError(f, err)
	f.Cleanup(func() { _ = bucket.Close() })
	return bucket
}

// newClient shares nothing with the fixture's client, as if in another process.
func (f *fixture) newClient() *starter.Client {
	return f.connect(starter.Timeouts{Pending: patience}).Client()
}

// impatientClient is for requests that no worker will take up.
func (f *fixture) impatientClient() *starter.Client {
	return f.connect(starter.Timeouts{Pending: 2 * time.Second}).Client()
}

func (f *fixture) start() *starter.Session { return f.startWith(nil) }

// startWith also has the session's whole stream checked when the test ends.
func (f *fixture) startWith(opts *starter.SessionOptions) *starter.Session {
	f.Helper()
	session, err := f.client.StartSession(f.ctx, f.agent.Name, opts)
	require.NoError(f, err)
	f.Cleanup(func() { require.NoError(f, order.Check(f.stored(session))) })
	return session
}

func (f *fixture) forkOf(session *starter.Session) *starter.Session {
	f.Helper()
	fork, err := session.Fork(f.ctx, "", nil)
	require.NoError(f, err)
	return fork
}

func (f *fixture) run(session *starter.Session, text string) agents.Record {
	f.Helper()
	record, err := session.Run(f.ctx, agents.Text(text), nil)
	require.NoError(f, err)
	return record
}

func (f *fixture) complete(session *starter.Session, text string) *agents.Completed {
	f.Helper()
	return rig.As[*agents.Completed](f, f.run(session, text))
}

func (f *fixture) block(session *starter.Session, text string) (*starter.Turn, *agents.Blocked) {
	f.Helper()
	blocked := rig.As[*agents.Blocked](f, f.run(session, text))
	return session.Turn(blocked.TurnID), blocked
}

func (f *fixture) begin(session *starter.Session, text string) *starter.Turn {
	f.Helper()
	turn, err := session.StartTurn(f.ctx, agents.Text(text), nil)
	require.NoError(f, err)
	return turn
}

// beginSlow returns a turn that is inside the tool slow, and that tool's context.
func (f *fixture) beginSlow(session *starter.Session) (*starter.Turn, context.Context) {
	f.Helper()
	return f.begin(session, "call slow"), receive(f, f.inSlow)
}

// beginHanging returns a turn whose reply has stopped half way.
func (f *fixture) beginHanging(session *starter.Session) *starter.Turn {
	f.Helper()
	turn := f.begin(session, "hang")
	f.readUntil(turn.Events(f.ctx, nil), func(seen []agents.Event) bool { return rig.Shown(seen) == "half a" })
	return turn
}

func (f *fixture) result(turn *starter.Turn) agents.Record { return f.resultWith(turn, nil) }

func (f *fixture) resultWith(turn *starter.Turn, opts *starter.ResultOptions) agents.Record {
	f.Helper()
	record, err := turn.Result(f.ctx, opts)
	require.NoError(f, err)
	return record
}

// end waits past any open callbacks for the turn's end.
func (f *fixture) end(turn *starter.Turn) agents.Record {
	f.Helper()
	return rig.As[*agents.TurnEnded](f, last(rig.Collect(f, turn.Events(f.ctx, nil)))).State
}

func (f *fixture) answer(turn *starter.Turn, callback agents.Callback, answer agents.Answer) *starter.AnswerResult {
	f.Helper()
	result, err := turn.Answer(f.ctx, callback.ID, answer, nil)
	require.NoError(f, err)
	return result
}

func (f *fixture) info(session *starter.Session) *agents.SessionInfo {
	f.Helper()
	info, err := session.Info(f.ctx)
	require.NoError(f, err)
	return info
}

func (f *fixture) stored(session *starter.Session) []agents.Event { return f.storedAfter(session, nil) }

func (f *fixture) storedAfter(session *starter.Session, after agents.Position) []agents.Event {
	f.Helper()
	return rig.Collect(f, session.Events(f.ctx, &starter.EventsOptions{After: after, StoredOnly: true}))
}

func (f *fixture) entries(session *starter.Session) []agents.Entry {
	f.Helper()
	return rig.Collect(f, session.Entries(f.ctx, nil))
}

func (f *fixture) toolResults(session *starter.Session) []*agents.ToolResultEntry {
	return rig.Only[*agents.ToolResultEntry](f.entries(session))
}

// watch follows a session to its end, on any goroutine.
func (f *fixture) watch(session *starter.Session) (events []agents.Event) {
	for event, err := range session.Events(f.ctx, nil) {
		if assert.NoError(f, err) {
			events = append(events, event)
		}
	}
	return events
}

// told returns the text of a session's user messages.
func (f *fixture) told(session *starter.Session) (texts []string) {
	for _, message := range rig.Only[*agents.MessageEntry](f.entries(session)) {
		if message.Role == agents.RoleUser {
			texts = append(texts, message.Text)
		}
	}
	return texts
}

// lastRequest returns what the model was last sent, as "role: text" lines.
func (f *fixture) lastRequest() (lines []string) {
	for _, message := range last(f.server.Requests()).Messages {
		lines = append(lines, string(message.Role)+": "+agents.JoinText(message.Content))
	}
	return lines
}

func (f *fixture) readUntil(events iter.Seq2[agents.Event, error], enough func([]agents.Event) bool) (seen []agents.Event) {
	f.Helper()
	for event, err := range events {
		require.NoError(f, err)
		if seen = append(seen, event); enough(seen) {
			return seen
		}
	}
	require.Fail(f, "the events ended too soon", "%v", names(seen))
	return nil
}

func (f *fixture) history(workflowID string) (events []*historypb.HistoryEvent) {
	for all := f.conn.Temporal().GetWorkflowHistory(f.ctx, workflowID, "", false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); all.HasNext(); {
		event, err := all.Next()
		require.NoError(f, err)
		events = append(events, event)
	}
	return events
}

func (f *fixture) eventually(what string, holds func() bool) {
	f.Helper()
	for began := time.Now(); !holds(); time.Sleep(50 * time.Millisecond) {
		require.Less(f, time.Since(began), patience, "never happened: %s", what)
	}
}

// together runs n functions at once and returns their results, which must be no errors.
func together[T any](f *fixture, n int, run func(i int) (T, error)) []T {
	f.Helper()
	results, errs := make([]T, n), make([]error, n)
	var running sync.WaitGroup
	for i := range n {
		running.Go(func() { results[i], errs[i] = run(i) })
	}
	running.Wait()
	for _, err := range errs {
		require.NoError(f, err)
	}
	return results
}

func receive[T any](f *fixture, channel <-chan T) (value T) {
	f.Helper()
	select {
	case value = <-channel:
	case <-f.ctx.Done():
		require.Fail(f, "nothing arrived")
	}
	return value
}

func has[T any](n int) func([]agents.Event) bool {
	return func(seen []agents.Event) bool { return len(rig.Only[T](seen)) >= n }
}

func recorder(events *[]agents.Event) starter.EventHandler {
	return func(event agents.Event) error {
		*events = append(*events, event)
		return nil
	}
}

func always(answer agents.Answer) starter.CallbackHandler {
	return func(context.Context, agents.Callback) (agents.Answer, error) { return answer, nil }
}

func key(k string) *starter.SendOptions { return &starter.SendOptions{IdempotencyKey: k} }

func last[T any](values []T) T { return values[len(values)-1] }

func names(events []agents.Event) (all []string) {
	for _, event := range events {
		all = append(all, order.Name(event))
	}
	return all
}

func firstError[T any](values iter.Seq2[T, error]) error {
	for _, err := range values {
		if err != nil {
			return err
		}
	}
	return nil
}

func errorAs[T error](f *fixture, err error) (target T) {
	f.Helper()
	require.ErrorAs(f, err, &target)
	return target
}

func text(result *agents.ToolResultEntry) string { return agents.JoinText(result.Content) }

func outcomes(results []*agents.ToolResultEntry) (all []agents.Outcome) {
	for _, result := range results {
		all = append(all, result.Outcome)
	}
	return slices.Clip(all)
}

// logger shows the SDK's warnings under go test -v.
func logger() *slog.Logger {
	if testing.Verbose() {
		return slog.Default()
	}
	return slog.New(slog.DiscardHandler)
}

func keepOpen(context.Context, agents.Callback) (agents.Answer, error) {
	return agents.Answer{}, fmt.Errorf("not mine: %w", starter.ErrKeepOpen)
}
