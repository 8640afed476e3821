package cli

import (
	"context"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/cli/describe"
	"github.com/perdure-run/agents/internal/safe"
	"github.com/perdure-run/agents/starter"
)

func (a *app) sessionsCommand() *cobra.Command {
	var options starter.ListOptions
	cmd := &cobra.Command{
		Use:   "sessions",
		Short: "List sessions, open ones first",
		Args:  arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withClient(cmd, func(ctx context.Context, c *starter.Client) error { return a.sessions(ctx, c, &options) })
		},
	}
	cmd.Flags().Var(nonBlank{&options.Agent}, "agent", "list only those of the agent with this `name`")
	return cmd
}

func (a *app) sessions(ctx context.Context, c *starter.Client, options *starter.ListOptions) error {
	var all []*agents.SessionInfo
	for info, err := range c.ListSessions(ctx, options) {
		switch {
		case err != nil:
			return err
		case a.json:
			writeJSON(a.out, info)
		default:
			all = append(all, info)
		}
	}
	if !a.json {
		a.showSessions(all)
	}
	return nil
}

func (a *app) showSessions(all []*agents.SessionInfo) {
	if len(all) == 0 {
		a.log.linef("There is no session. Start one with: %s", a.command("run", "AGENT", "MESSAGE"))
		return
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	row := func(cells ...string) {
		for i, cell := range cells {
			cells[i] = safe.Line(cell)
		}
		_, _ = fmt.Fprintln(table, strings.Join(cells, "\t")) // a Builder never fails
	}
	row("SESSION", "AGENT", "STATUS", "UPDATED", "TITLE")
	for _, s := range all {
		row(s.ID, s.Agent, describe.Status(s.Status, s.Termination), s.UpdatedAt.Local().Format("Jan _2 15:04"), s.Title)
	}
	_ = table.Flush()
	for line := range strings.Lines(text.String()) {
		a.out.linef("%s", strings.TrimRight(line, " \n"))
	}
}
