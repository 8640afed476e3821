package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/names"
	"github.com/perdure-run/agents/internal/store/archive"
	"github.com/perdure-run/agents/starter"
)

type runFlags struct {
	session, key, owner, by string
	mode                    agents.PermissionMode
	inputs                  sessionInputs
	timeout                 duration
}

func (a *app) runCommand() *cobra.Command {
	f := &runFlags{}
	cmd := &cobra.Command{
		Use:   "run AGENT MESSAGE",
		Short: "Run a turn and print its result",
		Long: `Run a turn and print its result. A MESSAGE of - is read from standard input.

The wait ends when the turn ends, needs an answer or outlasts --timeout. With no
--timeout, it also ends when the turn goes to sleep or waits for an event.
Neither the timeout nor Ctrl-C stops the turn.`,
		Example: `  perdure run payment-reviewer "Review alert 4711." --session review
  perdure run payment-reviewer "What is the case id?" --session review`,
		Args: arguments("AGENT", "MESSAGE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			message, err := a.message(cmd.Context(), args[1])
			if err != nil {
				return err
			}
			return a.withClient(cmd, func(ctx context.Context, c *starter.Client) error { return a.run(ctx, c.As(f.by), args[0], message, f) })
		},
	}
	addSessionFlags(cmd, f)
	addKeyFlag(cmd, &f.key)
	addTimeoutFlag(cmd, &f.timeout)
	return cmd
}

func addSessionFlags(cmd *cobra.Command, f *runFlags) {
	cmd.Flags().Var(nonBlank{&f.session}, "session", "continue the session with this `id`, or start it if it is new")
	cmd.Flags().Var(oneOf(&f.mode, agents.PermissionAuto, agents.PermissionAsk, agents.PermissionDeny),
		"permission-mode", "a new session's `mode`: auto, ask or deny; never looser than the agent's")
	cmd.Flags().Var(nonBlank{&f.owner}, "owner", "the `name` of whom a new session is for, who cannot allow its calls")
	addByFlag(cmd, &f.by)
	f.inputs = addInputFlags(cmd)
}

func (a *app) run(ctx context.Context, c *starter.Client, agent string, message agents.Message, f *runFlags) error {
	// One key covers the session and its turn, so that one --key repeats either.
	key := cmp.Or(f.key, rand.Text())
	session, err := openSession(ctx, c, agent, key, f)
	if err != nil {
		return err
	}
	turn, err := session.StartTurn(ctx, message, &starter.SendOptions{IdempotencyKey: key})
	if err != nil {
		return err
	}
	if !a.json {
		a.log.asidef("session %s, %s", session.ID(), turn.ID())
	}
	return a.await(ctx, turn, starter.ResultOptions{Timeout: f.timeout.value, UntilDormant: f.timeout.value == nil})
}

// openSession starts the session, or else checks that the one with its id can be continued.
func openSession(ctx context.Context, c *starter.Client, agent, key string, f *runFlags) (*starter.Session, error) {
	session, err := c.StartSession(ctx, agent, &starter.SessionOptions{ID: f.session, IdempotencyKey: key, Owner: f.owner, PermissionMode: f.mode, Inputs: f.inputs})
	// A repeat of the start that made the session succeeds. Any other gives one of these.
	exists := errors.Is(err, agents.ErrSessionExists) || errors.Is(err, agents.ErrIdempotencyConflict)
	if !exists || f.session == "" || errors.Is(err, archive.ErrErased) {
		return session, err
	}
	session = c.Session(f.session)
	switch info, err := session.Info(ctx); {
	case err != nil:
		return nil, err
	case info.Agent != agent:
		return nil, advisedError{
			fmt.Errorf("session %q is with agent %q, not %q", f.session, info.Agent, agent),
			"Name that agent to continue it, or give another --session.",
		}
	case f.owner != "" && !names.SamePerson(f.owner, info.Owner):
		return nil, advisedError{fmt.Errorf("session %q already exists, and %q is not its owner", f.session, f.owner), "Leave out --owner, or give another --session."}
	case f.mode != "":
		return nil, advisedError{
			fmt.Errorf("session %q already exists, and its permission mode was fixed when it started", f.session),
			"Leave out --permission-mode to continue with the mode it has, or give another --session.",
		}
	case len(f.inputs) > 0:
		return nil, advisedError{
			fmt.Errorf("session %q already exists, and its inputs were fixed when it started", f.session),
			"Leave out --input and --input-json to continue with the inputs it has, or give another --session.",
		}
	}
	return session, nil
}
