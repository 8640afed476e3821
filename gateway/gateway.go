// Package gateway serves sessions over HTTP: a JSON API, events as SSE, AG-UI and the
// AI SDK's stream for chat front ends, A2A, MCP, and a web console with an inbox of approvals.
//
// A [Gateway] keeps no state, so any number can run behind a load balancer. To
// mount one under a path, wrap it in [http.StripPrefix] and set [Options.URL].
package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/perdure-run/agents/internal/base/names"
	"github.com/perdure-run/agents/starter"
)

// Options configure a gateway. With none of Tokens, OIDC and Authenticate it
// serves only this machine, and takes every caller for an operator.
type Options struct {
	Tokens []Token
	OIDC   *OIDC
	// Authenticate identifies a request that has no token of the gateway's, such
	// as by the mounting application's own cookie. An error refuses the request.
	Authenticate func(*http.Request) (Identity, error)

	// HasAccess says whether someone who has no token may still start sessions. If not, their schedules are paused.
	// Without it, those of anyone whom OIDC or Authenticate let in are paused 30 days after their last visit.
	HasAccess func(ctx context.Context, name string) (bool, error)
	// Webhooks may send events to sessions.
	Webhooks []Webhook
	Slack    *Slack
	// URL is where browsers reach the gateway, such as https://agents.example.com.
	// Sign-in with OIDC needs it, and so does a proxy in front.
	URL string
	// Origins are those of other sites' pages that may call the API with a bearer token.
	Origins []string
	// Agents are those that the console offers, and the only ones with which
	// users may start sessions. Empty allows any. Operators are not bound by it.
	Agents []string
	// Descriptions say what agents are for, by their names. A2A and MCP clients read them, and anyone may.
	Descriptions map[string]string
	// TemporalUI is the namespace's page in the Temporal UI, such as
	// http://127.0.0.1:8233/namespaces/default, for the links that operators see.
	TemporalUI string

	Limits Limits
	// Logger takes a line for each request, and the causes of the errors that are not
	// a caller's. Reads that succeed are at the level debug. Nil means slog's default.
	Logger *slog.Logger
}

// A Gateway is an [http.Handler].
type Gateway struct {
	client       *starter.Client
	agents       []string
	descriptions map[string]string
	temporalUI   string
	limits       Limits
	logger       *slog.Logger

	site    site
	auth    *authenticator
	senders []sender
	lapses  *lapses
	traffic *traffic
	rooms   *rooms
	loading chan struct{}
	mux     *http.ServeMux

	readiness readiness

	stopping context.Context
	stop     context.CancelFunc
}

// New returns a gateway to the sessions of a client. With OIDC, it reads the issuer's configuration.
func New(ctx context.Context, client *starter.Client, opts *Options) (*Gateway, error) {
	o := cmp.Or(opts, &Options{})
	g := &Gateway{
		client: client, agents: slices.Clone(o.Agents), descriptions: maps.Clone(o.Descriptions), temporalUI: strings.TrimRight(o.TemporalUI, "/"),
		limits: o.Limits.orDefaults(), logger: cmp.Or(o.Logger, slog.Default()),
	}
	err := o.validate()
	if err == nil {
		g.site, err = newSite(o.URL, o.Origins)
	}
	if err == nil {
		g.auth, err = newAuthenticator(ctx, o)
	}
	if err == nil {
		g.senders, err = newSenders(o.Webhooks)
	}
	if err != nil {
		return nil, err
	}
	if g.auth.open() && g.site.url != nil && !isLoopback(g.site.url.Host) {
		return nil, fmt.Errorf("a gateway at %s needs authentication: give it tokens or OIDC", g.site.url)
	}
	g.traffic, g.rooms, g.loading = newTraffic(g.limits), newRooms(g.limits), make(chan struct{}, loadsAtOnce)
	g.stopping, g.stop = context.WithCancel(context.WithoutCancel(ctx))
	if g.lapses = (&lapses{Gateway: g, hasAccess: o.HasAccess}); !g.auth.open() {
		go g.lapses.run(g.stopping)
	}
	if o.Slack != nil {
		g.listenToSlack(o.Slack)
	}
	g.mux = http.NewServeMux()
	for _, route := range routes() {
		g.mux.HandleFunc(route.pattern, func(w http.ResponseWriter, r *http.Request) { g.serve(route, w, r) })
	}
	return g, nil
}

func (o *Options) validate() error {
	mistakes := []error{o.Limits.validate(), o.Slack.validate()}
	for _, agent := range o.Agents {
		mistakes = append(mistakes, names.CheckAgent(agent))
	}
	if o.TemporalUI != "" {
		_, err := parseURL("the Temporal UI's address", o.TemporalUI)
		mistakes = append(mistakes, err)
	}
	return errors.Join(mistakes...)
}

func parseURL(what, text string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimRight(strings.TrimSpace(text), "/"))
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, fmt.Errorf("%s must be like https://example.com, with no password, query or fragment", what)
	}
	return u, nil
}

func (g *Gateway) route(w http.ResponseWriter, r *http.Request) {
	protect(w.Header())
	if r.ContentLength != 0 {
		// The server waits for the body even of a request that is refused.
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(g.limits.Stall)) // some wrapped writers have none
	}
	if refusal := g.site.admit(w, r, g.auth.open()); refusal != nil {
		refusal.write(w, r)
		return
	}
	if g.site.preflight(w, r) {
		return
	}
	if _, pattern := g.mux.Handler(r); pattern == "" {
		g.unrouted(w, r).write(w, r)
		return
	}
	g.mux.ServeHTTP(w, r)
}

// unrouted stands in for the mux's own refusals, which are plain text.
func (g *Gateway) unrouted(w http.ResponseWriter, r *http.Request) *problem {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodDelete} {
		if _, pattern := g.mux.Handler(&http.Request{Method: method, URL: r.URL}); pattern != "" {
			allowed = append(allowed, method)
		}
	}
	if len(allowed) == 0 {
		return noRoute.because("there is nothing at %.200q; openapi.json lists the routes", r.URL.Path)
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	return wrongMethod.because("%.200q takes %s", r.URL.Path, strings.Join(allowed, " and "))
}

// EndStreams ends every event stream and wait, now and from now on, so that
// their clients go on at another replica. Give it to
// [http.Server.RegisterOnShutdown], or a shutdown waits for them. It also ends the gateway's checks of schedules, and its connection to Slack.
func (g *Gateway) EndStreams() { g.stop() }
