package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/connect"
	"github.com/perdure-run/agents/gateway"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/starter"
)

// gatewayFlags are those of the commands that run a gateway.
type gatewayFlags struct {
	accessFile   string
	descriptions []string
	options      gateway.Options
}

func (f *gatewayFlags) register(cmd *cobra.Command) {
	cmd.Flags().Var(nonBlank{&f.accessFile}, "access", "authenticate callers as this YAML `file` says")
	cmd.Flags().Var(nonBlank{&f.options.URL}, "url", "the `URL` at which browsers reach the gateway, for OIDC sign-in or behind a proxy")
	cmd.Flags().StringArrayVar(&f.options.Origins, "origin", nil, "let pages at this `origin` call the API; may be repeated")
	cmd.Flags().StringArrayVar(&f.options.Agents, "offer", nil, "offer the agent with this `name`, and keep users to those offered; may be repeated")
	cmd.Flags().StringArrayVar(&f.descriptions, "describe", nil, "tell A2A and MCP clients what an agent is for, as `NAME=TEXT`; may be repeated")
}

func (f *gatewayFlags) load() error {
	f.options.Descriptions = map[string]string{}
	for _, described := range f.descriptions {
		agent, text, _ := strings.Cut(described, "=")
		if f.options.Descriptions[agent] = text; agent == "" || text == "" {
			return usagef("--describe takes an agent's name and a text, as in --describe 'helpdesk=Refunds broken orders.'")
		}
	}
	if f.accessFile == "" {
		return nil
	}
	return loadAccess(f.accessFile, &f.options)
}

// listen takes the address that a flag gave.
func (f *gatewayFlags) listen(ctx context.Context, address, flag string) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, usagef("%s must be a host and a port, such as 127.0.0.1:8240: %w", flag, err)
	} else if f.accessFile == "" && !resolved.IP.IsLoopback() {
		return nil, usagef("%s is not a loopback address, so the gateway needs authentication; give it --access FILE", address)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", resolved.String())
	if err != nil {
		return nil, advisedError{fmt.Errorf("cannot use port %d for the gateway: %w", resolved.Port, err), "Choose another with " + flag + "."}
	}
	return listener, nil
}

// drainTimeout lets a request that awaits its receipt finish. Streams and waits end at once.
const drainTimeout = 15 * time.Second

// runGateway calls announce with the gateway's URL, and serves until the first signal.
func (a *app) runGateway(ctx context.Context, listener net.Listener, client *starter.Client, options gateway.Options, announce func(url string)) error {
	bounds, err := limits.Parse(os.Getenv(limits.Variable), agents.Limits{})
	if err != nil {
		return err
	}
	// A body has room for the largest message in base64, and never less than by default.
	options.Limits.BodyBytes = max(bounds.MessageBytes/5*8, 16*limits.MiB)
	options.Logger = a.logger()
	handler, err := gateway.New(ctx, client, &options)
	if err != nil {
		return err
	}
	server := &http.Server{
		Handler: a.monitor.Count(handler), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 * limits.KiB,
		ErrorLog: slog.NewLogLogger(options.Logger.Handler(), slog.LevelWarn),
	}
	server.RegisterOnShutdown(handler.EndStreams)
	serving, fail := context.WithCancelCause(ctx)
	go func() { fail(server.Serve(listener)) }()
	announce("http://" + listener.Addr().String())
	if <-serving.Done(); ctx.Err() == nil {
		return fmt.Errorf("the gateway stopped: %w", context.Cause(serving))
	}
	a.serve(ctx)
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if errors.Is(server.Shutdown(draining), context.DeadlineExceeded) {
		return server.Close()
	}
	return nil
}

// gatewayReady is the line that a server with a gateway prints once it takes requests.
type gatewayReady struct {
	ready
	URL string `json:"url"`
}

func (a *app) serveCommand() *cobra.Command {
	f, address := &gatewayFlags{}, "127.0.0.1:8240"
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the HTTP API and the console, for a running dev or a cluster",
		Long: `Serve the HTTP API, AG-UI and the web console. The gateway keeps no state, so any
number can run behind a load balancer.

Off loopback it needs --access, and a proxy in front that speaks TLS.`,
		Example: "  perdure serve --listen :8240 --access access.yaml --url https://agents.example.com",
		Args:    arguments(),
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.serveGateway(cmd.Context(), address, f) },
	}
	cmd.Flags().Var(nonBlank{&address}, "listen", "the `address` to listen on")
	f.register(cmd)
	cmd.Flags().Var(nonBlank{&f.options.TemporalUI}, "temporal-ui", "the `URL` of the namespace in the Temporal UI, for the console's links")
	return cmd
}

func (a *app) serveGateway(ctx context.Context, address string, f *gatewayFlags) error {
	if err := f.load(); err != nil {
		return err
	}
	listener, err := f.listen(ctx, address, "--listen")
	if err != nil {
		return err
	}
	defer listener.Close()
	runtime, err := a.connect(ctx, connect.Options{Logger: a.logger()})
	if err != nil {
		return err
	}
	defer runtime.Close()
	defer a.monitor.Serve(ctx, runtime.Client(), runtime.Temporal(), a.logger())()
	return a.runGateway(ctx, listener, runtime.Client(), f.options, func(url string) {
		if a.json {
			writeJSON(a.out, gatewayReady{ready{Type: "ready", Agents: append([]string{}, f.options.Agents...)}, url})
		} else {
			a.out.linef("ready: console at %s", url)
		}
	})
}
