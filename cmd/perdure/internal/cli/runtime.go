package cli

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"syscall"

	"github.com/spf13/cobra"
	"go.temporal.io/sdk/client"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/connect"
	"github.com/perdure-run/agents/internal/host/datadir"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/worker"
)

// StartLocal starts an embedded runtime, as local.Start does.
type StartLocal func(context.Context, LocalOptions, ...*agents.Agent) (Local, error)

// LocalOptions are those of local.Options that the commands set.
type LocalOptions struct {
	DataDir      string
	Port, UIPort int
	Logger       *slog.Logger
	Worker       worker.Tuning
}

// Local is what the commands use of a local.Runtime.
type Local interface {
	Client() *starter.Client
	Temporal() client.Client
	Address() string
	UIURL() string
	DataDir() string
	Close()
}

func (a *app) embed(ctx context.Context, o LocalOptions, hosted ...*agents.Agent) (Local, error) {
	// With this set, Temporal would export a span for each of its own calls, or refuse to start on any protocol but gRPC.
	if err := os.Unsetenv("OTEL_TRACES_EXPORTER"); err != nil {
		return nil, err
	}
	runtime, err := a.startLocal(ctx, o, hosted...)
	switch {
	case err == nil:
		return runtime, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, advisedError{err, "Choose the ports with --port and --ui-port."}
	case errors.Is(err, datadir.ErrInUse):
		return nil, advisedError{err, "To use another folder, give --data."}
	}
	return nil, err
}

func (a *app) connect(ctx context.Context, o connect.Options, hosted ...*agents.Agent) (*connect.Runtime, error) {
	o.DataDir = a.data
	runtime, err := connect.Open(ctx, &o, hosted...)
	if errors.Is(err, connect.ErrNoRuntime) && a.data != "" && ctx.Err() == nil {
		return nil, advisedError{err, "For this folder, that is: " + a.command("dev").String()}
	}
	return runtime, err
}

// withClient connects for the length of one client command.
func (a *app) withClient(cmd *cobra.Command, use func(context.Context, *starter.Client) error) error {
	// What the SDK would log reaches a client as an error, if it matters.
	runtime, err := a.connect(cmd.Context(), connect.Options{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	defer runtime.Close()
	return use(cmd.Context(), runtime.Client())
}
