package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"
)

// FlowLifetime is how long a person has to sign in once they have begun.
const FlowLifetime = 15 * time.Minute

// A Flow is a sign-in under way. It is secret.
type Flow struct {
	Config   oauth2.Config `json:"config"`
	Resource string        `json:"resource"`
	Issuer   string        `json:"issuer"`
	// NamesItself says that the issuer has promised to be named in its answer, as in RFC 9207.
	NamesItself bool      `json:"names_itself,omitempty"`
	State       string    `json:"state"`
	Verifier    string    `json:"verifier"`
	Begun       time.Time `json:"begun"`
}

// IsWanted reports whether the person has yet to sign in.
func (a Account) IsWanted(ctx context.Context) (bool, error) {
	r, err := a.read(ctx)
	return r.Wanted != nil, err
}

// Begin returns nil if no sign-in is wanted.
func (a Account) Begin(ctx context.Context, redirect string) (*Flow, error) {
	r, err := a.read(ctx)
	if err != nil || r.Wanted == nil {
		return nil, err
	}
	d := r.Wanted
	f := &Flow{
		Resource: d.Resource, Issuer: d.Authority.Issuer, NamesItself: d.Authority.AuthorizationResponseIssParameterSupported,
		State: rand.Text(), Verifier: oauth2.GenerateVerifier(), Begun: time.Now(),
		Config: oauth2.Config{
			ClientID: d.Client.ID, ClientSecret: d.Client.Secret, RedirectURL: redirect, Scopes: d.Scopes,
			Endpoint: oauth2.Endpoint{AuthURL: d.Authority.AuthorizationEndpoint, TokenURL: d.Authority.TokenEndpoint},
		},
	}
	method := d.method()
	// An id that is an address stands for a document about the client, which not every server reads.
	if d.Client.ID == "" || (strings.HasPrefix(d.Client.ID, "https://") && d.Client.Secret == "" && !d.Authority.ClientIDMetadataDocumentSupported) {
		registered, err := a.register(ctx, d, redirect)
		if err != nil {
			return nil, err
		}
		f.Config.ClientID, f.Config.ClientSecret, method = registered.ClientID, registered.ClientSecret, cmp.Or(registered.TokenEndpointAuthMethod, method)
	}
	// Left to guess, the library would spend a code or a refresh token twice.
	if f.Config.Endpoint.AuthStyle = oauth2.AuthStyleInParams; method == "client_secret_basic" && f.Config.ClientSecret != "" {
		f.Config.Endpoint.AuthStyle = oauth2.AuthStyleInHeader
	}
	return f, nil
}

// method returns how a client proves itself to the token endpoint.
func (d *demand) method() string {
	for _, method := range []string{"client_secret_basic", "client_secret_post", "none"} {
		if slices.Contains(d.Authority.TokenEndpointAuthMethodsSupported, method) {
			return method
		}
	}
	return "client_secret_basic"
}

func (a Account) register(ctx context.Context, d *demand, redirect string) (*oauthex.ClientRegistrationResponse, error) {
	if d.Authority.RegistrationEndpoint == "" {
		return nil, errors.New("the authorization server takes only clients that are registered with it; give the MCP server's settings a client id")
	}
	client := &oauthex.ClientRegistrationMetadata{
		ClientName: "Perdure", RedirectURIs: []string{redirect}, TokenEndpointAuthMethod: d.method(), ApplicationType: "web",
		GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
	}
	if to, err := url.Parse(redirect); err == nil && isLocal(to) {
		client.ApplicationType = "native"
	}
	registered, err := oauthex.RegisterClient(ctx, d.Authority.RegistrationEndpoint, client, a.client())
	if err != nil {
		return nil, fmt.Errorf("registering with the authorization server: %w", err)
	}
	return registered, nil
}

// URL returns where the person's browser is to go.
func (f *Flow) URL() string {
	return f.Config.AuthCodeURL(f.State, oauth2.S256ChallengeOption(f.Verifier), oauth2.SetAuthURLParam("resource", f.Resource))
}

// Finish takes the query with which the browser came back, and stores the tokens.
func (a Account) Finish(ctx context.Context, f *Flow, query url.Values) error {
	switch issuer := query.Get("iss"); {
	case query.Get("state") != f.State || time.Since(f.Begun) > FlowLifetime:
		return errors.New("this sign-in was not begun here, or took too long")
	case issuer != f.Issuer && (issuer != "" || f.NamesItself):
		return errors.New("the answer is not from the authorization server that was asked")
	case query.Has("error"):
		return fmt.Errorf("the authorization server refused: %.200s", cmp.Or(query.Get("error_description"), query.Get("error")))
	}
	token, err := f.Config.Exchange(context.WithValue(ctx, oauth2.HTTPClient, a.client()), query.Get("code"),
		oauth2.VerifierOption(f.Verifier), oauth2.SetAuthURLParam("resource", f.Resource))
	if err != nil {
		return explain(err)
	}
	return a.change(ctx, func(r *record) {
		r.Wanted, r.Grant, r.Refreshing = nil, &grant{Config: f.Config, Resource: f.Resource, Token: token, Issued: time.Now()}, time.Time{}
	})
}
