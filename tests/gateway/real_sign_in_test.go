package gateway_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/perdure-run/agents/tests/internal/rig"
)

func TestSigningInAtARealProviderFromBehindATLSProxy(t *testing.T) {
	f := setUp(t)
	address := rig.FreeAddress(t)
	f.url = rig.BehindTLS(t, address)
	issuer := f.glewlwyd(f.url+"/auth/callback", "clerk", "a-long-password")
	access := f.file(fmt.Sprintf("oidc: {issuer: '%s/api/oidc', client_id: %s, client_secret_env: SECRET, name_claim: name, roles: {user: ['*']}}", issuer, clientID))
	f.serve(address, []string{"SECRET=" + clientSecret}, "--access", access, "--url", f.url, "--offer", f.agent.Name)

	b := f.browse()
	b.visit("#/new")
	b.click(".door a")
	// The provider has sent the browser to its login page, which is blank here. This makes the requests that the real one does.
	b.until(`location.pathname === "/login.html"`)
	evaluate[bool](b, `(async () => {
		const send = (method, path, body) => fetch("/api/auth/" + path, {method, headers: {"Content-Type": "application/json"}, body: JSON.stringify(body)});
		await send("POST", "", {username: "clerk", password: "a-long-password"});
		await send("PUT", "grant/`+clientID+`", {scope: "openid"});
		setTimeout(() => (location = new URLSearchParams(location.search).get("callback_url") + "&g_continue"));
		return true;
	})()`)
	b.sees(".who", "clerk")
	assert.Equal(t, f.url+"/#/new", evaluate[string](b, "location.href"))
	b.say("hang")
	b.sees(".reply[aria-busy=true]", "half a")
	b.click(".interrupt")
	b.sees(".notice", "Interrupted")
}
