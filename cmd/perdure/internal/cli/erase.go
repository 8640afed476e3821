package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/perdure-run/agents/starter"
)

func (a *app) eraseCommand() *cobra.Command {
	var confirmed bool
	cmd := &cobra.Command{
		Use:   "erase SESSION --yes",
		Short: "Remove a session from Temporal and the archive, for good",
		Long: `Stop a session and remove it from Temporal and the archive, for good. Its forks stay.

It waits until all is gone, which can take a cluster a minute or two. If it is
cut short, run it again.`,
		Args: arguments("SESSION"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !confirmed {
				return usagef("erasing cannot be undone; confirm it with --yes")
			}
			return a.withClient(cmd, func(ctx context.Context, c *starter.Client) error { return a.erase(ctx, c.Session(args[0])) })
		},
	}
	cmd.Flags().BoolVar(&confirmed, "yes", false, "confirm the erasure")
	return cmd
}

func (a *app) erase(ctx context.Context, session *starter.Session) error {
	if a.log.terminal {
		a.log.asidef("Erasing, and waiting for Temporal to delete the workflows.")
	}
	switch err := session.Erase(ctx); {
	case err != nil:
		return err
	case a.json:
		writeJSON(a.out, struct {
			Type      string `json:"type"`
			SessionID string `json:"session_id"`
		}{"erased", session.ID()})
	default:
		a.out.linef("session %s erased", session.ID())
	}
	return nil
}
