package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/cmd/perdure/internal/describe"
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
	rows := [][]string{{"SESSION", "AGENT", "STATUS", "UPDATED", "COST", "TITLE"}}
	for _, s := range all {
		status := describe.Status(s.Status, s.Termination)
		if len(s.Waits) > 0 && s.Standing != "" && s.Standing != agents.StandingBlocked {
			status = describe.Wait(s.Waits[0])
		} else if s.Standing != "" {
			status += " (" + string(s.Standing) + ")"
		}
		rows = append(rows, []string{s.ID, s.Agent, status, s.UpdatedAt.Local().Format("Jan _2 15:04"), s.Cost.String(), s.Title})
	}
	a.out.table(rows)
}
