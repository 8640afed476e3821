package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/oauth"
)

const (
	// serverFlowCookie ties a sign-in to the browser that began it, so that nobody can be lured into lending their account.
	serverFlowCookie = "perdure-server-sign-in"
	serverReturnPath = "/auth/mcp"
)

type newSignIn struct {
	Source string `json:"source" jsonschema:"The id of one of the callback's sources."`
}

type begunSignIn struct {
	URL string `json:"url,omitempty" jsonschema:"Where this browser is to go. It is absent if the caller has signed in meanwhile."`
}

// mustBeOwner leaves out operators, whose own accounts would become the owner's.
func (c *call) mustBeOwner() error {
	if !c.auth.open() && c.info.Owner != "" && !c.isOwner(c.info.Owner) {
		return forbidden.because("only the session's owner can sign in for it")
	}
	return nil
}

func (c *call) beginServerSignIn(in newSignIn) (*begunSignIn, error) {
	if c.site.url == nil && !isLoopback(c.r.Host) {
		return nil, noRoute.because("signing in to a server needs a gateway that has its own URL")
	}
	begun, err := c.session.BeginSignIn(c.ctx, c.callback.Callback.ID, in.Source, c.address()+serverReturnPath)
	if err != nil || begun.URL == "" {
		return &begunSignIn{}, err
	}
	cookie := c.site.cookie(c.r, serverFlowCookie, begun.Flow+"."+url.QueryEscape(c.session.ID()))
	if cookie.MaxAge = int(oauth.FlowLifetime.Seconds()); len(cookie.Value) > cookieBytes {
		return nil, fmt.Errorf("%w: the server's scopes and client are too long for a cookie", agents.ErrSignInFailed)
	}
	http.SetCookie(c.w, cookie)
	return &begunSignIn{begun.URL}, nil
}

// finishServerSignIn leads to the session in the console, whose card shows a failure.
func (c *call) finishServerSignIn() error {
	flow, escaped, _ := strings.Cut(c.site.readCookie(c.r, serverFlowCookie), ".")
	id, _ := url.QueryUnescape(escaped) // a damaged one is none
	if id == "" {
		return invalid.because("this sign-in was not begun in this browser, or took too long")
	}
	http.SetCookie(c.w, c.site.cookie(c.r, serverFlowCookie, ""))
	if err := c.client.Session(id).FinishSignIn(c.ctx, flow, c.query); errors.Is(err, agents.ErrSessionNotFound) || errors.Is(err, agents.ErrInvalidArgument) {
		// The reply is the same, so that nobody learns from it which sessions exist.
		return invalid.because("this sign-in was not begun in this browser, or its session is gone")
	} else if err != nil {
		http.SetCookie(c.w, c.site.cookie(c.r, failureCookie, url.QueryEscape(c.explain(err).Detail)))
	}
	http.Redirect(c.w, c.r, c.address()+"/#/sessions/"+url.PathEscape(id), http.StatusSeeOther)
	return nil
}

// address returns where the caller reaches the gateway.
func (c *call) address() string {
	own := &url.URL{Scheme: "http", Host: c.r.Host}
	if c.r.TLS != nil {
		own.Scheme = "https"
	}
	return cmp.Or(c.site.url, own).String()
}

func (c *call) signOutOfServers() (nothing, error) {
	owner := cmp.Or(c.query.Get(tokenOwnerParameter.Name), c.who.Name)
	if !c.isOwner(owner) && !c.who.has(RoleOperator) {
		return nothing{}, forbidden.because("only an operator may name another owner")
	}
	return nothing{}, c.client.SignOut(c.ctx, owner)
}
