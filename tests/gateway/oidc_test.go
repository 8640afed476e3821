package gateway_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents/gateway"
)

func (f *fixture) bearing(token string) *caller { return &caller{f: f, token: token} }

func TestOnlyTheIssuersValidTokensCount(t *testing.T) {
	i := newIssuer(t)
	f := setUp(t, withIssuer(i))
	for _, audience := range []any{clientID, "api", []string{"other", "api"}} {
		me := decode[gateway.Identity](f.bearing(i.token(claims{"aud": audience})).get("/v1/me"))
		require.Equal(t, gateway.Identity{Name: "analyst", Roles: []gateway.Role{gateway.RoleUser}}, me)
	}

	withPublicKey := hmac.New(sha256.New, issuerKey().N.Bytes())
	symmetric := i.unsigned("HS256")
	withPublicKey.Write([]byte(symmetric))
	valid := i.token()
	for name, c := range map[string]struct{ token, says string }{
		"expired":         {i.token(claims{"exp": time.Now().Add(-time.Minute).Unix()}), "expired"},
		"never expiring":  {i.token(claims{"exp": 0}), "expired"},
		"not yet valid":   {i.token(claims{"nbf": time.Now().Add(time.Hour).Unix()}), "could not be verified"},
		"wrong audience":  {i.token(claims{"aud": "other"}), "audience"},
		"empty audience":  {i.token(claims{"aud": ""}), "audience"},
		"wrong issuer":    {i.token(claims{"iss": i.url + "/other"}), "could not be verified"},
		"unsigned":        {i.unsigned("none") + ".", "could not be verified"},
		"stripped":        {i.unsigned("RS256") + ".", "could not be verified"},
		"symmetric":       {symmetric + "." + base64URL(withPublicKey.Sum(nil)), "could not be verified"},
		"another key":     {signed(foreignKey(), i.unsigned("RS256")), "could not be verified"},
		"changed":         {i.unsigned("RS256", claims{"roles": "operator"}) + valid[strings.LastIndex(valid, "."):], "could not be verified"},
		"nameless":        {i.token(claims{"sub": ""}), "no name"},
		"no token at all": {"abcdefghijklmnopqrstuvwxyz", "not known"},
	} {
		got := f.bearing(c.token).get("/v1/me")
		assert.Equal(t, http.StatusUnauthorized, got.status, name)
		assert.Contains(t, got.body, c.says, name)
		assert.Equal(t, "Bearer", got.header.Get("WWW-Authenticate"))
	}
	f.bearing(i.token(claims{"roles": []string{"guest"}})).get("/v1/me").refused(403, "forbidden", "no role")
}

func TestClaimsGiveNamesAndRoles(t *testing.T) {
	i := newIssuer(t)
	f := setUp(t, withIssuer(i), func(f *fixture) {
		f.options.OIDC.NameClaim, f.options.OIDC.RolesClaim = "email", "realm.groups"
		f.options.OIDC.Roles = map[gateway.Role][]string{gateway.RoleUser: {"*"}, gateway.RoleApprover: {"treasury"}}
	})
	person := claims{"email": "treasurer@bank.example", "email_verified": true, "realm": claims{"groups": []string{"treasury", "operator"}}}
	require.Equal(t, gateway.Identity{Name: "treasurer@bank.example", Roles: []gateway.Role{gateway.RoleUser, gateway.RoleApprover}},
		decode[gateway.Identity](f.bearing(i.token(person)).get("/v1/me")))
	f.bearing(i.token(person, claims{"email_verified": false})).get("/v1/me").refused(401, "unauthenticated", "not verified")
}

func TestSignInFinishesOnlyWhereItBegan(t *testing.T) {
	i := newIssuer(t)
	f := setUp(t, withIssuer(i))
	begin := func() (cookie, callback string) {
		began := f.nobody.get("/auth/oidc").is(303)
		visit, err := http.NewRequestWithContext(f.ctx, http.MethodGet, began.header.Get("Location"), nil)
		require.NoError(t, err)
		cookie, _, _ = strings.Cut(began.header.Get("Set-Cookie"), ";")
		return cookie, strings.TrimPrefix(f.nobody.send(visit).header.Get("Location"), f.url)
	}
	fails := func(cookie, callback, why string) {
		t.Helper()
		got := f.nobody.get(callback, "Cookie", cookie).is(303)
		failure, _, _ := strings.Cut(got.header.Values("Set-Cookie")[1], ";")
		require.Contains(t, f.nobody.get("/auth/methods", "Cookie", failure).body, why)
		require.NotContains(t, strings.Join(got.header.Values("Set-Cookie"), "\n"), "perdure-token")
	}

	cookie, callback := begin()
	otherCookie, _ := begin()
	fails("", callback, "not begun in this browser")
	fails(otherCookie, callback, "not begun in this browser")
	fails(cookie, callback+"&error=access_denied", "access_denied")
	done := f.nobody.get(callback, "Cookie", cookie).is(303)
	require.Equal(t, f.url+"/", done.header.Get("Location"))
	token, _, _ := strings.Cut(done.header.Values("Set-Cookie")[1], ";")
	require.Contains(t, f.nobody.get("/v1/me", "Cookie", token).is(200).body, "analyst")
	fails(cookie, callback, "invalid_grant")

	for why, person := range map[string]claims{"another sign-in": {"nonce": "old"}, "fewer claims": {"groups": strings.Repeat("g", 4000)}} {
		i.signsIn(person)
		cookie, callback = begin()
		fails(cookie, callback, why)
	}
}
