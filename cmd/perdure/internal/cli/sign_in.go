package cli

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/oauth"
	"github.com/perdure-run/agents/starter"
)

func (a *app) signInCommand() *cobra.Command {
	var port uint16
	cmd := &cobra.Command{
		Use:   "sign-in SESSION CALLBACK",
		Short: "Sign a session's owner in to the MCP servers that it waits for",
		Long: `Print an address at which to sign in, and wait for the browser to come back to this
machine. Whoever signs in there lends their account to all sessions of the session's owner.`,
		Args: arguments("SESSION", "CALLBACK"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withClient(cmd, func(ctx context.Context, c *starter.Client) error {
				return a.signIn(ctx, c.Session(args[0]), args[1], port)
			})
		},
	}
	cmd.Flags().Uint16Var(&port, "port", 0, "the `port` of http://127.0.0.1:PORT/auth/mcp, for a client that is registered with one (default: any)")
	return cmd
}

func (a *app) signIn(ctx context.Context, session *starter.Session, callbackID string, port uint16) error {
	state, err := session.Callback(ctx, callbackID)
	if err != nil {
		return err
	} else if state == nil || len(state.Callback.Sources) == 0 {
		return fmt.Errorf("%w: session %q has no sign-in %q", agents.ErrInvalidArgument, session.ID(), callbackID)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:"+strconv.Itoa(int(port)))
	if err != nil {
		return err
	}
	returned := make(chan url.Values)
	routes := http.NewServeMux()
	routes.HandleFunc("GET /auth/mcp", func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintln(w, "You can close this page. The terminal says how it went.")
		_ = http.NewResponseController(w).Flush()
		select {
		case returned <- r.URL.Query():
		case <-ctx.Done():
		}
	})
	server := &http.Server{Handler: routes, ReadHeaderTimeout: time.Minute}
	go server.Serve(listener) //nolint:errcheck // it ends when it is closed
	defer server.Close()

	for _, source := range state.Callback.Sources {
		begun, err := session.BeginSignIn(ctx, callbackID, source.ID, "http://"+listener.Addr().String()+"/auth/mcp")
		if err != nil {
			return err
		} else if begun.URL == "" {
			continue
		}
		a.log.linef("To sign in to %s, open: %s", source.Name, begun.URL)
		select {
		case query := <-returned:
			err = session.FinishSignIn(ctx, begun.Flow, query)
		case <-time.After(oauth.FlowLifetime):
			err = fmt.Errorf("%w: no browser came back in %v", agents.ErrSignInFailed, oauth.FlowLifetime)
		case <-ctx.Done():
			err = ctx.Err()
		}
		if err != nil {
			return err
		}
	}
	if a.json {
		writeJSON(a.out, map[string]string{"type": "signed_in", "session_id": session.ID(), "callback_id": callbackID})
	} else {
		a.out.linef("signed in")
	}
	return nil
}

func (a *app) signOutCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "sign-out OWNER",
		Short: "Forget an owner's tokens for MCP servers",
		Args:  arguments("OWNER"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withClient(cmd, func(ctx context.Context, c *starter.Client) error {
				switch err := c.SignOut(ctx, args[0]); {
				case err != nil:
					return err
				case a.json:
					writeJSON(a.out, map[string]string{"type": "signed_out", "owner": args[0]})
				default:
					a.out.linef("%s is signed out", args[0])
				}
				return nil
			})
		},
	}
}
