package cli

import (
	"context"
	"crypto/rand"
	"os"

	"github.com/spf13/cobra"

	"github.com/perdure-run/agents/cmd/perdure/internal/chat"
	"github.com/perdure-run/agents/starter"
)

func (a *app) chatCommand() *cobra.Command {
	f := &runFlags{}
	cmd := &cobra.Command{
		Use:   "chat AGENT",
		Short: "Talk to an agent in the terminal",
		Long: `Talk to an agent in the terminal. Typing while it works steers it, and Ctrl-C
interrupts the turn. Ctrl-D leaves, and the session goes on. /help lists the rest.`,
		Args: arguments("AGENT"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if a.json || !a.typing || !a.out.terminal || os.Getenv("TERM") == "dumb" {
				run := a.command("run", args[0], "MESSAGE").with("--session", f.session)
				return usagef("chat needs a terminal, and prints no JSON; from a script or a pipe, use: %s", run)
			}
			return a.withClient(cmd, func(ctx context.Context, c *starter.Client) error { return a.chat(ctx, c.As(f.by), args[0], f) })
		},
	}
	addSessionFlags(cmd, f)
	return cmd
}

func (a *app) chat(ctx context.Context, c *starter.Client, agent string, f *runFlags) error {
	session, err := openSession(ctx, c, agent, rand.Text(), f)
	if err != nil {
		return err
	}
	active, err := chat.Run(ctx, chat.Options{Session: session, Agent: agent, By: f.by, In: a.in, Out: a.out.w})
	if err != nil && ctx.Err() == nil {
		return err
	}
	state := "The session is kept."
	if active {
		state = "The turn goes on."
	}
	a.log.linef("")
	a.log.linef("%s Pick it up again with:", state)
	resume := a.command("chat", agent).with("--session", session.ID())
	if f.by != systemUser() {
		resume = resume.with("--by", f.by)
	}
	a.log.linef("  %s", resume)
	return nil
}
