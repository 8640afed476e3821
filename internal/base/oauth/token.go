package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/perdure-run/agents/internal/base/outbound"
)

const (
	// refreshLease is how long others wait for a worker that is refreshing.
	refreshLease = 2*requestTimeout + 5*time.Second
	// A token that is refused this soon after its issue would not be better for another refresh.
	freshFor = 5 * time.Second
)

// Token returns the access token, refreshed if it has run out or is the one that the server has refused.
// It is empty if the person has to sign in.
func (a Account) Token(ctx context.Context, refused string) (string, error) {
	for {
		r, err := a.read(ctx)
		if err != nil || r.Grant == nil {
			return "", err
		}
		switch token := r.Grant.Token; {
		case token.Valid() && token.AccessToken != refused:
			return token.AccessToken, nil
		case token.RefreshToken == "", token.AccessToken == refused && time.Since(r.Grant.Issued) < freshFor:
			return "", nil
		case time.Since(r.Refreshing) < refreshLease:
			select {
			case <-time.After(100 * time.Millisecond):
				continue
			case <-ctx.Done():
				return "", ctx.Err()
			}
		}
		r.Refreshing = time.Now()
		if won, err := a.replace(ctx, &r); err != nil {
			return "", err
		} else if won {
			return a.refresh(ctx, r.Grant)
		}
	}
}

func (a Account) refresh(ctx context.Context, old *grant) (token string, err error) {
	// A new refresh token that was dropped would sign the person out.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), refreshLease)
	defer cancel()
	// Of the library's ways to ask for a token, only this one can name the resource, as MCP requires.
	asker := clientcredentials.Config{
		ClientID: old.Config.ClientID, ClientSecret: old.Config.ClientSecret, TokenURL: old.Config.Endpoint.TokenURL, AuthStyle: old.Config.Endpoint.AuthStyle,
		EndpointParams: url.Values{"grant_type": {"refresh_token"}, "refresh_token": {old.Token.RefreshToken}, "resource": {old.Resource}},
	}
	next := old
	fresh, err := asker.Token(context.WithValue(ctx, oauth2.HTTPClient, a.client()))
	switch refusal, _ := errors.AsType[*oauth2.RetrieveError](err); {
	case err == nil:
		fresh.RefreshToken, token = cmp.Or(fresh.RefreshToken, old.Token.RefreshToken), fresh.AccessToken
		next = &grant{Config: old.Config, Resource: old.Resource, Token: fresh, Issued: time.Now()}
	case refusal != nil && isFinal(refusal):
		next, err = nil, nil
	default:
		err = explain(err)
	}
	_, unkept := backoff.Retry(ctx, func() (struct{}, error) {
		return struct{}{}, a.change(ctx, func(r *record) {
			// The person may have signed out, or in again, meanwhile.
			if r.Grant != nil && r.Grant.Token.RefreshToken == old.Token.RefreshToken {
				r.Grant, r.Refreshing = next, time.Time{}
			}
		})
	})
	return token, errors.Join(err, unkept)
}

// isFinal reports that the grant is dead. Servers say so with many a status, even 200.
func isFinal(refusal *oauth2.RetrieveError) bool {
	status := refusal.Response.StatusCode
	return status == http.StatusBadRequest || status == http.StatusUnauthorized || refusal.ErrorCode == "invalid_grant" || refusal.ErrorCode == "bad_refresh_token"
}

// explain never repeats a token endpoint's answer, which may quote a secret.
func explain(err error) error {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return fmt.Errorf("the authorization server answered %d %.40s", refusal.Response.StatusCode, refusal.ErrorCode)
	}
	return fmt.Errorf("the authorization server gave no token: %s", outbound.NetworkError(err))
}
