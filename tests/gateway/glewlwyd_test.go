package gateway_test

import (
	"crypto/x509"
	"database/sql"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"os"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"

	"github.com/perdure-run/agents/tests/internal/rig"
)

// glewlwyd starts Debian's OpenID provider, with one client and one user, and returns its URL.
func (f *fixture) glewlwyd(redirect, user, password string) string {
	program, folder, address := rig.Need(f.T, "glewlwyd"), f.TempDir(), rig.FreeAddress(f)
	schema, err := os.ReadFile("/usr/share/dbconfig-common/data/glewlwyd/install/sqlite3")
	require.NoError(f, err)
	db, err := sql.Open("sqlite", filepath.Join(folder, "db"))
	require.NoError(f, err)
	_, err = db.ExecContext(f.ctx, "PRAGMA synchronous = OFF;"+string(schema))
	require.NoError(f, err)
	require.NoError(f, db.Close())

	require.NoError(f, os.WriteFile(filepath.Join(folder, "login.html"), []byte("<p>Sign in"), 0o600))
	_, port, _ := net.SplitHostPort(address)
	url, config := "http://"+address, filepath.Join(folder, "conf")
	require.NoError(f, os.WriteFile(config, fmt.Appendf(nil, `port=%s
bind_address="127.0.0.1"
external_url="%s"
login_url="login.html"
api_prefix="api"
log_mode="console"
log_level="INFO"
cookie_secure=0
admin_scope="g_admin"
profile_scope="g_profile"
hash_algorithm="SHA512"
user_module_path="/usr/lib/glewlwyd/user"
client_module_path="/usr/lib/glewlwyd/client"
user_auth_scheme_module_path="/usr/lib/glewlwyd/scheme"
plugin_module_path="/usr/lib/glewlwyd/plugin"
static_files_path="%s"
static_files_mime_types=({extension=".html"; mime_type="text/html";});
database={type="sqlite3"; path="%[3]s/db";};
`, port, url, folder), 0o600))
	process, err := rig.StartUntil(func(line string) bool { return strings.Contains(line, "started on port") }, nil, program, "--config-file", config)
	require.NoError(f, err)
	f.Cleanup(process.Kill)
	// It says that it has started before it listens.
	f.eventually("Glewlwyd listens", func() bool {
		conn, err := new(net.Dialer).DialContext(f.ctx, "tcp", strings.TrimPrefix(url, "http://"))
		return err == nil && conn.Close() == nil
	})

	jar, err := cookiejar.New(nil)
	require.NoError(f, err)
	post := func(path, body string) {
		request, err := http.NewRequestWithContext(f.ctx, http.MethodPost, url+"/api/"+path, strings.NewReader(body))
		require.NoError(f, err)
		request.Header.Set("Content-Type", "application/json")
		response, err := (&http.Client{Jar: jar}).Do(request)
		require.NoError(f, err)
		defer response.Body.Close()
		said, _ := io.ReadAll(response.Body)
		require.Equal(f, http.StatusOK, response.StatusCode, "%s: %s\n%s", path, said, process.Output())
	}
	public, err := x509.MarshalPKIXPublicKey(issuerKey().Public())
	require.NoError(f, err)
	post("auth/", object("username", "admin", "password", "password")) // as its schema makes it
	post("mod/plugin/", object("module", "oidc", "name", "oidc", "parameters", claims{
		"iss": url + "/api/oidc", "jwt-type": "rsa", "jwt-key-size": "256", "jwks-show": true, "subject-type": "public",
		"key":  string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(issuerKey())})),
		"cert": string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public})),

		"access-token-duration": 3600, "refresh-token-duration": 3600, "code-duration": 600, "name-claim": "mandatory",
		"auth-type-code-enabled": true, "auth-type-id-token-enabled": true, "pkce-allowed": true, "pkce-required": true,
	}))
	post("client/", object("client_id", clientID, "confidential", true, "password", clientSecret, "enabled", true,
		"redirect_uri", []string{redirect}, "authorization_type", []string{"code"}, "token_endpoint_auth_method", []string{"client_secret_basic"}))
	post("user/", object("username", user, "name", user, "password", password, "enabled", true, "scope", []string{"openid", "g_profile"}))
	return url
}
