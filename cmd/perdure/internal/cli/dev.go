package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/examples/reviewer"
	"github.com/perdure-run/agents/internal/host/datadir"
)

type devFlags struct {
	hostFlags
	gateway                gatewayFlags
	port, uiPort, httpPort port
	noWorker, ask          bool
}

func (a *app) devCommand() *cobra.Command {
	f := &devFlags{port: 7233, uiPort: 8233, httpPort: 8240}
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Run Temporal, its UI, a worker and the console on this machine",
		Long: `Run Temporal, its UI, NATS, a worker and the gateway with its console on loopback,
until Ctrl-C. Sessions are kept in the data folder, and go on when dev next runs on it.

Without --agent, the worker hosts the example agent, payment-reviewer.`,
		Example: "  perdure dev --ask\n  perdure dev --agent helpdesk.yaml",
		Args:    arguments(),
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.dev(cmd.Context(), f) },
	}
	f.register(cmd)
	cmd.Flags().Var(&f.port, "port", "Temporal's port; 0 picks a free one")
	cmd.Flags().Var(&f.uiPort, "ui-port", "the Temporal UI's port; 0 picks a free one")
	cmd.Flags().Var(&f.httpPort, "http-port", "the port of the gateway and its console; 0 picks a free one")
	f.gateway.register(cmd)
	cmd.Flags().BoolVar(&f.noWorker, "no-worker", false, "host no agent, for workers that run in other programs")
	cmd.Flags().BoolVar(&f.ask, "ask", false, "make payment-reviewer ask before it opens a case")
	return cmd
}

func (f *devFlags) check() error {
	switch {
	case f.noWorker && len(f.files) > 0:
		return usagef("--no-worker hosts no agent, so it cannot go with --agent")
	case f.ask && (f.noWorker || len(f.files) > 0):
		return usagef("--ask is for payment-reviewer, which is not hosted with --agent or --no-worker")
	case f.port != 0 && f.port == f.uiPort:
		return usagef("--port and --ui-port are both %d", f.port)
	case f.httpPort != 0 && (f.httpPort == f.port || f.httpPort == f.uiPort):
		return usagef("--http-port is %d, which is also Temporal's or its UI's", f.httpPort)
	}
	return nil
}

func (a *app) dev(ctx context.Context, f *devFlags) error {
	if err := f.check(); err != nil {
		return err
	}
	hosted, err := f.load()
	if err != nil {
		return err
	}
	if err := f.gateway.load(); err != nil {
		return err
	}
	var label string
	if len(hosted) == 0 && !f.noWorker {
		var model agents.Model
		var stop func()
		model, label, stop = reviewer.Model()
		defer stop()
		hosted = append(hosted, reviewer.New(model))
		if f.ask {
			hosted[0].Permissions = reviewer.Policy()
		}
	}

	tuning, flush, err := a.exporting(ctx, f.tuning())
	if err != nil {
		return err
	}
	defer flush()
	runtime, err := a.embed(ctx, LocalOptions{DataDir: a.data, Port: int(f.port), UIPort: int(f.uiPort), Logger: a.logger(), Worker: tuning}, hosted...)
	if err != nil {
		return err
	}
	defer runtime.Close()
	defer a.monitor.Serve(ctx, runtime.Client(), runtime.Temporal(), a.logger())()
	a.logExportErrors()
	listener, err := f.gateway.listen(ctx, datadir.Address(int(f.httpPort)), "--http-port")
	if err != nil {
		return err
	}
	defer listener.Close()
	options := f.gateway.options
	if options.TemporalUI = runtime.UIURL() + "/namespaces/default"; len(options.Agents) == 0 {
		options.Agents = namesOf(hosted)
	}
	for i, name := range namesOf(hosted) {
		options.Descriptions[name] = cmp.Or(options.Descriptions[name], hosted[i].Description)
	}
	return a.runGateway(ctx, listener, runtime.Client(), options, func(url string) {
		if a.json {
			writeJSON(a.out, gatewayReady{ready{"ready", namesOf(hosted), runtime.UIURL(), runtime.Address(), runtime.DataDir()}, url})
		} else {
			a.out.linef("ready: console at %s, Temporal UI at %s, Temporal at %s", url, runtime.UIURL(), runtime.Address())
		}
		a.log.linef("Data:  %s", runtime.DataDir())
		a.suggest(hosted, label)
	})
}

// suggest says what is hosted and what to try next. The label is the payment reviewer's model.
func (a *app) suggest(hosted []*agents.Agent, label string) {
	next := a.command("worker").with("--agent", "FILE")
	switch {
	case label != "":
		a.log.linef("Agent: %s", hosted[0].Name)
		a.log.linef("Model: %s", label)
		next = a.command("run", hosted[0].Name, reviewer.ReviewMessage)
	case len(hosted) > 0:
		for _, name := range namesOf(hosted) {
			a.log.linef("Agent: %s", name)
		}
		next = a.command("run", nameOf(hosted[0]), "Hello.")
	default:
		a.log.linef("Agent: none; a Go program hosts its own with connect.Open")
	}
	a.log.linef("")
	a.log.linef("In another terminal, try:")
	a.log.linef("  %s", next)
	a.log.linef("  %s", a.command("sessions"))
}
