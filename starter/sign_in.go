package starter

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/oauth"
	"github.com/perdure-run/agents/internal/store/archive"
)

// A SignIn is under way between a session's owner and an MCP server's authorization server.
type SignIn struct {
	// URL is where the owner's browser is to go. It is empty if they have signed in meanwhile, and nothing is left to do.
	URL string
	// Flow is for [Session.FinishSignIn], and is encrypted. Keep it with that browser alone, as in a
	// cookie: whoever is led to URL gives their account to the session's owner.
	Flow string
}

type signInFlow struct {
	Callback string      `json:"callback"`
	Server   string      `json:"server"`
	Flow     *oauth.Flow `json:"flow"`
}

// BeginSignIn begins to sign the session's owner in to a source of an open callback, one whose OAuth is set.
// The browser comes back to redirectURL within 15 minutes.
func (s *Session) BeginSignIn(ctx context.Context, callbackID, sourceID, redirectURL string) (*SignIn, error) {
	state, err := s.Callback(ctx, callbackID)
	if err != nil {
		return nil, err
	} else if state == nil || state.Resolution != "" {
		return nil, fmt.Errorf("%w: session %q has no open callback %.200q", agents.ErrInvalidArgument, s.id, callbackID)
	}
	i := slices.IndexFunc(state.Callback.Sources, func(source agents.SignInSource) bool { return source.ID == sourceID && source.OAuth != "" })
	if i < 0 {
		return nil, fmt.Errorf("%w: %s asks for no OAuth sign-in to %.200q", agents.ErrInvalidArgument, callbackID, sourceID)
	}
	vault, err := s.vault(ctx)
	if err != nil {
		return nil, err
	}
	begun := signInFlow{Callback: callbackID, Server: state.Callback.Sources[i].OAuth}
	if begun.Flow, err = (oauth.Account{Vault: vault, Server: begun.Server}).Begin(ctx, redirectURL); err != nil {
		return nil, signInError(err)
	} else if begun.Flow == nil {
		return &SignIn{}, s.answerSignIn(ctx, vault, callbackID)
	}
	data, err := json.Marshal(begun)
	return &SignIn{URL: begun.Flow.URL(), Flow: base64.RawURLEncoding.EncodeToString(vault.Seal(data))}, err
}

// FinishSignIn takes the query with which the browser came back, and stores the
// owner's tokens. Once they have signed in to all of the callback's sources, it answers that.
func (s *Session) FinishSignIn(ctx context.Context, flow string, query url.Values) error {
	vault, err := s.vault(ctx)
	if err != nil {
		return err
	}
	var begun signInFlow
	data, err := base64.RawURLEncoding.DecodeString(flow)
	if err == nil {
		data, err = vault.Open(data)
	}
	if err != nil || json.Unmarshal(data, &begun) != nil {
		return fmt.Errorf("%w: this sign-in was not begun for the session's owner", agents.ErrInvalidArgument)
	}
	if err := (oauth.Account{Vault: vault, Server: begun.Server}).Finish(ctx, begun.Flow, query); err != nil {
		return signInError(err)
	}
	return s.answerSignIn(ctx, vault, begun.Callback)
}

func signInError(err error) error {
	if errors.Is(err, archive.ErrUnavailable) {
		return err
	}
	return fmt.Errorf("%w: %w", agents.ErrSignInFailed, err)
}

func (s *Session) answerSignIn(ctx context.Context, vault oauth.Vault, callbackID string) error {
	state, err := s.Callback(ctx, callbackID)
	if state == nil {
		return err
	}
	answer := agents.SignedIn(nil, nil)
	for _, source := range state.Callback.Sources {
		if wanted, err := (oauth.Account{Vault: vault, Server: source.OAuth}).IsWanted(ctx); wanted || err != nil || source.OAuth == "" {
			return err
		}
		answer.Connected = append(answer.Connected, source.ID)
	}
	answer.By = s.client.person
	if _, err = s.Answer(ctx, callbackID, answer, nil); errors.Is(err, agents.ErrPending) {
		return nil
	}
	return err
}

func (s *Session) vault(ctx context.Context) (*archive.Vault, error) {
	info, err := s.Info(ctx)
	if err != nil {
		return nil, err
	}
	return s.client.archive.Vault(info.Owner, s.id), nil
}

// SignOut forgets an owner's tokens for all MCP servers. It revokes nothing.
func (c *Client) SignOut(ctx context.Context, owner string) error {
	if owner == "" {
		return fmt.Errorf("%w: signing out needs an owner", agents.ErrInvalidArgument)
	}
	return c.archive.Vault(owner, "").Erase(ctx)
}
