package behaviour_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/mcptools"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// A shop is an MCP server on the official SDK. Its tools get_order, refund and
// wipe answer with their name and the credential that they were called with.
type shop struct {
	*mcp.Server
	web   *httptest.Server
	calls atomic.Int32
	// refusal, if not zero, is the status of every answer, and revoked is a credential that gets 401.
	refusal atomic.Int32
	revoked atomic.Value
}

func newShop(t *testing.T) *shop {
	s := &shop{Server: mcp.NewServer(&mcp.Implementation{Name: "shop"}, &mcp.ServerOptions{PageSize: 2})}
	s.add("get_order", &mcp.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)}, nil)
	s.add("refund", nil, nil)
	s.add("wipe", nil, nil)
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s.Server }, nil)
	s.web = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, credential := int(s.refusal.Load()), r.Header.Get("Authorization")
		if credential == s.revoked.Load() {
			status = http.StatusUnauthorized
		}
		if status == 0 {
			handler.ServeHTTP(w, r)
			return
		}
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":1,"error":{"code":-32000,"message":"refused %s"}}`, credential)
	}))
	t.Cleanup(s.web.Close)
	return s
}

func (s *shop) add(name string, hints *mcp.ToolAnnotations, during func()) {
	s.AddTool(&mcp.Tool{Name: name, Annotations: hints, InputSchema: json.RawMessage(`{"type":"object"}`)},
		func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			if s.calls.Add(1); during != nil {
				during()
			}
			said := strings.TrimSpace(name + " " + req.Extra.Header.Get("Authorization"))
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: said}}}, nil
		})
}

// serves gives the agent a connection of its own to the shop, and no other tools.
func (s *shop) serves(opts *mcptools.Options) func(*fixture) {
	return func(f *fixture) {
		f.script, f.agent.Tools = sourcePuppet, nil
		f.agent.ToolSources = []agents.ToolSource{mcptools.HTTP("shop", s.web.URL, opts)}
	}
}

// sourcePuppet is rig.Puppet with full tool ids.
func sourcePuppet(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
	reply := rig.Puppet(ctx, req)
	for i, call := range reply.ToolCalls {
		reply.ToolCalls[i].ToolID = strings.TrimPrefix(call.ToolID, "client.")
	}
	return reply
}

func (f *fixture) toolsOffered() (ids []string) {
	for _, tool := range last(f.server.Requests()).Tools {
		ids = append(ids, tool.ID)
	}
	return ids
}

func (f *fixture) sourceNotices(session *starter.Session) (reasons []string) {
	for _, notice := range rig.Only[*agents.Notice](f.stored(session)) {
		reasons = append(reasons, notice.Source+": "+notice.Details["reason"])
	}
	return reasons
}

// Rules: G10.
func TestMCPToolsPassThroughPermissionsAndHooks(t *testing.T) {
	s := newShop(t)
	f := setUp(t, s.serves(&mcptools.Options{DisabledTools: []string{"wipe"}}), func(f *fixture) {
		f.agent.Permissions = &agents.PermissionPolicy{Default: agents.DecisionAllow, Rules: []agents.PermissionRule{
			{Tools: []string{"shop.get_*"}, Decision: agents.DecisionAsk},
			{Tools: []string{"shop.refund"}, Decision: agents.DecisionDeny},
		}}
		f.agent.Hooks = []agents.Hook{{Name: "label", PostToolCall: func(_ context.Context, result *agents.HookedResult) error {
			result.Output.Content = agents.Text(result.ToolID + " gave " + agents.JoinText(result.Output.Content)).Content
			return nil
		}}}
	})
	session := f.start()
	turn, blocked := f.block(session, "call shop.get_order {}")
	assert.Equal(t, []string{"shop.get_order", "shop.refund"}, f.toolsOffered())
	asked := blocked.Callbacks[0]
	assert.Equal(t, agents.ToolMCP, asked.Tool.Kind)
	assert.Equal(t, agents.Annotations{ReadOnly: true}, asked.Tool.Annotations)
	assert.Zero(t, s.calls.Load())
	f.answer(turn, asked, agents.Allow())
	done := rig.As[*agents.Completed](f, f.end(turn))
	assert.Equal(t, "saw: shop.get_order gave get_order", done.Text)

	f.complete(session, "call shop.refund {}; shop.wipe {}")
	assert.Equal(t, []agents.Outcome{agents.OutcomeRan, agents.OutcomeNotRun, agents.OutcomeNotRun}, outcomes(f.toolResults(session)))
	assert.EqualValues(t, 1, s.calls.Load())
}

// Rules: G11, G12.
func TestAnMCPCredentialIsReadAtEachUseAndStoredNowhere(t *testing.T) {
	// No other test reads this variable, and t.Setenv would forbid running beside them.
	const variable, secret = "BEHAVIOUR_SHOP_TOKEN", "hidden-token"
	t.Cleanup(func() { _ = os.Unsetenv(variable) })
	s := newShop(t)
	s.revoked.Store("Bearer " + secret + "-revoked")
	f := setUp(t, s.serves(&mcptools.Options{AuthEnv: variable}))
	var sessions []*starter.Session
	for _, c := range []struct {
		value, reply string
		notices      []string
	}{
		{"", "there is no tool", []string{"shop: credential_unavailable"}},
		{secret + "-revoked", "there is no tool", []string{"shop: credential_rejected"}},
		{secret, "saw: refund Bearer [redacted]", nil},
	} {
		require.NoError(t, os.Setenv(variable, c.value))
		session := f.start()
		assert.Contains(t, f.complete(session, "call shop.refund {}").Text, c.reply)
		assert.Equal(t, c.notices, f.sourceNotices(session))
		sessions = append(sessions, session)
	}
	for _, session := range sessions {
		events, err := json.Marshal(f.stored(session))
		require.NoError(t, err)
		histories := fmt.Sprint(f.history(signals.SessionWorkflowID(session.ID())), f.history(signals.TurnWorkflowID(session.ID(), 1, 1)))
		require.Contains(t, histories, "shop.refund", "bodies can be read in a history")
		assert.NotContains(t, string(events)+histories, secret)
	}
}

// Rules: G12.
func TestATurnGoesOnWithoutAnMCPServerAndTheModelIsToldWhenItReturns(t *testing.T) {
	s := newShop(t)
	s.refusal.Store(http.StatusServiceUnavailable)
	f := setUp(t, s.serves(nil))
	session := f.start()
	f.complete(session, "one")
	assert.Empty(t, f.toolsOffered())
	assert.Contains(t, strings.Join(f.lastRequest(), "\n"), "unavailable")
	f.complete(session, "two")

	s.refusal.Store(0)
	f.eventually("the tools return", func() bool {
		f.complete(session, "again")
		return len(f.toolsOffered()) > 0
	})
	assert.Contains(t, strings.Join(f.lastRequest(), "\n"), "available again")
	assert.Equal(t, "saw: refund", f.complete(session, "call shop.refund {}").Text)
	assert.Equal(t, []string{"shop: unreachable"}, f.sourceNotices(session))
	told := rig.Only[*agents.ContextMessage](f.entries(session))
	require.Len(t, told, 2)
	for _, message := range told {
		assert.Equal(t, agents.ContextSource, message.Kind)
		assert.Equal(t, "shop", message.Source)
	}
}

// Rules: G12.
func TestMCPServersThatHangDieOrSendRubbishCostOnlyTheirTools(t *testing.T) {
	rubbish := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") }))
	t.Cleanup(rubbish.Close)
	s := newShop(t)
	f := setUp(t, s.serves(nil), func(f *fixture) {
		f.agent.ToolSources = append(f.agent.ToolSources,
			mcptools.Command("hangs", []string{"sh", "-c", "cat >/dev/null"}, &mcptools.Options{StartupTimeout: 200 * time.Millisecond}),
			mcptools.Command("dies", []string{"false"}, nil),
			mcptools.HTTP("babbles", rubbish.URL, nil))
	})
	session := f.start()
	assert.Equal(t, "saw: refund", f.complete(session, "call shop.refund {}").Text)
	assert.Equal(t, []string{"hangs: timeout", "dies: unreachable", "babbles: request_failed"}, f.sourceNotices(session))
}

// Rules: D2, D3, G10, O9.
func TestAnMCPCallWhoseAnswerIsLostIsRepeatedOnlyOnATrustedWord(t *testing.T) {
	declared := map[string]mcptools.ToolOptions{"charge": {Idempotent: new(true)}}
	for name, c := range map[string]struct {
		hinted bool
		opts   mcptools.Options
		calls  int32
		want   agents.Outcome
	}{
		"no hint":         {false, mcptools.Options{TrustHints: true}, 1, agents.OutcomeUnknown},
		"a hint":          {true, mcptools.Options{}, 1, agents.OutcomeUnknown},
		"a trusted hint":  {true, mcptools.Options{TrustHints: true}, 2, agents.OutcomeRan},
		"the user's word": {false, mcptools.Options{Tools: declared}, 2, agents.OutcomeRan},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t)
			s.add("charge", &mcp.ToolAnnotations{IdempotentHint: c.hinted}, sync.OnceFunc(s.web.CloseClientConnections))
			f := setUp(t, s.serves(&c.opts))
			session := f.start()
			f.complete(session, "call shop.charge {}")
			assert.Equal(t, []agents.Outcome{c.want}, outcomes(f.toolResults(session)))
			assert.Equal(t, c.calls, s.calls.Load())
		})
	}
}

// Rules: A3, G11.
func TestSigningInToAnMCPServer(t *testing.T) {
	s := newShop(t)
	var tokens sync.Map
	f := setUp(t, s.serves(&mcptools.Options{Reconnect: true, Auth: func(ctx context.Context) (string, error) {
		if token, ok := tokens.Load(agents.CallFrom(ctx).SessionID); ok {
			return token.(string), nil
		}
		return "", &agents.SignInError{Sources: []agents.SignInSource{{ID: "shop", Name: "shop"}}}
	}}))
	signIn := func(session *starter.Session, mode agents.SignInMode, token string) string {
		turn, blocked := f.block(session, "call shop.refund {}")
		asked := blocked.Callbacks[0]
		require.Equal(t, agents.CallbackSignIn, asked.Kind)
		require.Equal(t, []agents.SignInSource{{ID: "shop", Name: "shop", Mode: mode}}, asked.Sources)
		if token == "" {
			f.answer(turn, asked, agents.SignedIn(nil, []string{"shop"}))
		} else {
			tokens.Store(session.ID(), token)
			f.answer(turn, asked, agents.SignedIn([]string{"shop"}, nil))
		}
		return rig.As[*agents.Completed](f, f.end(turn)).Text
	}

	customer := f.start()
	assert.Equal(t, "saw: refund Bearer [redacted]", signIn(customer, agents.SignInConnect, "first"))
	s.revoked.Store("Bearer first")
	assert.Equal(t, "saw: refund Bearer [redacted]", signIn(customer, agents.SignInReconnect, "second"))

	signIn(f.start(), agents.SignInConnect, "")
	assert.Empty(t, f.toolsOffered(), "another user's connection is not lent")
	assert.EqualValues(t, 2, s.calls.Load())
}

// Rules: D7, S15.
func TestMCPToolsChangeAcrossAWorkerRestart(t *testing.T) {
	s := newShop(t)
	f := setUp(t, s.serves(nil), asking)
	warm, waiting := f.start(), f.start()
	f.complete(warm, "hello")
	turn, blocked := f.block(waiting, "call shop.refund {}; shop.get_order {}")
	require.Len(t, blocked.Callbacks, 2)

	f.worker.Close()
	s.RemoveTools("refund")
	s.add("exchange", nil, nil)
	s.serves(nil)(f)
	f.startWorker()
	for _, callback := range blocked.Callbacks {
		f.answer(turn, callback, agents.Allow())
	}
	rig.As[*agents.Completed](f, f.end(turn))
	results := f.toolResults(waiting)
	assert.Equal(t, []agents.Outcome{agents.OutcomeNotRun, agents.OutcomeRan}, outcomes(results))
	assert.True(t, results[0].IsError)
	assert.EqualValues(t, 1, s.calls.Load())

	f.complete(warm, "hello again")
	assert.Equal(t, []string{"shop.exchange", "shop.get_order", "shop.wipe"}, f.toolsOffered())
}
