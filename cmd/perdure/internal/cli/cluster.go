package cli

import (
	"cmp"
	"context"
	"iter"
	"time"

	"github.com/spf13/cobra"

	"github.com/perdure-run/agents/cmd/perdure/internal/cluster"
	"github.com/perdure-run/agents/internal/base/names"
)

const clusterSettings = `The cluster is the one in TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE and Temporal's
other settings, with PERDURE_ARCHIVE and PERDURE_NATS.`

func (a *app) setupCommand() *cobra.Command {
	var retention days
	var newArchive bool
	cmd := &cobra.Command{
		Use:   "setup",
		Short: "Prepare a cluster's namespace and archive",
		Long: `Create the namespace if it is absent, register the search attributes and give
the archive its identity. It adds only what is missing, so it can be repeated.
It refuses to give a namespace that has sessions a new archive, unless told to.

` + clusterSettings,
		Args: arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			if err := a.showFindings(ctx, cluster.Setup(ctx, a.data, time.Duration(retention), newArchive)); err != nil || a.json {
				return err
			}
			a.log.linef("Start a worker, then check everything with: %s", a.command("doctor").with("--agent", "NAME"))
			return nil
		},
	}
	cmd.Flags().Var(&retention, "retention", "how many days Temporal keeps ended workflows (default: 90 in a new namespace, else unchanged)")
	cmd.Flags().BoolVar(&newArchive, "new-archive", false, "create the archive although the namespace has sessions, which cannot be read without their own")
	return cmd
}

func (a *app) doctorCommand() *cobra.Command {
	var agents []string
	cmd := &cobra.Command{
		Use:   "doctor [FILE...]",
		Short: "Check a cluster or agent files, and say how to mend what is wrong",
		Long: `Check Temporal, the namespace, the archive, the keys, the live feed, and the
workers of every agent that has open sessions. It exits 1 if a check fails.

` + clusterSettings + ` Without them, it checks
the "perdure dev" of the data folder.

With agent files, it tries those instead. It asks each model for one word, which
the provider bills, and lists the tools of each MCP server. No tool is run.`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, files []string) error {
			if len(files) > 0 && len(agents) > 0 {
				return usagef("--agent is for a cluster's workers, so it cannot go with a FILE")
			} else if len(files) > 0 {
				return a.tryAgents(cmd.Context(), files)
			}
			for _, name := range agents {
				if err := names.CheckAgent(name); err != nil {
					return usagef("--agent takes a name: %w", err)
				}
			}
			return a.showFindings(cmd.Context(), cluster.Doctor(cmd.Context(), a.data, agents))
		},
	}
	cmd.Flags().StringArrayVar(&agents, "agent", nil, "also look for workers of the agent with this `name`; may be repeated")
	return cmd
}

func (a *app) tryAgents(ctx context.Context, files []string) error {
	loaded, err := (&hostFlags{files: files}).load()
	for _, agent := range loaded {
		err = cmp.Or(a.showFindings(ctx, cluster.TryAgent(ctx, agent)), err)
	}
	return err
}

func (a *app) showFindings(ctx context.Context, findings iter.Seq[cluster.Finding]) (err error) {
	const row = "%-8s %-11s %s"
	for f := range findings {
		if f.Status == cluster.Failed {
			err = exitFailed
		}
		if a.json {
			writeJSON(a.out, f)
			continue
		}
		a.out.linef(row, f.Status, f.Check, f.Detail)
		if f.Remedy != "" {
			a.out.linef(row, "", "", f.Remedy)
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}
