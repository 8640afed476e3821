package mcptools

import (
	"context"
	"errors"
	"net/http"
	"os"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/oauth"
	"github.com/perdure-run/agents/internal/core/limits"
)

// OAuth says how Perdure is known to a server's authorization server. With no fields set, it registers itself there.
// The tokens are kept in the archive, which must be encrypted.
type OAuth struct {
	// ClientID is one that you have registered, or the address of a client ID metadata document.
	ClientID string
	// ClientSecretEnv names the variable that holds its secret, if it has one.
	ClientSecretEnv string
	// Scopes replace those that the server asks for.
	Scopes []string
}

// challenge returns the refusal in an error, if a sign-in could put it right.
func (s *Server) challenge(err error) *statusError {
	refusal, _ := errors.AsType[*statusError](err)
	switch {
	case refusal == nil:
	case refusal.status == http.StatusUnauthorized && (s.opts.Reconnect || s.opts.OAuth != nil),
		refusal.status == http.StatusForbidden && s.opts.OAuth != nil && refusal.challenge.WantsScope():
		return refusal
	}
	return nil
}

// meet returns nil if there is now a better credential than the one that was refused, and otherwise best a sign-in.
func (s *Server) meet(ctx context.Context, refusal *statusError, refused credential, mayRefresh bool) error {
	source := agents.SignInSource{ID: s.name, Name: s.name, Mode: agents.SignInReconnect}
	signIn := func() error { return &agents.SignInError{Sources: []agents.SignInSource{source}} }
	e, isHTTP := s.endpoint.(*httpEndpoint)
	if !isHTTP || s.opts.OAuth == nil || oauth.VaultFrom(ctx) == nil {
		return signIn()
	}
	account := e.account(ctx)
	if mayRefresh && refusal.status == http.StatusUnauthorized {
		if token, err := account.Token(ctx, strings.TrimPrefix(refused.key(), "Bearer ")); err != nil {
			return noToken(err)
		} else if token != "" {
			return nil
		}
	}
	client := oauth.Client{ID: s.opts.OAuth.ClientID, Scopes: s.opts.OAuth.Scopes}
	if name := s.opts.OAuth.ClientSecretEnv; name != "" {
		if client.Secret = strings.TrimSpace(os.Getenv(name)); client.Secret == "" {
			return unset(name)
		}
	}
	again, err := account.Demand(ctx, e.url, refusal.challenge, client)
	if err != nil {
		return unusable(agents.SourceCredentialUnavailable, "it wants a sign-in, but %s", limits.Clip(refused.hide.Text(err.Error()), limits.KiB))
	}
	if source.OAuth = account.Server; !again {
		source.Mode = agents.SignInConnect
	}
	return signIn()
}

// account goes by the address, so that a token never reaches a server that has only taken another's name.
func (e *httpEndpoint) account(ctx context.Context) oauth.Account {
	return oauth.Account{Vault: oauth.VaultFrom(ctx), Server: digest(e.url + " " + e.opts.OAuth.ClientID), Transport: e.opts.Transport}
}

// token is empty for someone who has not signed in. Some servers list their tools to anyone.
func (e *httpEndpoint) token(ctx context.Context) (string, error) {
	if e.opts.Auth != nil || e.opts.AuthEnv != "" || e.opts.AuthHeader != "" {
		return "", unusable(agents.SourceCredentialUnavailable, "OAuth cannot be combined with Auth, AuthEnv or AuthHeader")
	} else if oauth.VaultFrom(ctx) == nil {
		return "", nil
	}
	token, err := e.account(ctx).Token(ctx, "")
	if err != nil {
		return "", noToken(err)
	}
	return token, nil
}

func noToken(err error) error {
	if errors.Is(err, oauth.ErrNoKeys) {
		return unusable(agents.SourceCredentialUnavailable, "%v", err)
	}
	return unusable(agents.SourceUnreachable, "the user's token cannot be had for now: %s", limits.Clip(err.Error(), limits.KiB))
}
