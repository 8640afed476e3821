package cli_test

import (
	"crypto/rand"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
)

// hosted puts before Temporal what a hosted service does: TLS, an API key, and no operator API.
func hosted(t *testing.T, temporal, apiKey string) (address, certificate string) {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: temporal})
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	proxy.Transport, proxy.ErrorLog = transport, log.New(io.Discard, "", 0)
	// A gRPC error has only headers, and must not be flushed before its stream ends.
	proxy.ModifyResponse = func(r *http.Response) error {
		if r.Header.Get("Grpc-Status") != "" {
			r.ContentLength = 0
		}
		return nil
	}
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		refuse := func(code codes.Code) {
			w.Header().Set("Content-Type", "application/grpc")
			w.Header().Set("Grpc-Status", fmt.Sprint(int(code)))
		}
		switch {
		case r.Header.Get("Authorization") != "Bearer "+apiKey:
			refuse(codes.Unauthenticated)
		case strings.Contains(r.URL.Path, "OperatorService"):
			refuse(codes.PermissionDenied)
		default:
			proxy.ServeHTTP(w, r)
		}
	}))
	front.EnableHTTP2, front.Config.ErrorLog = true, proxy.ErrorLog
	front.StartTLS()
	t.Cleanup(front.Close)
	certificate = filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}), 0o600))
	return front.Listener.Addr().String(), certificate
}

// Rules: S3.
func TestTemporalsOwnSettingsReachAHostedCluster(t *testing.T) {
	administrator, apiKey := newSite(t), rand.Text()
	address, certificate := hosted(t, administrator.address, apiKey)
	s := administrator.with("TEMPORAL_ADDRESS="+address, "TEMPORAL_API_KEY="+apiKey, "TEMPORAL_TLS_SERVER_CA_CERT_PATH="+certificate)

	administrator.register(30 * 24 * time.Hour)
	require.Eventually(t, func() bool { return strings.Contains(s.perdure("doctor").out, "missing") }, patience, 200*time.Millisecond)
	s.check("attributes:failed archive:changed", "setup").says("attributes", "administrator", "PerdureUpdatedAt (Datetime)")
	administrator.check("attributes:changed", "setup")
	s.startWorker()
	s.converse()
	s.check("", "doctor").says("server", "over TLS").says("attributes", "types are unchecked")

	config := filepath.Join(t.TempDir(), "temporal.toml")
	const profile = "[profile.prod]\naddress = %q\nnamespace = %q\napi_key = %q\n[profile.prod.tls]\nserver_ca_cert_path = %q\n"
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, profile, address, s.namespace, apiKey, certificate), 0o600))
	fromFile := site{t: t}.with("TEMPORAL_CONFIG_FILE="+config, "TEMPORAL_PROFILE=prod", "PERDURE_ARCHIVE=file://"+s.archive)
	fromFile.perdure("result", "first").exits(0).prints("1: hello\n")

	wrongKey := rand.Text()
	o := s.with("TEMPORAL_API_KEY=" + wrongKey).perdure("doctor").exits(1)
	require.Regexp(t, `failed +server .*refuses this client.*\n.*TEMPORAL_API_KEY`, o.out)
	require.NotContains(t, o.out+o.log, wrongKey)
	untrusting := administrator.with("TEMPORAL_ADDRESS="+address, "TEMPORAL_API_KEY="+apiKey)
	require.Regexp(t, `failed +server .*certificate.*\n.*TEMPORAL_TLS_SERVER_CA_CERT_PATH`, untrusting.perdure("doctor").exits(1).out)
}
