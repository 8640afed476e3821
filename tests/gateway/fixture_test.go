package gateway_test

import (
	"context"
	"crypto/rand"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/connect"
	"github.com/perdure-run/agents/encryption"
	"github.com/perdure-run/agents/gateway"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
	"github.com/perdure-run/agents/worker"
)

// A fixture is an agent of one test's own, and a gateway in this process. The
// agent's model is scripted by rig.Puppet behind a strict provider server. It
// has the tools look, and pay, which asks first. As with a personal assistant, the owner may answer.
type fixture struct {
	*testing.T
	ctx     context.Context
	agent   *agents.Agent
	script  agentstest.Script
	options gateway.Options
	dataDir string
	keys    *encryption.Keys
	// prefix is the path that the gateway is mounted under.
	prefix string
	// proxy stands in front of the gateway, and reports whether it has answered a request itself.
	proxy func(http.ResponseWriter, *http.Request) bool

	worker  *connect.Runtime
	client  *starter.Client
	waits   starter.Timeouts
	gateway *gateway.Gateway
	url     string

	// The owner and the stranger are users; the treasurer and the auditor are approvers.
	nobody, owner, stranger, treasurer, auditor, operator *caller

	mu   sync.Mutex
	paid []payment
}

type payment struct {
	Amount int64  `json:"amount,omitempty"`
	To     string `json:"to,omitempty"`
}

func setUp(t *testing.T, changes ...func(*fixture)) *fixture {
	t.Parallel()
	ctx, cancel := context.WithTimeout(context.Background(), 3*patience)
	t.Cleanup(cancel)
	f := &fixture{T: t, ctx: ctx, dataDir: dataDir, script: rig.Puppet, waits: starter.Timeouts{Pending: patience}}
	f.options.Logger = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError}))
	suffix := "-" + strings.ToLower(rand.Text()[:6])
	person := func(name string, role gateway.Role) *caller {
		c := &caller{f: f, name: name + suffix, token: rand.Text()}
		f.options.Tokens = append(f.options.Tokens, gateway.Token{Secret: c.token, Name: c.name, Roles: []gateway.Role{role}})
		return c
	}
	f.nobody, f.owner, f.stranger = &caller{f: f}, person("owner", gateway.RoleUser), person("stranger", gateway.RoleUser)
	f.treasurer, f.auditor = person("treasurer", gateway.RoleApprover), person("auditor", gateway.RoleApprover)
	f.operator = person("operator", gateway.RoleOperator)

	model := agentstest.NewServer(func(ctx context.Context, req *agents.ModelRequest) agentstest.Reply { return f.script(ctx, req) })
	t.Cleanup(model.Close)
	f.agent = &agents.Agent{
		Name: "agent" + suffix, Model: model.Model(),
		Tools: []agents.Tool{
			agents.NewTool("look", "Look someone up.", func(_ context.Context, in payment) (string, error) { return "found " + in.To, nil }, &agents.ToolOptions{ReadOnly: true}),
			agents.NewTool("pay", "Pay someone.", func(_ context.Context, in payment) (string, error) {
				f.mu.Lock()
				defer f.mu.Unlock()
				f.paid = append(f.paid, in)
				return "paid " + in.To, nil
			}, nil),
		},
		Approvals: agents.ApprovalTerms{OwnerMayAnswer: true},
		Permissions: &agents.PermissionPolicy{Default: agents.DecisionAllow, ClientTools: []string{"client.guarded_wipe"}, Rules: []agents.PermissionRule{
			{Tools: []string{"client.pay", "client.guarded_*"}, Decision: agents.DecisionAsk},
		}},
	}

	server := httptest.NewUnstartedServer(nil)
	f.url = "http://" + server.Listener.Addr().String()
	for _, change := range changes {
		change(f)
	}
	f.worker, f.client = f.connect(f.agent), f.connect().Client()
	var err error
	f.gateway, err = gateway.New(ctx, f.client, &f.options)
	require.NoError(t, err)
	server.Config.Handler = http.StripPrefix(f.prefix, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if f.proxy == nil || !f.proxy(w, r) {
			f.gateway.ServeHTTP(w, r)
		}
	}))
	server.Config.ConnState = func(conn net.Conn, state http.ConnState) {
		// Left to grow, a socket would take megabytes from the gateway before a reader counts as slow.
		if state == http.StateNew {
			_ = conn.(*net.TCPConn).SetWriteBuffer(64 << 10) // the client may have gone already
		}
	}
	server.Start()
	t.Cleanup(server.Close)
	t.Cleanup(f.gateway.EndStreams)
	return f
}

func onOwnRuntime(f *fixture) {
	f.dataDir = f.TempDir()
	dev, err := rig.Dev(f.dataDir, "--no-worker")
	require.NoError(f, err)
	f.Cleanup(dev.Kill)
}

func withoutAuthentication(f *fixture) { f.options.Tokens = nil }

// forTreasurer keeps the approvals from the owner and the auditor.
func forTreasurer(f *fixture) {
	f.agent.Approvals = agents.ApprovalTerms{Approvers: []string{f.treasurer.name, f.operator.name}, Timeout: time.Hour}
}

func (f *fixture) connect(hosted ...*agents.Agent) *connect.Runtime {
	rt, err := connect.Open(f.ctx, &connect.Options{
		DataDir: f.dataDir, Keys: f.keys, Logger: slog.New(slog.DiscardHandler), Client: f.waits, Worker: worker.Tuning{StopTimeout: time.Second},
	}, hosted...)
	require.NoError(f, err)
	f.Cleanup(rt.Close)
	return rt
}

func (f *fixture) payments() []payment {
	f.mu.Lock()
	defer f.mu.Unlock()
	return append([]payment{}, f.paid...)
}

// session starts one of the owner's, around the gateway.
func (f *fixture) session(title string) *starter.Session {
	f.Helper()
	session, err := f.client.StartSession(f.ctx, f.agent.Name, &starter.SessionOptions{Owner: f.owner.name, Title: title})
	require.NoError(f, err)
	return session
}

func (f *fixture) run(session *starter.Session, text string) agents.Record {
	f.Helper()
	record, err := session.Run(f.ctx, agents.Text(text), nil)
	require.NoError(f, err)
	return record
}

const payFive = `call pay {"amount":5,"to":"supplier"}`

func (f *fixture) block(session *starter.Session, text string) agents.Callback {
	f.Helper()
	return rig.As[*agents.Blocked](f, f.run(session, text)).Callbacks[0]
}

func (f *fixture) stored(session *starter.Session) []agents.Event {
	f.Helper()
	return rig.Collect(f, session.Events(f.ctx, &starter.EventsOptions{StoredOnly: true}))
}

// eventually polls on the test's own goroutine, so that the condition may fail the test.
func (f *fixture) eventually(what string, holds func() bool) {
	f.Helper()
	for began := time.Now(); !holds(); time.Sleep(25 * time.Millisecond) {
		require.Less(f, time.Since(began), patience, "never: %s", what)
	}
}

// A replica is a `perdure serve`.
type replica struct {
	*rig.Process
	url string
}

var consoleAt = regexp.MustCompile(`console at ([^\s,]+)`)

func (f *fixture) serve(address string, env []string, args ...string) replica {
	f.Helper()
	process, err := rig.Start(env, binary, append([]string{"serve", "--data", dataDir, "--listen", address}, args...)...)
	require.NoError(f, err)
	f.Cleanup(process.Kill)
	return replica{process, consoleAt.FindStringSubmatch(process.Output())[1]}
}

// A halting model stops after the piece of a reply that holds a word, until it is told to go on.
type halting struct {
	agents.Model
	after string
	goOn  chan struct{}
}

func (m halting) Complete(ctx context.Context, req *agents.ModelRequest, onText func(string)) (*agents.ModelReply, error) {
	return m.Model.Complete(ctx, req, func(text string) {
		if onText(text); strings.Contains(text, m.after) {
			select {
			case <-m.goOn:
			case <-ctx.Done():
			}
		}
	})
}

// delegating gives the agent a subagent, to which "delegate TASK" hands a task.
func delegating(f *fixture) {
	f.agent.Subagents = []*agents.Agent{{Name: "clerk", Description: "Does errands.", Instructions: "Do as you are told."}}
	f.script = func(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
		if task, ok := strings.CutPrefix(lastText(req), "delegate "); ok {
			return agentstest.CallTool(agents.SpawnTool, object("agent", "clerk", "task", task))
		}
		return rig.Puppet(ctx, req)
	}
}

func lastText(req *agents.ModelRequest) string {
	return agents.JoinText(req.Messages[len(req.Messages)-1].Content)
}

// patientClient is for setting up a test whose gateway gives up soon.
func (f *fixture) patientClient() *starter.Client {
	f.waits.Pending = patience
	return f.connect().Client()
}
