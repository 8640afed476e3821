package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/cmd/perdure/internal/describe"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
)

func (a *app) approveCommand() *cobra.Command {
	answer, edited := agents.Allow(), ""
	cmd := a.actCommand("approve", "Let a tool call run", answerWith(&answer))
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) (err error) {
		answer.Arguments, err = a.editedArguments(cmd.Context(), edited)
		return err
	}
	addByFlag(cmd, &answer.By)
	cmd.Flags().StringVar(&answer.Reason, "reason", "", staffNote)
	cmd.Flags().Var(nonBlank{&edited}, "arguments", "run the call with this `JSON` object instead; - reads it from standard input")
	cmd.Flags().IntVar(&answer.Revision, "revision", 0, "the `number` of the revision that you read, once someone has edited the arguments")
	cmd.Flags().Var(oneOf(&answer.Scope, agents.ScopeOnce, agents.ScopeSession), "scope",
		"the `scope`: once (the default), or session to also allow later calls with the same tool and arguments")
	return cmd
}

func (a *app) editedArguments(ctx context.Context, text string) (_ json.RawMessage, err error) {
	bounds, err := configuredLimits()
	if err == nil && text == "-" {
		text, err = a.readInput(ctx, "the arguments", bounds.MessageBytes)
	} else if text == "" {
		return nil, err
	}
	switch {
	case err != nil:
		return nil, err
	case len(text) > bounds.MessageBytes:
		return nil, usagef("--arguments is over the limit of %s", limits.Size(bounds.MessageBytes))
	case !strings.HasPrefix(strings.TrimSpace(text), "{") || !utf8.ValidString(text):
		return nil, usagef("--arguments must be a JSON object, in UTF-8, with all of the call's arguments")
	}
	var arguments json.RawMessage
	if err := json.Unmarshal([]byte(text), &arguments); err != nil {
		return nil, usagef("--arguments is not JSON: %v", err)
	}
	return arguments, nil
}

func (a *app) denyCommand() *cobra.Command {
	answer := agents.Deny("")
	cmd := a.actCommand("deny", "Refuse a tool call", answerWith(&answer))
	addByFlag(cmd, &answer.By)
	cmd.Flags().StringVar(&answer.Reason, "reason", "", "the `text` that tells the model and the session's owner why")
	return cmd
}

func (a *app) settleCommand() *cobra.Command {
	var answer agents.Answer
	var happened, notHappened bool
	var result string
	cmd := a.actCommand("settle", "Say whether a call whose outcome is unknown happened", answerWith(&answer))
	cmd.Example = `  perdure settle review doubt-1-2-1 --happened --result "Refund R-77 was paid."
  perdure settle review doubt-1-2-1 --not-happened --reason "The bank has no trace of it."`
	cmd.PreRunE = func(*cobra.Command, []string) error {
		switch {
		case happened == notHappened:
			return usagef("give one of --happened and --not-happened")
		case notHappened && result != "":
			return usagef("a call that did not happen has no --result")
		case result != "":
			answer.Result = agents.Happened(result).Result
		}
		answer.Kind, answer.Happened = agents.CallbackDoubt, &happened
		return nil
	}
	cmd.Flags().BoolVar(&happened, "happened", false, "the call had its effect, so a call that it holds does not run")
	cmd.Flags().BoolVar(&notHappened, "not-happened", false, "the call had no effect and never will, so a call that it holds runs")
	cmd.Flags().Var(nonBlank{&result}, "result", "the `text` that tells the model what came of the call")
	addByFlag(cmd, &answer.By)
	cmd.Flags().StringVar(&answer.Reason, "reason", "", "the `text` that the record keeps of how you know")
	return cmd
}

func (a *app) answerCommand() *cobra.Command {
	var answer agents.Answer
	cmd := a.actCommand("answer", "Answer an agent's question", answerWith(&answer))
	cmd.Use, cmd.Args, cmd.Example = cmd.Use+" TEXT", arguments("SESSION", "CALLBACK", "TEXT"), `  perdure answer review question-1-2-1 "Refund half of it."`
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		message, err := a.message(cmd.Context(), args[2])
		answer.Kind, answer.Text = agents.CallbackQuestion, agents.JoinText(message.Content)
		return err
	}
	addByFlag(cmd, &answer.By)
	return cmd
}

func (a *app) extendCommand() *cobra.Command {
	var extension agents.Extension
	span := duration{positive: true}
	cmd := a.actCommand("extend", "Move an approval's deadline later",
		func(ctx context.Context, s *starter.Session, callbackID string, o *starter.AnswerOptions) (*starter.AnswerResult, error) {
			return s.Extend(ctx, callbackID, extension, o)
		})
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if (span.value == nil) == extension.Deadline.IsZero() {
			return usagef("give one of --until and --for")
		} else if span.value != nil {
			extension.Deadline = time.Now().Add(*span.value).Round(time.Second)
		}
		return nil
	}
	cmd.Flags().Var(moment{&extension.Deadline}, "until", `the new deadline: a local time such as "2030-01-31 17:00", or RFC 3339`)
	cmd.Flags().Var(&span, "for", "the new deadline as a time from now, such as 12h or 3d")
	addByFlag(cmd, &extension.By)
	cmd.Flags().StringVar(&extension.Reason, "reason", "", staffNote)
	return cmd
}

func (a *app) reassignCommand() *cobra.Command {
	var to agents.Reassignment
	cmd := a.actCommand("reassign", "Hand an approval or a doubt to other people",
		func(ctx context.Context, s *starter.Session, callbackID string, o *starter.AnswerOptions) (*starter.AnswerResult, error) {
			return s.Reassign(ctx, callbackID, to, o)
		})
	cmd.Example = `  perdure reassign review approval-1-2-1 --to controller,auditor --reason "The treasurer is away."`
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if len(to.Approvers) == 0 {
			return usagef("name the new approvers with --to")
		}
		return nil
	}
	cmd.Flags().StringSliceVar(&to.Approvers, "to", nil, "the `names` of all who may answer from now on, with commas between them")
	addByFlag(cmd, &to.By)
	cmd.Flags().StringVar(&to.Reason, "reason", "", staffNote)
	return cmd
}

const staffNote = "the `text` that the record keeps of why; neither the model nor the session's owner reads it"

// An act answers, extends or reassigns a callback.
type act func(ctx context.Context, s *starter.Session, callbackID string, o *starter.AnswerOptions) (*starter.AnswerResult, error)

func answerWith(answer *agents.Answer) act {
	return func(ctx context.Context, s *starter.Session, callbackID string, o *starter.AnswerOptions) (*starter.AnswerResult, error) {
		return s.Answer(ctx, callbackID, *answer, o)
	}
}

func (a *app) actCommand(name, short string, do act) *cobra.Command {
	var options starter.AnswerOptions
	cmd := &cobra.Command{
		Use:   name + " SESSION CALLBACK",
		Short: short,
		Long:  short + `. "perdure approvals" lists those that wait.`,
		Args:  arguments("SESSION", "CALLBACK"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withClient(cmd, func(ctx context.Context, c *starter.Client) error {
				result, err := do(ctx, c.Session(args[0]), args[1], &options)
				if err != nil {
					return a.refused(err)
				}
				return a.showAct(args[0], args[1], result)
			})
		},
	}
	addKeyFlag(cmd, &options.IdempotencyKey)
	return cmd
}

// refused keeps a refusal from passing for wrong usage: it depends on the callback, which may have changed.
func (a *app) refused(err error) error {
	switch {
	case errors.Is(err, agents.ErrNotApprover):
		return advisedError{err, "Nothing changed. --by gives the name to answer in."}
	case errors.Is(err, agents.ErrInvalidArgument):
		return advisedError{
			errors.New(strings.TrimPrefix(err.Error(), agents.ErrInvalidArgument.Error()+": ")),
			"Nothing changed. Read what waits, with the command that answers it: " + a.command("approvals").String(),
		}
	}
	return err
}

func (a *app) showAct(sessionID, callbackID string, result *starter.AnswerResult) error {
	if a.json {
		writeJSON(a.out, struct {
			*starter.AnswerResult
			SessionID  string `json:"session_id"`
			CallbackID string `json:"callback_id"`
		}{result, sessionID, callbackID})
	}
	stands := describe.Resolution(callbackID, result.Resolution, result.Answer)
	switch {
	case result.Status == starter.NotFound && signals.RootOf(callbackID) != callbackID:
		return advisedError{
			fmt.Errorf("no subagent of session %q waits on %.80q, so nothing changed", sessionID, callbackID),
			"If it was settled, see how with: " + a.command("audit", sessionID).String(),
		}
	case result.Status == starter.NotFound:
		return advisedError{
			fmt.Errorf("session %q has no callback %.80q, so nothing changed", sessionID, callbackID),
			"List those that wait with: " + a.command("approvals").String(),
		}
	case result.Status == starter.AlreadySettled:
		return advisedError{
			fmt.Errorf("this did not count; %s was already %s", callbackID, stands),
			"See what followed with: " + a.command("events", sessionID).String(),
		}
	case a.json:
	case result.Status == starter.Extended, result.Status == starter.Reassigned:
		a.out.linef("%s %s", callbackID, result.Status)
	case result.Status == starter.Counted:
		a.out.linef("%s %s", callbackID, stands)
		a.out.linef("That counts, but the call has not run: it needs more approvers.")
	default:
		a.out.linef("%s %s", callbackID, stands)
		a.log.linef("See how the session stands with:")
		a.log.linef("  %s", a.command("result", signals.RootOf(sessionID)))
	}
	return nil
}
