// Command perdure runs durable agents and talks to their sessions. See docs/command-line.md.
package main

import (
	"context"
	"os"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/cmd/perdure/internal/cli"
	"github.com/perdure-run/agents/local"
)

func main() { os.Exit(cli.Main(start)) }

func start(ctx context.Context, o cli.LocalOptions, hosted ...*agents.Agent) (cli.Local, error) {
	return local.Start(ctx, &local.Options{DataDir: o.DataDir, Port: o.Port, UIPort: o.UIPort, Logger: o.Logger, Worker: o.Worker}, hosted...)
}
