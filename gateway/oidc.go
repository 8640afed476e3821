package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/time/rate"
)

// OIDC lets an OpenID Connect issuer's signed tokens identify callers. With
// [Options.URL] set, the console signs in there too: register the URL followed
// by /auth/callback as a redirect address.
type OIDC struct {
	Issuer   string
	ClientID string
	// ClientSecret is empty for a public client.
	ClientSecret string
	// Audience is accepted beside ClientID, for access tokens that name the API.
	Audience string
	// Scopes are asked for at sign-in, beside openid. Nil means profile and email.
	Scopes []string
	// NameClaim holds the caller's name. Empty means sub. An email counts only if it is verified.
	NameClaim string
	// RolesClaim holds a list of values, such as groups. Dots reach into objects. Empty means roles.
	RolesClaim string
	// Roles gives each role to those with one of its values; "*" is anyone whom
	// the issuer knows. With nil, a role's value is its own name.
	Roles map[Role][]string
}

// An issuer is an OIDC provider whose configuration has been read.
type issuer struct {
	OIDC
	client   *http.Client
	provider *oidc.Provider
	verifier *oidc.IDTokenVerifier
}

const issuerTimeout = 10 * time.Second

func discover(ctx context.Context, o OIDC) (*issuer, error) {
	u, err := parseURL("the OIDC issuer", o.Issuer)
	switch {
	case err != nil:
		return nil, err
	case u.Scheme != "https" && !isLoopback(u.Host):
		return nil, errors.New("the OIDC issuer must use https")
	case o.ClientID == "":
		return nil, errors.New("OIDC needs a client id")
	}
	if err := checkRoles(slices.Sorted(maps.Keys(o.Roles))); err != nil {
		return nil, fmt.Errorf("OIDC: %w", err)
	}
	if o.Roles == nil {
		o.Roles = map[Role][]string{}
		for _, role := range allRoles {
			o.Roles[role] = []string{string(role)}
		}
	}
	if o.Scopes == nil {
		o.Scopes = []string{"profile", "email"}
	}
	o.NameClaim, o.RolesClaim = cmp.Or(o.NameClaim, "sub"), cmp.Or(o.RolesClaim, "roles")

	i := &issuer{OIDC: o, client: &http.Client{Timeout: issuerTimeout}}
	if i.provider, err = oidc.NewProvider(oidc.ClientContext(ctx, i.client), o.Issuer); err != nil {
		return nil, fmt.Errorf("reading the configuration of the OIDC issuer %s: %w", o.Issuer, err)
	}
	keys := &http.Client{Timeout: issuerTimeout, Transport: paced{rate.NewLimiter(1, 5)}}
	// The verifier knows only one audience, so verify checks it.
	i.verifier = i.provider.VerifierContext(oidc.ClientContext(context.WithoutCancel(ctx), keys), &oidc.Config{SkipClientIDCheck: true})
	return i, nil
}

// paced spares the issuer, whose keys are fetched again for every token that none of them signed.
type paced struct{ *rate.Limiter }

func (p paced) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := p.Wait(r.Context()); err != nil {
		return nil, err
	}
	return http.DefaultTransport.RoundTrip(r)
}

// verify returns errors that are fit for the caller to read.
func (i *issuer) verify(ctx context.Context, raw string) (_ Identity, nonce string, _ error) {
	token, err := i.verifier.Verify(ctx, raw)
	if _, expired := errors.AsType[*oidc.TokenExpiredError](err); expired {
		return Identity{}, "", errors.New("the token has expired")
	}
	var all claims
	if err != nil || token.Claims(&all) != nil {
		return Identity{}, "", fmt.Errorf("the token could not be verified as a valid one from %s", i.Issuer)
	}
	if !slices.Contains(token.Audience, i.ClientID) && !slices.Contains(token.Audience, cmp.Or(i.Audience, i.ClientID)) {
		return Identity{}, "", errors.New("the token is for another audience")
	}

	id := Identity{Expires: token.Expiry}
	if json.Unmarshal(all.find(i.NameClaim), &id.Name) != nil || checkName(id.Name) != nil {
		return Identity{}, "", fmt.Errorf("the token has no name in its claim %q", i.NameClaim)
	}
	if i.NameClaim == "email" && strings.Trim(string(all["email_verified"]), `"`) != "true" {
		return Identity{}, "", errors.New("the token's email is not verified")
	}
	held := append(all.list(i.RolesClaim), "*")
	for _, role := range allRoles {
		if slices.ContainsFunc(i.Roles[role], func(value string) bool { return slices.Contains(held, value) }) {
			id.Roles = append(id.Roles, role)
		}
	}
	return id, token.Nonce, nil
}

type claims map[string]json.RawMessage

// find tries the whole name first, since some issuers name claims by URLs.
func (c claims) find(name string) json.RawMessage {
	if value, ok := c[name]; ok {
		return value
	}
	var inner claims
	if outer, rest, nested := strings.Cut(name, "."); nested && json.Unmarshal(c[outer], &inner) == nil {
		return inner.find(rest)
	}
	return nil
}

// list takes a lone string for a list of one.
func (c claims) list(name string) (values []string) {
	var one string
	if json.Unmarshal(c.find(name), &one) == nil {
		return []string{one}
	}
	_ = json.Unmarshal(c.find(name), &values) // anything else gives no role
	return values
}
