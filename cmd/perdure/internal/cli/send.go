package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/perdure-run/agents/starter"
)

func (a *app) sendCommand() *cobra.Command {
	var options starter.SendOptions
	var by string
	cmd := &cobra.Command{
		Use:   "send SESSION MESSAGE",
		Short: "Start a turn or add to the active one, without waiting",
		Long: `Add a message to the session's active turn, or start a turn with it, and print
the turn's id without waiting. A MESSAGE of - is read from standard input.`,
		Args: arguments("SESSION", "MESSAGE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			message, err := a.message(cmd.Context(), args[1])
			if err != nil {
				return err
			}
			return a.withClient(cmd, func(ctx context.Context, c *starter.Client) error {
				turn, err := c.As(by).Session(args[0]).SendMessage(ctx, message, &options)
				if err == nil {
					a.showSent(turn)
				}
				return err
			})
		},
	}
	addKeyFlag(cmd, &options.IdempotencyKey)
	addByFlag(cmd, &by)
	return cmd
}

func (a *app) showSent(turn *starter.Turn) {
	started, _ := turn.Started()
	if a.json {
		writeJSON(a.out, struct {
			Type      string `json:"type"`
			SessionID string `json:"session_id"`
			TurnID    string `json:"turn_id"`
			Started   bool   `json:"started"`
		}{"sent", turn.Session().ID(), turn.ID(), started})
		return
	}
	verb := "joined"
	if started {
		verb = "started"
	}
	a.out.linef("%s", turn.ID())
	a.log.linef("The message %s that turn. Wait for it with:", verb)
	a.log.linef("  %s", a.resultOf(turn.Session().ID(), turn.ID()))
}
