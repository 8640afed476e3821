package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/starter"
)

type resumeFlags struct {
	turn, agent, code, raise string
	all, list                bool
	timeout                  duration
}

func (a *app) resumeCommand() *cobra.Command {
	f := &resumeFlags{}
	cmd := &cobra.Command{
		Use:   "resume [SESSION]",
		Short: "Carry on after a turn that failed or spent its budget",
		Long: `Start a turn that carries on from where the session's latest turn stopped, with no
new message and no tool run again, and print its result as "perdure run" does.

With --agent, --code or --all in place of a session, resume every session whose
latest turn failed so. That prints each new turn, and does not wait for them.
A turn that failed with repeated_tool_call is resumed only if --code names that.`,
		Example: `  perdure resume review
  perdure resume review --raise 5
  perdure resume --agent payment-reviewer --code completion_unauthorized`,
		Args: func(cmd *cobra.Command, args []string) error {
			switch bulk := f.all || f.agent != "" || f.code != ""; {
			case !bulk && f.list:
				return errors.New("--list needs --agent, --code or --all")
			case !bulk:
				return arguments("SESSION")(cmd, args)
			case len(args) > 0 || f.turn+f.raise != "" || f.timeout.value != nil:
				return errors.New("--agent, --code and --all choose the sessions, so they cannot go with a SESSION, --turn, --raise or --timeout")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withClient(cmd, func(ctx context.Context, c *starter.Client) error {
				if len(args) == 0 {
					return a.resumeAll(ctx, c, f)
				}
				return a.resume(ctx, c.Session(args[0]), f)
			})
		},
	}
	cmd.Flags().Var(nonBlank{&f.turn}, "turn", "resume only the turn with this `id`; a repeat then gives the same new turn")
	cmd.Flags().Var(nonBlank{&f.raise}, "raise", "add this many US `dollars` to the session's budget")
	addTimeoutFlag(cmd, &f.timeout)
	cmd.Flags().Var(nonBlank{&f.agent}, "agent", "resume the sessions of the agent with this `name`")
	cmd.Flags().Var(nonBlank{&f.code}, "code", "resume the turns that failed with this error `code`")
	cmd.Flags().BoolVar(&f.all, "all", false, "resume every session whose latest turn failed")
	cmd.Flags().BoolVar(&f.list, "list", false, "only print the failed turns that would be resumed")
	return cmd
}

func (a *app) resume(ctx context.Context, session *starter.Session, f *resumeFlags) error {
	turn, err := findTurn(ctx, session, f.turn)
	if err == nil {
		turn, err = turn.Resume(ctx, &starter.ResumeOptions{Raise: agents.Decimal(f.raise)})
	}
	if err != nil {
		return err
	}
	if !a.json {
		a.log.asidef("session %s, %s", session.ID(), turn.ID())
	}
	return a.await(ctx, turn, starter.ResultOptions{Timeout: f.timeout.value, UntilDormant: f.timeout.value == nil})
}

// resumeAll goes on past a session that refuses, and reports them all at the end.
func (a *app) resumeAll(ctx context.Context, c *starter.Client, f *resumeFlags) error {
	var refusals []error
	found := false
	for failed, err := range c.ListFailed(ctx, &starter.FailedOptions{Agent: f.agent, Code: agents.Code(f.code)}) {
		if err != nil {
			return errors.Join(append(refusals, err)...)
		}
		if found = true; f.list {
			a.showFailed(failed, failed, "failed")
			continue
		}
		turn, err := c.Session(failed.SessionID).Turn(failed.TurnID).Resume(ctx, nil)
		var record agents.Record
		if err == nil {
			record, err = turn.Get(ctx)
		}
		if err != nil {
			refusals = append(refusals, fmt.Errorf("session %q: %s", failed.SessionID, a.explain(err).Error()))
			continue
		}
		a.showFailed(failed, record, "is resumed as "+turn.ID()+", having failed")
	}
	if !found && f.code != "" {
		return fmt.Errorf("no session's latest turn has failed with the code %q; see which have with: %s", f.code, a.command("resume").with("--all", "--list"))
	} else if !found && !a.json {
		a.log.linef("No session's latest turn has failed so.")
	}
	return errors.Join(refusals...)
}

func (a *app) showFailed(failed *agents.Failed, record agents.Record, what string) {
	if a.json {
		writeJSON(a.out, record)
	} else {
		a.out.linef("%s: %s %s with %s", failed.SessionID, failed.TurnID, what, failed.Error.Code)
	}
}
