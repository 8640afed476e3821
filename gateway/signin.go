package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

// The console's cookie is the bearer token itself, so replicas share no secret and store nothing.
const (
	tokenCookie = "perdure-token"
	// flowCookie holds the state, nonce and PKCE verifier of a sign-in under way.
	flowCookie = "perdure-sign-in"
	// failureCookie says why a sign-in failed. In the address, anyone could put words on the sign-in page.
	failureCookie = "perdure-sign-in-failure"
	// cookieBytes is what browsers keep of a cookie, less room for its name.
	cookieBytes = 4000
)

// A caller is what the console needs to know of who is using it.
type caller struct {
	Name       string   `json:"name" jsonschema:"Empty if the gateway has no authentication."`
	Roles      []Role   `json:"roles"`
	Agents     []string `json:"agents" jsonschema:"The agents on offer. Empty means any."`
	TemporalUI string   `json:"temporal_ui,omitempty"`
}

func (c *call) me() (caller, error) {
	me := caller{Name: c.who.Name, Roles: c.who.Roles, Agents: append([]string{}, c.agents...)}
	if c.who.has(RoleOperator) {
		me.TemporalUI = c.temporalUI
	}
	return me, nil
}

type signInMethods struct {
	Token   bool   `json:"token"`
	OIDC    bool   `json:"oidc"`
	Failure string `json:"failure,omitempty" jsonschema:"Why this browser's last sign-in failed. It is given once."`
}

func (c *call) signInMethods() (signInMethods, error) {
	failure, _ := url.QueryUnescape(c.site.readCookie(c.r, failureCookie)) // a damaged one is none
	http.SetCookie(c.w, c.site.cookie(c.r, failureCookie, ""))
	return signInMethods{Token: len(c.auth.tokens) > 0, OIDC: c.auth.issuer != nil && c.site.url != nil, Failure: failure}, nil
}

// signIn turns the request's bearer token into the console's cookie.
func (c *call) signIn() (nothing, error) {
	_, token, _ := strings.Cut(c.r.Header.Get("Authorization"), " ")
	if token = strings.TrimSpace(token); token == "" || len(token) > cookieBytes {
		return nothing{}, invalid.because("signing in takes a bearer token of at most %d bytes", cookieBytes)
	}
	http.SetCookie(c.w, c.site.cookie(c.r, tokenCookie, token))
	return nothing{}, nil
}

func (c *call) signOut() (nothing, error) {
	http.SetCookie(c.w, c.site.cookie(c.r, tokenCookie, ""))
	return nothing{}, nil
}

func (c *call) oauth() (*oauth2.Config, error) {
	i := c.auth.issuer
	if i == nil || c.site.url == nil {
		return nil, noRoute.because("sign-in needs a gateway that has OIDC and its own URL")
	}
	return &oauth2.Config{
		ClientID: i.ClientID, ClientSecret: i.ClientSecret, Endpoint: i.provider.Endpoint(),
		RedirectURL: c.site.url.String() + "/auth/callback", Scopes: append([]string{oidc.ScopeOpenID}, i.Scopes...),
	}, nil
}

func (c *call) beginOIDC() error {
	config, err := c.oauth()
	if err != nil {
		return err
	}
	state, nonce, verifier := rand.Text(), rand.Text(), oauth2.GenerateVerifier()
	flow := c.site.cookie(c.r, flowCookie, state+"."+nonce+"."+verifier)
	flow.MaxAge = int((15 * time.Minute).Seconds())
	http.SetCookie(c.w, flow)
	http.Redirect(c.w, c.r, config.AuthCodeURL(state, oidc.Nonce(nonce), oauth2.S256ChallengeOption(verifier)), http.StatusSeeOther)
	return nil
}

// finishOIDC always leads to the console, which shows a failure and offers another try.
func (c *call) finishOIDC() error {
	config, err := c.oauth()
	if err != nil {
		return err
	}
	http.SetCookie(c.w, c.site.cookie(c.r, flowCookie, ""))
	if token, err := c.redeem(config); err != nil {
		http.SetCookie(c.w, c.site.cookie(c.r, failureCookie, url.QueryEscape(err.Error())))
	} else {
		http.SetCookie(c.w, c.site.cookie(c.r, tokenCookie, token))
	}
	http.Redirect(c.w, c.r, c.site.url.String()+"/", http.StatusSeeOther)
	return nil
}

func (c *call) redeem(config *oauth2.Config) (idToken string, _ error) {
	flow := strings.Split(c.site.readCookie(c.r, flowCookie), ".")
	if len(flow) != 3 || flow[0] != c.query.Get("state") {
		return "", errors.New("this sign-in was not begun in this browser, or took too long")
	}
	if c.query.Has("error") {
		return "", fmt.Errorf("the identity provider refused: %.200s", cmp.Or(c.query.Get("error_description"), c.query.Get("error")))
	}
	ctx := context.WithValue(c.ctx, oauth2.HTTPClient, c.auth.issuer.client)
	grant, err := config.Exchange(ctx, c.query.Get("code"), oauth2.VerifierOption(flow[2]))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return "", fmt.Errorf("the identity provider refused the gateway: %.200s", cmp.Or(refusal.ErrorCode, refusal.Response.Status))
	} else if err != nil {
		c.logger.WarnContext(c.ctx, "redeeming a sign-in", "error", err)
		return "", errors.New("the gateway could not reach the identity provider")
	}
	idToken, _ = grant.Extra("id_token").(string)
	switch _, nonce, err := c.auth.issuer.verify(c.ctx, idToken); {
	case err != nil:
		return "", err
	case nonce != flow[1]:
		return "", errors.New("the token is from another sign-in")
	case len(idToken) > cookieBytes:
		return "", fmt.Errorf("the token has %d bytes, and a cookie's limit is %d; have the identity provider send fewer claims", len(idToken), cookieBytes)
	}
	return idToken, nil
}
