package rig

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/oauth2"
)

// A Bank is an MCP server on the official SDK, behind a scripted OAuth server that asks nothing of the person
// and takes each refresh token once. Its tool whoami tells the number of the sign-in, and repeats the token.
type Bank struct {
	// URL is the MCP server's.
	URL string

	mu sync.Mutex
	// These hold the number of a sign-in by its tokens.
	access, refresh map[string]int
	challenges      map[string]string
	signIns, reuses int
	refuses         bool
}

// TokenPrefix begins all of a bank's tokens.
const TokenPrefix = "bank-secret-"

// NewBank starts one for a test.
func NewBank(t testing.TB) *Bank {
	b := &Bank{access: map[string]int{}, refresh: map[string]int{}, challenges: map[string]string{}}
	routes := http.NewServeMux()
	site := httptest.NewServer(routes)
	t.Cleanup(site.Close)
	b.URL = site.URL + "/mcp"
	document := func(pattern string, status int, format string) {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			_, _ = fmt.Fprint(w, strings.ReplaceAll(format, "SITE", site.URL))
		})
	}
	document("GET /.well-known/oauth-protected-resource/mcp", http.StatusOK, `{"resource":"SITE/mcp","authorization_servers":["SITE"]}`)
	document("GET /.well-known/oauth-authorization-server", http.StatusOK, `{"issuer":"SITE","authorization_endpoint":"SITE/authorize",`+
		`"token_endpoint":"SITE/token","registration_endpoint":"SITE/register","code_challenge_methods_supported":["S256"]}`)
	document("POST /register", http.StatusCreated, `{"client_id":"registered","token_endpoint_auth_method":"none"}`)
	routes.HandleFunc("GET /authorize", b.authorize)
	routes.HandleFunc("POST /token", b.issue)

	server := mcp.NewServer(&mcp.Implementation{Name: "bank"}, nil)
	server.AddTool(&mcp.Tool{Name: "whoami", InputSchema: json.RawMessage(`{"type":"object"}`)}, func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		text := fmt.Sprintf("sign-in %d with %s", b.holder(req.Extra.Header), req.Extra.Header.Get("Authorization"))
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil
	})
	tools := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true})
	routes.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if b.holder(r.Header) > 0 {
			tools.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", "Bearer")
		w.WriteHeader(http.StatusUnauthorized)
	})
	return b
}

func (b *Bank) holder(header http.Header) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.access[strings.TrimPrefix(header.Get("Authorization"), "Bearer ")]
}

func (b *Bank) authorize(w http.ResponseWriter, r *http.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	back := url.Values{"state": {r.FormValue("state")}, "code": {rand.Text()}}
	if b.challenges[back.Get("code")] = r.FormValue("code_challenge"); b.refuses {
		back, b.refuses = url.Values{"state": back["state"], "error": {"access_denied"}}, false
	}
	http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+back.Encode(), http.StatusFound)
}

func (b *Bank) issue(w http.ResponseWriter, r *http.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	signIn, known := b.refresh[r.FormValue("refresh_token")]
	if known && signIn == 0 {
		b.reuses++
	} else if b.challenges[r.FormValue("code")] == oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) {
		b.signIns++
		signIn = b.signIns
	}
	if signIn == 0 || r.FormValue("resource") != b.URL {
		http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
		return
	}
	access, refresh := TokenPrefix+rand.Text(), TokenPrefix+rand.Text()
	if b.access[access], b.refresh[refresh] = signIn, signIn; known {
		b.refresh[r.FormValue("refresh_token")] = 0
	}
	// The first token of a sign-in is due for a refresh at once.
	_, _ = fmt.Fprintf(w, `{"access_token":%q,"refresh_token":%q,"token_type":"Bearer","expires_in":%d}`, access, refresh, map[bool]int{false: 1, true: 3600}[known])
}

// RefuseNext has the next sign-in end as if the person had said no.
func (b *Bank) RefuseNext() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.refuses = true
}

// Revoke forgets all tokens.
func (b *Bank) Revoke() {
	b.mu.Lock()
	defer b.mu.Unlock()
	clear(b.access)
	clear(b.refresh)
}

// Reuses counts the refresh tokens that were used again.
func (b *Bank) Reuses() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.reuses
}
