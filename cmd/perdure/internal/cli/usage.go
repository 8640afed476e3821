package cli

import (
	"cmp"
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/perdure-run/agents/starter"
)

func (a *app) usageCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "usage SESSION",
		Short: "Print the tokens of each request that a session made to a model",
		Long: `Print each request that a model began to answer for a session and its subagents, also
those that broke off. The input includes what was read from the cache or written to it.`,
		Args: arguments("SESSION"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withClient(cmd, func(ctx context.Context, c *starter.Client) error { return a.usage(ctx, c.Session(args[0])) })
		},
	}
}

func (a *app) usage(ctx context.Context, session *starter.Session) error {
	rows := [][]string{{"SESSION", "TURN", "MODEL", "FOR", "INPUT", "CACHE READ", "CACHE WRITE", "OUTPUT", "ERROR"}}
	for attempt, err := range session.Attempts(ctx) {
		switch {
		case err != nil:
			return err
		case a.json:
			writeJSON(a.out, attempt)
		default:
			rows = append(rows, []string{
				attempt.SessionID, attempt.TurnID, cmp.Or(attempt.Model, "unknown"), string(attempt.Purpose),
				strconv.Itoa(attempt.Input), strconv.Itoa(attempt.Cached), strconv.Itoa(attempt.CacheWritten), strconv.Itoa(attempt.Output), string(attempt.Error),
			})
		}
	}
	if !a.json {
		a.out.table(rows)
	}
	return nil
}
