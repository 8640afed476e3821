package gateway

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/gateway/internal/a2a"
	"github.com/perdure-run/agents/gateway/internal/mcpserver"
	"github.com/perdure-run/agents/internal/base/names"
	"github.com/perdure-run/agents/starter"
)

// A host is a call to one agent in another protocol. It holds that protocol's adapter to the rules of access.
type host struct {
	*call
	agent string
}

func (c *call) host() host { return host{c, c.r.PathValue("agent")} }

func (h host) Caller() string { return h.who.Name }

func (h host) Owns(ctx context.Context, session *starter.Session) (bool, error) {
	info, err := session.Info(ctx)
	return err == nil && (h.auth.open() || h.isOwner(info.Owner)), err
}

func (h host) Key(text string) string { return h.own(text) }

func (h host) Session(id string) *starter.Session { return h.client.Session(id) }

func (h host) ownThread(thread string) string {
	return "thread-" + digest(h.own(h.agent+"\x00"+thread))
}

func (h host) Find(ctx context.Context, thread string) (*starter.Session, error) {
	for _, id := range []string{thread, h.ownThread(thread)} {
		session := h.client.Session(id)
		switch info, err := session.Info(ctx); {
		case err == nil && info.Agent == h.agent && h.reaches(info):
			return session, nil
		case err != nil && !errors.Is(err, agents.ErrSessionNotFound):
			return nil, err
		}
	}
	return nil, nil
}

func (h host) Open(ctx context.Context, thread, title string, history []agents.Entry) (*starter.Session, error) {
	if session, err := h.Find(ctx, thread); session != nil || err != nil {
		return session, err
	} else if err := h.mayStart(h.agent); err != nil {
		return nil, err
	}
	own := h.ownThread(thread)
	return h.client.StartSession(ctx, h.agent, &starter.SessionOptions{
		ID: own, IdempotencyKey: own, Owner: h.who.Name, SignedIn: h.isOwner(h.who.Name), Title: title, History: history,
	})
}

func (h host) Recent(ctx context.Context, most int) ([]*agents.SessionInfo, error) {
	sessions, _, err := h.client.ListSessionsPage(ctx, "", most, &starter.ListOptions{Agent: h.agent, Owner: h.who.Name, RootsOnly: true, ByActivity: true})
	return sessions, err
}

func (h host) Explain(err error) (status int, detail string) {
	p := h.explain(err)
	return p.Status, p.Detail
}

func (h host) description() string {
	return cmp.Or(h.descriptions[h.agent], "The agent "+h.agent+".")
}

func (c *call) mustNameAgent() error {
	if err := names.CheckAgent(c.r.PathValue("agent")); err != nil {
		return invalid.because("%v", err)
	}
	return nil
}

func (c *call) serveA2A() error {
	return c.delegate(func(_ context.Context, body []byte) http.Handler {
		return a2a.Handler(c.host(), body, c.limits.Wait, keepAlive)
	})
}

func (c *call) agentCard() error {
	h := c.host()
	card, err := json.Marshal(a2a.Card(h.agent, h.description(), c.address()+"/v1/a2a/"+url.PathEscape(h.agent), !c.auth.open()))
	if err != nil {
		return err
	}
	tag := strconv.Quote(digest(string(card)))
	c.w.Header().Set("Cache-Control", "private, max-age=300")
	if c.w.Header().Set("ETag", tag); c.r.Header.Get("If-None-Match") == tag {
		c.w.WriteHeader(http.StatusNotModified)
		return nil
	}
	return c.reply(http.StatusOK, json.RawMessage(card))
}

const (
	mcpPath          = "/v1/mcp/{agent}"
	resourcesAddress = "/.well-known/oauth-protected-resource"
)

func (c *call) serveMCP() error {
	h := c.host()
	return c.delegate(func(ctx context.Context, _ []byte) http.Handler {
		return mcpserver.Handler(ctx, h, h.agent, h.description(), c.limits.Wait)
	})
}

// A protectedResource tells an MCP client where to get a token, as in RFC 9728.
type protectedResource struct {
	Resource string   `json:"resource"`
	Issuers  []string `json:"authorization_servers"`
	Scopes   []string `json:"scopes_supported,omitempty"`
}

func (c *call) describeResource() (*protectedResource, error) {
	if c.auth.issuer == nil {
		return nil, noRoute.because("this gateway has no OIDC; give the client a bearer token")
	}
	return &protectedResource{c.address() + "/v1/mcp/" + url.PathEscape(c.r.PathValue("agent")), []string{c.auth.issuer.Issuer}, c.auth.issuer.Scopes}, nil
}

// delegate has a protocol's own library serve the request, within the gateway's limits.
func (c *call) delegate(handler func(ctx context.Context, body []byte) http.Handler) error {
	body, err := c.readJSON()
	if err != nil {
		return err
	}
	ctx, stop := c.lasting()
	defer stop()
	r := c.r.Clone(ctx)
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	w := &pacedWriter{call: c, drop: stop}
	if handler(ctx, body).ServeHTTP(w, r); !w.begun && ctx.Err() != nil {
		return unavailable.because("the request was cut short, and any task goes on; repeat it")
	}
	return nil
}

// A pacedWriter drops a client that stops reading.
type pacedWriter struct {
	call  *call
	drop  func()
	begun bool
}

func (w *pacedWriter) Header() http.Header { return w.call.w.Header() }

func (w *pacedWriter) WriteHeader(status int) {
	w.begun = true
	w.call.w.WriteHeader(status)
}

func (w *pacedWriter) Write(data []byte) (int, error) {
	w.begun = true
	if err := w.call.sendItem(data); err != nil {
		w.drop()
		return 0, err
	}
	return len(data), nil
}

func (w *pacedWriter) Flush() { _, _ = w.Write(nil) }
