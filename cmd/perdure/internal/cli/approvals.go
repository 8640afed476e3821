package cli

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/cmd/perdure/internal/describe"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
)

func (a *app) approvalsCommand() *cobra.Command {
	var options starter.ListOptions
	cmd := &cobra.Command{
		Use:   "approvals",
		Short: "List the approvals, questions and doubts that wait, in all sessions",
		Args:  arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withClient(cmd, func(ctx context.Context, c *starter.Client) error { return a.approvals(ctx, c, &options) })
		},
	}
	cmd.Flags().Var(nonBlank{&options.Agent}, "agent", "list only those of the agent with this `name`")
	cmd.Flags().Var(nonBlank{&options.Approver}, "approver", "list only those that this `name` may answer")
	return cmd
}

func (a *app) approvals(ctx context.Context, c *starter.Client, options *starter.ListOptions) error {
	shown := 0
	for callback, err := range c.ListCallbacks(ctx, options) {
		switch {
		case err != nil:
			return err
		case a.json:
			writeJSON(a.out, callback)
			continue
		case shown > 0:
			a.out.linef("")
		}
		if shown++; callback.Kind == agents.CallbackUnreadable {
			a.out.linef("Session %s waits, and cannot be read: %s", callback.SessionID, callback.Title)
		} else {
			a.showCallbacks([]agents.Callback{callback})
		}
	}
	if shown == 0 && !a.json {
		a.log.linef("No approval is waiting.")
	}
	return nil
}

func (a *app) showCallbacks(callbacks []agents.Callback) {
	for i, c := range callbacks {
		if i > 0 {
			a.out.linef("")
		}
		a.out.linef("%s", c.Title)
		a.out.linef("  Session:   %s", describe.Place(c))
		for _, line := range describe.Callback(c, time.Now()) {
			a.out.linef("  %s", line)
		}
		if c.Kind != agents.CallbackApproval {
			a.out.linef("  %s", describe.Answerer(c))
		}
		if answers := a.answersTo(c); len(answers) > 0 {
			a.out.linef("  Answer with one of:")
			for _, answer := range answers {
				a.out.linef("    %s", answer)
			}
		}
	}
}

// answersTo returns the commands that answer a callback, if a person does.
func (a *app) answersTo(c agents.Callback) []commandLine {
	// An answer at the root returns only once the root shows it, so a wait that follows is not told of the callback again.
	root := signals.RootOf(c.SessionID)
	switch c.Kind {
	case agents.CallbackApproval:
		approve := a.command("approve", root, c.ID)
		if c.Revision > 0 {
			approve = approve.with("--revision", strconv.Itoa(c.Revision))
		}
		return []commandLine{approve, a.command("deny", root, c.ID)}
	case agents.CallbackSignIn:
		if slices.ContainsFunc(c.Sources, func(source agents.SignInSource) bool { return source.OAuth != "" }) {
			return []commandLine{a.command("sign-in", root, c.ID)}
		}
	case agents.CallbackQuestion:
		var answers []commandLine
		for _, text := range append(slices.Clip(c.Choices), "TEXT") {
			answers = append(answers, a.command("answer", root, c.ID, text))
		}
		return answers
	case agents.CallbackDoubt:
		settle := a.command("settle", root, c.ID)
		return []commandLine{settle.and("--happened"), settle.and("--not-happened")}
	}
	return nil
}
