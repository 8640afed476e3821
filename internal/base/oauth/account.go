// Package oauth signs people in to MCP servers. No step waits for another: a worker finds out how to
// sign in, any client leads the person through it, and any worker uses and refreshes the tokens.
package oauth

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"golang.org/x/oauth2"
)

// ErrNoKeys reports an archive that would keep tokens in the clear.
var ErrNoKeys = errors.New("OAuth tokens are kept only encrypted; make a key with `perdure keygen`, and give it to every process in PERDURE_KEYS")

// A Vault keeps one person's accounts, by server.
type Vault interface {
	// Read returns the version 0 if there is none.
	Read(ctx context.Context, server string) (data []byte, version int, _ error)
	// Write reports false if another writer has had that version.
	Write(ctx context.Context, server string, version int, data []byte) (won bool, _ error)
}

type vaultKey struct{}

// WithVault returns the context of work that is done for a vault's owner.
func WithVault(ctx context.Context, vault Vault) context.Context {
	return context.WithValue(ctx, vaultKey{}, vault)
}

// VaultFrom returns nil outside a session.
func VaultFrom(ctx context.Context) Vault {
	vault, _ := ctx.Value(vaultKey{}).(Vault)
	return vault
}

// An Account is one person's at one server.
type Account struct {
	Vault  Vault
	Server string
	// Transport may be nil.
	Transport *http.Transport
}

// A record is what the vault has of an account.
type record struct {
	// Wanted is set while the server wants a sign-in.
	Wanted *demand `json:"wanted,omitempty"`
	Grant  *grant  `json:"grant,omitempty"`
	// Refreshing is when a worker began to use the refresh token, which a second use could revoke.
	Refreshing time.Time `json:"refreshing,omitzero"`
	// Writer tells apart two writers of the same news.
	Writer string `json:"writer"`

	version int
}

// A grant is what a sign-in gave, with all that it takes to refresh that.
type grant struct {
	Config   oauth2.Config `json:"config"`
	Resource string        `json:"resource"`
	Token    *oauth2.Token `json:"token"`
	Issued   time.Time     `json:"issued"`
}

func (a Account) read(ctx context.Context) (r record, err error) {
	data, version, err := a.Vault.Read(ctx, a.Server)
	if r.version = version; err == nil && version > 0 {
		err = json.Unmarshal(data, &r)
	}
	return r, err
}

// replace writes the version after the one that the record was read at.
func (a Account) replace(ctx context.Context, r *record) (won bool, _ error) {
	r.version, r.Writer = r.version+1, rand.Text()
	data, err := json.Marshal(r)
	if err != nil {
		return false, err
	}
	return a.Vault.Write(ctx, a.Server, r.version, data)
}

// change applies an edit to the latest version.
func (a Account) change(ctx context.Context, edit func(*record)) error {
	for {
		r, err := a.read(ctx)
		if err != nil {
			return err
		}
		edit(&r)
		if won, err := a.replace(ctx, &r); won || err != nil {
			return err
		}
	}
}

// requestTimeout bounds each request to an authorization server.
const requestTimeout = 10 * time.Second

// client follows no redirect, which could lead a secret elsewhere.
func (a Account) client() *http.Client {
	client := &http.Client{Timeout: requestTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	if a.Transport != nil {
		client.Transport = a.Transport
	}
	return client
}
