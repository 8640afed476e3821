package gateway_test

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/perdure-run/agents/gateway"
)

const clientID, clientSecret = "console", "the-client-secret"

var issuerKey, foreignKey = sync.OnceValue(newKey), sync.OnceValue(newKey)

func newKey() *rsa.PrivateKey {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		panic(err)
	}
	return key
}

var base64URL = base64.RawURLEncoding.EncodeToString

type claims map[string]any

// An issuer is an OpenID provider on loopback. It signs in whoever comes, with the claims that it was last given.
type issuer struct {
	url string

	mu     sync.Mutex
	person claims
	// grants holds the authorization request of each unused code.
	grants map[string]url.Values
}

func newIssuer(t *testing.T) *issuer {
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	i := &issuer{url: server.URL, grants: map[string]url.Values{}}
	mux.HandleFunc("/.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, object("issuer", i.url, "jwks_uri", i.url+"/keys", "authorization_endpoint", i.url+"/authorize",
			"token_endpoint", i.url+"/token", "id_token_signing_alg_values_supported", []string{"RS256", "HS256", "none"}))
	})
	mux.HandleFunc("/keys", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, object("keys", []claims{{"kty": "RSA", "kid": "1", "e": "AQAB", "n": base64URL(issuerKey().N.Bytes())}}))
	})
	mux.HandleFunc("/authorize", i.authorize)
	mux.HandleFunc("/token", i.redeem)
	return i
}

func withIssuer(i *issuer) func(*fixture) {
	return func(f *fixture) {
		f.options.URL = f.url + f.prefix
		f.options.OIDC = &gateway.OIDC{Issuer: i.url, ClientID: clientID, ClientSecret: clientSecret, Audience: "api"}
	}
}

func (i *issuer) signsIn(person claims) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.person = person
}

func (i *issuer) authorize(w http.ResponseWriter, r *http.Request) {
	i.mu.Lock()
	defer i.mu.Unlock()
	code, asked := rand.Text(), r.URL.Query()
	i.grants[code] = asked
	http.Redirect(w, r, asked.Get("redirect_uri")+"?"+url.Values{"code": {code}, "state": {asked.Get("state")}}.Encode(), http.StatusFound)
}

func (i *issuer) redeem(w http.ResponseWriter, r *http.Request) {
	i.mu.Lock()
	defer i.mu.Unlock()
	asked, proof := i.grants[r.FormValue("code")], sha256.Sum256([]byte(r.FormValue("code_verifier")))
	delete(i.grants, r.FormValue("code"))
	w.Header().Set("Content-Type", "application/json")
	if _, secret, _ := r.BasicAuth(); secret != clientSecret || asked.Get("code_challenge") != base64URL(proof[:]) {
		w.WriteHeader(http.StatusBadRequest)
		_, _ = io.WriteString(w, `{"error":"invalid_grant"}`)
		return
	}
	_, _ = io.WriteString(w, object("access_token", "opaque", "token_type", "Bearer", "id_token", i.token(claims{"nonce": asked.Get("nonce")}, i.person)))
}

// unsigned returns the header and claims of a valid token for a user, with changes.
func (i *issuer) unsigned(algorithm string, changes ...claims) string {
	all := claims{"iss": i.url, "aud": clientID, "sub": "analyst", "roles": []string{"user"}, "exp": time.Now().Add(time.Hour).Unix()}
	for _, change := range changes {
		maps.Copy(all, change)
	}
	return base64URL([]byte(object("alg", algorithm, "kid", "1"))) + "." + base64URL([]byte(encode(all)))
}

func (i *issuer) token(changes ...claims) string {
	return signed(issuerKey(), i.unsigned("RS256", changes...))
}

func signed(key *rsa.PrivateKey, text string) string {
	sum := sha256.Sum256([]byte(text))
	signature, err := rsa.SignPKCS1v15(nil, key, crypto.SHA256, sum[:])
	if err != nil {
		panic(err)
	}
	return text + "." + base64URL(signature)
}
