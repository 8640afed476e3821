// Command perdure runs durable agents and talks to their sessions. See docs/command-line.md.
package main

import (
	"context"
	"os"
	"runtime/debug"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/cmd/perdure/internal/cli"
	"github.com/perdure-run/agents/local"
)

func main() { os.Exit(cli.Main(start)) }

func start(ctx context.Context, o cli.LocalOptions, hosted ...*agents.Agent) (cli.Local, error) {
	// The server has a bounded heap and makes much garbage, so collecting less often is cheap.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(300)
	}
	return local.Start(ctx, &local.Options{DataDir: o.DataDir, Port: o.Port, UIPort: o.UIPort, Logger: o.Logger, Worker: o.Worker}, hosted...)
}
