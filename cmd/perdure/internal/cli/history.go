package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/store/importer"
	"github.com/perdure-run/agents/starter"
)

func (a *app) exportCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "export SESSION",
		Short:   "Print a session's history with its subagents', one JSON entry per line",
		Example: "  perdure export review > review.jsonl",
		Args:    arguments("SESSION"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withClient(cmd, func(ctx context.Context, c *starter.Client) error {
				for entry, err := range c.Session(args[0]).Entries(ctx, &starter.EntriesOptions{Subagents: true}) {
					if err != nil || a.out.err != nil {
						return err
					}
					writeJSON(a.out, entry)
				}
				return nil
			})
		},
	}
}

// newSessionFlags are those of the commands that start a session with a history.
func newSessionFlags(cmd *cobra.Command) *starter.ForkOptions {
	o := &starter.ForkOptions{}
	cmd.Flags().Var(nonBlank{&o.ID}, "session", "the new session's `id` (default: a generated one)")
	cmd.Flags().StringVar(&o.Title, "title", "", "the new session's `title`")
	addKeyFlag(cmd, &o.IdempotencyKey)
	return o
}

func (a *app) importCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import AGENT FILE",
		Short: "Start a session from an exported history, or a provider's messages",
		Long: `Start a session from an exported history, or from a list of messages in OpenAI's
or Anthropic's form, and print its id. A FILE of - is standard input.

No tool runs. A tool call without a result is given one whose outcome is unknown.`,
		Example: "  perdure import payment-reviewer review.jsonl --session review-2",
		Args:    arguments("AGENT", "FILE"),
	}
	o, inputs := newSessionFlags(cmd), addInputFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		history, err := a.readHistory(args[1])
		if err != nil {
			return err
		}
		return a.withClient(cmd, func(ctx context.Context, c *starter.Client) error {
			session, err := c.StartSession(ctx, args[0], &starter.SessionOptions{ID: o.ID, IdempotencyKey: o.IdempotencyKey, Title: o.Title, History: history, Inputs: inputs})
			if unsound, ok := errors.AsType[*importer.EntryError](err); ok {
				return fmt.Errorf("%s: %w", sourceName(args[1]), unsound)
			} else if err != nil {
				return err
			}
			return a.reportNew(ctx, session)
		})
	}
	return cmd
}

func sourceName(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}

// readHistory keeps only the text of a file's mistakes, which are not ones of usage.
func (a *app) readHistory(path string) ([]agents.Entry, error) {
	in, name := a.in, sourceName(path)
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		in = file
	}
	history, err := starter.ReadHistory(in)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %s", name, limits.Reason(err))
	case len(history) == 0:
		return nil, fmt.Errorf("%s has no entries", name)
	}
	return history, nil
}

func (a *app) forkCommand() *cobra.Command {
	var turn string
	cmd := &cobra.Command{
		Use:     "fork SESSION",
		Short:   "Start a session with a copy of another's history",
		Example: "  perdure fork review --turn turn-1 --session what-if",
		Args:    arguments("SESSION"),
	}
	cmd.Flags().Var(nonBlank{&turn}, "turn", "copy through the end of the turn with this `id` (default: the last that ended)")
	o := newSessionFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.withClient(cmd, func(ctx context.Context, c *starter.Client) error {
			fork, err := c.Session(args[0]).Fork(ctx, turn, o)
			if err != nil {
				return err
			}
			return a.reportNew(ctx, fork)
		})
	}
	return cmd
}

func (a *app) reportNew(ctx context.Context, session *starter.Session) error {
	info, err := session.Info(ctx)
	switch {
	case err != nil:
		return err
	case a.json:
		writeJSON(a.out, info)
	default:
		a.out.linef("%s", info.ID)
		a.log.asidef("Continue it with: %s", a.command("run", info.Agent, "MESSAGE").with("--session", info.ID))
	}
	return nil
}
