package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/starter"
)

func (a *app) resultCommand() *cobra.Command {
	var turnID, after string
	var timeout duration
	cmd := &cobra.Command{
		Use:   "result SESSION",
		Short: "Wait for a turn and print its result",
		Long: `Wait until a turn ends, needs an answer or outlasts --timeout, and print its
result. It waits through sleeps. With --after, only an approval that opens after the cursor ends the wait.`,
		Args: arguments("SESSION"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withClient(cmd, func(ctx context.Context, c *starter.Client) error {
				turn, err := findTurn(ctx, c.Session(args[0]), turnID)
				if err != nil {
					return err
				}
				return a.await(ctx, turn, starter.ResultOptions{After: agents.Cursor(after), Timeout: timeout.value})
			})
		},
	}
	cmd.Flags().Var(nonBlank{&turnID}, "turn", "the turn's `id` (default: the latest)")
	addAfterFlag(cmd, &after)
	addTimeoutFlag(cmd, &timeout)
	return cmd
}

// findTurn returns the turn with an id, or the latest one for no id.
func findTurn(ctx context.Context, session *starter.Session, id string) (*starter.Turn, error) {
	if id == "" {
		return session.LatestTurn(ctx)
	}
	return session.Turn(id), nil
}

// resultOf returns the command that waits for a turn.
func (a *app) resultOf(sessionID, turnID string) commandLine {
	return a.command("result", sessionID).with("--turn", turnID)
}
