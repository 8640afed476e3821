package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/cli/describe"
	"github.com/perdure-run/agents/starter"
)

func (a *app) approveCommand() *cobra.Command {
	answer := agents.Allow()
	cmd := a.answerCommand("approve", "Let a tool call run", &answer)
	cmd.Flags().Var(oneOf(&answer.Scope, agents.ScopeOnce, agents.ScopeSession), "scope",
		"the `scope`: once (the default), or session to also allow later calls with the same tool and arguments")
	return cmd
}

func (a *app) denyCommand() *cobra.Command {
	answer := agents.Deny("")
	cmd := a.answerCommand("deny", "Refuse a tool call", &answer)
	cmd.Flags().StringVar(&answer.Reason, "reason", "", "the `text` that tells the model why")
	return cmd
}

func (a *app) answerCommand(name, short string, answer *agents.Answer) *cobra.Command {
	var options starter.AnswerOptions
	cmd := &cobra.Command{
		Use:   name + " SESSION CALLBACK",
		Short: short,
		Long:  short + `. "perdure approvals" lists those that wait.`,
		Args:  arguments("SESSION", "CALLBACK"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withClient(cmd, func(ctx context.Context, c *starter.Client) error {
				result, err := c.Session(args[0]).Answer(ctx, args[1], *answer, &options)
				if err != nil {
					return err
				}
				return a.showAnswer(args[0], args[1], result)
			})
		},
	}
	addKeyFlag(cmd, &options.IdempotencyKey)
	return cmd
}

func (a *app) showAnswer(sessionID, callbackID string, result *starter.AnswerResult) error {
	if a.json {
		writeJSON(a.out, struct {
			*starter.AnswerResult
			SessionID  string `json:"session_id"`
			CallbackID string `json:"callback_id"`
		}{result, sessionID, callbackID})
	}
	stands := describe.Resolution(result.Resolution, result.Answer)
	switch {
	case result.Status == starter.NotFound:
		return advisedError{
			fmt.Errorf("session %q has no callback %.80q, so nothing changed", sessionID, callbackID),
			"List those that wait with: " + a.command("approvals").String(),
		}
	case result.Status != starter.Answered:
		return advisedError{
			fmt.Errorf("this answer did not count; %s was already %s", callbackID, stands),
			"See what followed with: " + a.command("events", sessionID).String(),
		}
	case !a.json:
		a.out.linef("%s %s", callbackID, stands)
		a.log.linef("See how the turn goes on with:")
		a.log.linef("  %s", a.command("result", sessionID))
	}
	return nil
}
