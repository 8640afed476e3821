package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/perdure-run/agents/connect"
)

func (a *app) workerCommand() *cobra.Command {
	f := &hostFlags{}
	cmd := &cobra.Command{
		Use:     "worker --agent FILE...",
		Short:   "Host agents for a running dev or a cluster",
		Example: "  perdure worker --agent helpdesk.yaml billing.yaml",
		RunE:    func(cmd *cobra.Command, more []string) error { return a.worker(cmd.Context(), f, more) },
	}
	f.register(cmd)
	return cmd
}

func (a *app) worker(ctx context.Context, f *hostFlags, moreFiles []string) error {
	if len(f.files) == 0 {
		return usagef("a worker needs at least one --agent FILE")
	}
	f.files = append(f.files, moreFiles...)
	hosted, err := f.load()
	if err != nil {
		return err
	}
	tuning, flush, err := a.exporting(ctx, f.tuning())
	if err != nil {
		return err
	}
	defer flush()
	runtime, err := a.connect(ctx, connect.Options{Logger: a.logger(), Worker: tuning}, hosted...)
	if err != nil {
		return err
	}
	// It stays alive for its probes while its tools finish.
	defer a.monitor.Serve(ctx, runtime.Client(), runtime.Temporal(), a.logger())()
	defer runtime.Close()
	a.logExportErrors()
	if a.json {
		writeJSON(a.out, ready{Type: "ready", Agents: namesOf(hosted)})
	} else {
		a.out.linef("ready: hosting %s", strings.Join(namesOf(hosted), ", "))
	}
	a.serve(ctx)
	return nil
}
