package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/cmd/perdure/internal/describe"
	"github.com/perdure-run/agents/starter"
)

func (a *app) interruptCommand() *cobra.Command {
	var turnID string
	cmd := &cobra.Command{
		Use:   "interrupt SESSION",
		Short: "Stop the active turn; the session goes on",
		Args:  arguments("SESSION"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withClient(cmd, func(ctx context.Context, c *starter.Client) error {
				return a.interrupt(ctx, c.Session(args[0]), turnID)
			})
		},
	}
	cmd.Flags().Var(nonBlank{&turnID}, "turn", "stop only the turn with this `id`, and never a later one")
	return cmd
}

func (a *app) interrupt(ctx context.Context, session *starter.Session, turnID string) error {
	turn, err := findTurn(ctx, session, turnID)
	if err != nil {
		return err
	}
	err = turn.Interrupt(ctx, nil)
	if _, ended := errors.AsType[*agents.TurnConflictError](err); ended {
		return advisedError{
			fmt.Errorf("nothing was interrupted: %w", err),
			"See how it ended with: " + a.resultOf(session.ID(), turn.ID()).String(),
		}
	} else if err != nil {
		return err
	}
	record, err := turn.Get(ctx)
	switch {
	case err != nil:
		return err
	case a.json:
		writeJSON(a.out, record)
	default:
		a.out.linef("%s %s", turn.ID(), describe.End(record))
	}
	return nil
}
