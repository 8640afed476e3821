package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/perdure-run/agents/cmd/perdure/internal/describe"
	"github.com/perdure-run/agents/starter"
)

func (a *app) cancelCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "cancel SESSION",
		Short: "End a session for good; it stays readable",
		Args:  arguments("SESSION"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withClient(cmd, func(ctx context.Context, c *starter.Client) error { return a.cancel(ctx, c.Session(args[0])) })
		},
	}
}

func (a *app) cancel(ctx context.Context, session *starter.Session) error {
	if err := session.Cancel(ctx, nil); err != nil {
		return err
	}
	info, err := session.Info(ctx)
	switch {
	case err != nil:
		return err
	case a.json:
		writeJSON(a.out, info)
	default:
		a.out.linef("session %s %s", info.ID, describe.Status(info.Status, info.Termination))
	}
	return nil
}
