package cli

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/perdure-run/agents/encryption"
	"github.com/perdure-run/agents/internal/host/target"
	"github.com/perdure-run/agents/internal/store/crypt"
)

const (
	tokenVariable = "PERDURE_CODEC_TOKEN"
	shortestToken = 16
)

func (a *app) keygenCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "keygen",
		Short:   "Print a new encryption key",
		Long:    "Print a new encryption key, for " + crypt.Variable + ". Keep a copy: what it encrypts cannot be read without it.",
		Example: "  (umask 077; perdure keygen > perdure.key)\n  export " + crypt.Variable + `="$(cat perdure.key)"`,
		Args:    arguments(),
		Run: func(*cobra.Command, []string) {
			if key := encryption.NewKey(); a.json {
				writeJSON(a.out, map[string]string{"type": "key", "key": key})
			} else {
				a.out.linef("%s", key)
			}
		},
	}
}

func (a *app) codecCommand() *cobra.Command {
	var address string
	var origins []string
	cmd := &cobra.Command{
		Use:   "codec",
		Short: "Let operators read encrypted payloads in the Temporal UI",
		Long: `Serve Temporal's codec protocol with the keys in ` + crypt.Variable + `, to those who have the
token in ` + tokenVariable + `.

In the UI, set the codec server's endpoint to http://ADDRESS/TOKEN. The temporal
command takes --codec-endpoint http://ADDRESS --codec-auth "Bearer TOKEN".
Off loopback, put it behind a proxy that speaks TLS.`,
		Args: arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error { return a.codec(cmd.Context(), address, origins) },
	}
	cmd.Flags().StringVar(&address, "listen", "127.0.0.1:8250", "the `address` to listen on")
	cmd.Flags().StringArrayVar(&origins, "origin", []string{"http://127.0.0.1:8233", "http://localhost:8233"}, "the `origin` of a Temporal UI; may be repeated")
	return cmd
}

func (a *app) codec(ctx context.Context, address string, origins []string) error {
	keys, err := target.Keys(nil)
	token := strings.TrimSpace(os.Getenv(tokenVariable))
	switch {
	case err != nil:
		return err
	case keys == nil:
		return fmt.Errorf("%s is not set, so there is nothing to decrypt with", crypt.Variable)
	case len(token) < shortestToken:
		return fmt.Errorf("set %s to a secret of at least %d characters, for operators to present", tokenVariable, shortestToken)
	}
	for i, origin := range origins {
		origins[i] = strings.ToLower(strings.TrimSuffix(origin, "/"))
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return advisedError{err, "Choose another address with --listen."}
	}
	options := encryption.CodecOptions{Origins: origins, Authorize: func(r *http.Request) bool { return presents(r, token) }}
	to, err := target.Locate(a.data)
	if err == nil {
		options.Archive, err = to.OpenArchive(ctx)
	}
	if err != nil {
		a.log.linef("Signals cannot be sent through this endpoint, since it cannot check its key against the archive: %v", err)
	} else {
		defer func() { _ = options.Archive.Close() }()
	}
	server := &http.Server{
		Handler:           keys.CodecHandler(options),
		ReadHeaderTimeout: 10 * time.Second,
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if url := "http://" + listener.Addr().String(); a.json {
		writeJSON(a.out, map[string]string{"type": "ready", "url": url})
	} else {
		a.out.linef("ready: codec endpoint at %s", url)
	}
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// presents takes the token from the path too, as the UI can send no header of the operator's choice.
func presents(r *http.Request, token string) bool {
	inPath := r.URL.Path[:max(0, strings.LastIndex(r.URL.Path, "/"))]
	is := func(given, want string) bool { return subtle.ConstantTimeCompare([]byte(given), []byte(want)) == 1 }
	return is(r.Header.Get("Authorization"), "Bearer "+token) || is(inPath, "/"+token)
}
