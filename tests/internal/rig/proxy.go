package rig

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// FreeAddress returns one on loopback, for a program that cannot choose its own port and tell of it.
func FreeAddress(t testing.TB) string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

// BehindTLS puts Caddy in front of a server, with a certificate of its own that nothing trusts, and returns its URL.
func BehindTLS(t testing.TB, upstream string) string {
	caddy, home, address := Need(t, "caddy"), t.TempDir(), FreeAddress(t)
	config := filepath.Join(home, "Caddyfile")
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, `{
	admin off
	skip_install_trust
	auto_https disable_redirects
	default_sni 127.0.0.1
}
https://%s {
	bind 127.0.0.1
	tls internal
	reverse_proxy %s
}
`, address, upstream), 0o600))
	process, err := StartUntil(func(line string) bool { return strings.Contains(line, "certificate obtained successfully") },
		[]string{"HOME=" + home, "XDG_DATA_HOME=" + home, "XDG_CONFIG_HOME=" + home}, caddy, "run", "--config", config)
	require.NoError(t, err)
	t.Cleanup(process.Kill)
	return "https://" + address
}
