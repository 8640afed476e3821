package oauth

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

// A Client is how Perdure is known to an authorization server. With no ID it registers itself.
type Client struct {
	ID     string `json:"id,omitempty"`
	Secret string `json:"secret,omitempty"`
	// Scopes replace those that the server asks for.
	Scopes []string `json:"scopes,omitempty"`
}

// A demand is all that a sign-in needs to know.
type demand struct {
	Challenge []string               `json:"challenge"`
	Found     time.Time              `json:"found"`
	Resource  string                 `json:"resource"`
	Authority oauthex.AuthServerMeta `json:"authority"`
	Client    Client                 `json:"client"`
	Scopes    []string               `json:"scopes"`
}

// A Challenge is the WWW-Authenticate header of a refusal.
type Challenge []string

func (c Challenge) parameter(name string) string {
	parsed, _ := oauthex.ParseWWWAuthenticate(c) // a malformed one says nothing
	for _, challenge := range parsed {
		if value := challenge.Params[name]; value != "" && challenge.Scheme == "bearer" {
			return value
		}
	}
	return ""
}

// WantsScope reports whether the token is good, and only lacks a scope.
func (c Challenge) WantsScope() bool { return c.parameter("error") == "insufficient_scope" }

// demandLifetime spares a server from being explored at each step of a person who has declined to sign in.
const demandLifetime = 5 * time.Minute

// Demand records how to sign in to the server at an address, and reports whether the person has done so before.
func (a Account) Demand(ctx context.Context, address string, challenge Challenge, client Client) (again bool, _ error) {
	r, err := a.read(ctx)
	if again = r.Grant != nil; err != nil || (r.Wanted != nil && slices.Equal(r.Wanted.Challenge, challenge) && time.Since(r.Wanted.Found) < demandLifetime) {
		return again, err
	}
	d, err := a.discover(ctx, address, challenge)
	if err != nil {
		return again, err
	}
	if d.Client = client; len(client.Scopes) > 0 {
		d.Scopes = client.Scopes
	}
	if slices.Contains(d.Authority.ScopesSupported, "offline_access") {
		d.Scopes = slices.Concat(d.Scopes, []string{"offline_access"})
	}
	if again {
		d.Scopes = slices.Concat(d.Scopes, r.Grant.Config.Scopes)
	}
	d.Scopes = slices.Compact(slices.Sorted(slices.Values(d.Scopes)))
	return again, a.change(ctx, func(r *record) { r.Wanted = d })
}

func (a Account) discover(ctx context.Context, address string, challenge Challenge) (*demand, error) {
	server, err := url.Parse(address)
	if err != nil {
		return nil, errors.New("its URL is malformed")
	}
	resource, err := a.findResource(ctx, server, challenge)
	if err != nil {
		return nil, err
	}
	issuer := resource.AuthorizationServers[0]
	if !mayLeadTo(server, issuer) {
		return nil, errElsewhere
	}
	authority, err := auth.GetAuthServerMetadata(ctx, issuer, a.client())
	if err != nil {
		return nil, fmt.Errorf("its authorization server's metadata cannot be used: %w", err)
	} else if authority == nil {
		// As MCP had it in March 2025.
		authority = &oauthex.AuthServerMeta{Issuer: issuer, AuthorizationEndpoint: issuer + "/authorize", TokenEndpoint: issuer + "/token", RegistrationEndpoint: issuer + "/register"}
	}
	if !mayLeadTo(server, authority.AuthorizationEndpoint) || !mayLeadTo(server, authority.TokenEndpoint) || (authority.RegistrationEndpoint != "" && !mayLeadTo(server, authority.RegistrationEndpoint)) {
		return nil, errElsewhere
	}
	d := &demand{Challenge: challenge, Found: time.Now(), Resource: resource.Resource, Authority: *authority, Scopes: strings.Fields(challenge.parameter("scope"))}
	if len(d.Scopes) == 0 {
		d.Scopes = resource.ScopesSupported
	}
	return d, nil
}

// findResource looks in the places of RFC 9728, in MCP's order. A server with no such document is its own authority.
func (a Account) findResource(ctx context.Context, server *url.URL, challenge Challenge) (*oauthex.ProtectedResourceMetadata, error) {
	origin := server.Scheme + "://" + server.Host
	whole, wellKnown := origin+server.EscapedPath(), origin+"/.well-known/oauth-protected-resource"
	named := challenge.parameter("resource_metadata")
	var refusal error
	for _, place := range [][2]string{{named, whole}, {named, origin}, {wellKnown + server.EscapedPath(), whole}, {wellKnown, origin}, {wellKnown, whole}} {
		if !mayLeadTo(server, place[0]) {
			continue
		}
		found, err := oauthex.GetProtectedResourceMetadata(ctx, place[0], place[1], a.client())
		if err == nil && found != nil && len(found.AuthorizationServers) > 0 {
			return found, nil
		} else if refusal == nil {
			refusal = err
		}
	}
	if named != "" {
		return nil, errors.Join(errors.New("the metadata that it names cannot be used"), refusal)
	}
	return &oauthex.ProtectedResourceMetadata{Resource: whole, AuthorizationServers: []string{origin}}, nil
}

var errElsewhere = errors.New("its authorization server must be at a name with https://, unless both are on this machine")

// mayLeadTo keeps a server elsewhere from sending requests in the clear, or to this machine's own services.
func mayLeadTo(server *url.URL, address string) bool {
	to, err := url.Parse(address)
	switch {
	case err != nil || to.Host == "" || (to.Scheme != "https" && to.Scheme != "http"):
		return false
	case isLocal(to):
		return isLocal(server)
	}
	_, err = netip.ParseAddr(to.Hostname())
	return to.Scheme == "https" && (err != nil || to.Host == server.Host)
}

func isLocal(u *url.URL) bool {
	ip, err := netip.ParseAddr(u.Hostname())
	return strings.EqualFold(u.Hostname(), "localhost") || (err == nil && ip.IsLoopback())
}
