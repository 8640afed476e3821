package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/cmd/perdure/internal/describe"
	"github.com/perdure-run/agents/internal/base/safe"
	"github.com/perdure-run/agents/starter"
)

func (a *app) auditCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "audit SESSION",
		Short: "Print who approved what in a session, and what ran",
		Long: `Print each approval of a session and its subagents: the arguments shown, every
answer, edit, extension and reassignment, the arguments run and the tool's outcome. Print each
doubt too, with who settled it.`,
		Args: arguments("SESSION"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withClient(cmd, func(ctx context.Context, c *starter.Client) error { return a.audit(ctx, c.Session(args[0])) })
		},
	}
}

func (a *app) audit(ctx context.Context, session *starter.Session) error {
	count := 0
	for approval, err := range session.Audit(ctx) {
		if err != nil {
			return err
		}
		if count++; a.json {
			writeJSON(a.out, approval)
			continue
		} else if count > 1 {
			a.out.linef("")
		}
		a.showAudited(approval)
	}
	if count == 0 && !a.json {
		a.log.linef("The session has asked for no approval, and has had no doubt.")
	}
	return nil
}

func (a *app) showAudited(approval *starter.AuditedApproval) {
	c := approval.Callback
	step := func(at time.Time, text string) {
		when := describe.Clock(at)
		if at.IsZero() {
			when = strings.Repeat(" ", len(when))
		}
		a.out.linef("  %s  %s", when, text)
	}
	a.out.linef("%s: %s", c.ID, c.Title)
	a.out.linef("  Session:   %s", describe.Place(c))
	a.out.linef("  Tool:      %s", c.Tool.ID)
	a.out.linef("  Shown:     %s", safe.JSON(string(c.Input)))
	step(c.OpenedAt, "asked by "+describe.Asker(c)+auditedTerms(c))
	for _, s := range approval.Steps {
		step(s.At, auditedStep(s))
	}
	if approval.Resolution != "" && approval.Resolution != agents.ResolutionAnswered {
		step(approval.ResolvedAt, describe.Resolution(c.ID, approval.Resolution, nil))
	}
	if len(approval.ArgumentsRun) > 0 {
		a.out.linef("  Run with:  %s", safe.JSON(string(approval.ArgumentsRun)))
	}
	switch {
	case approval.Resolution == "" && c.Kind == agents.CallbackApproval:
		a.out.linef("  Outcome:   none yet; the approval is open")
	case approval.Outcome == agents.OutcomeRan && approval.IsError:
		a.out.linef("  Outcome:   ran, and gave an error")
	default:
		a.out.linef("  Outcome:   %s", cmp.Or(approval.Outcome, "none yet; the tool is running"))
	}
}

func auditedTerms(c agents.Callback) (terms string) {
	if c.Hook != "" {
		terms += ", through the hook " + c.Hook
	}
	if len(c.Approvers) > 0 {
		terms += fmt.Sprintf("; needs %d of %s", max(c.Quorum, 1), strings.Join(c.Approvers, ", "))
	}
	if !c.Deadline.IsZero() {
		terms += "; expires " + describe.Clock(c.Deadline)
	}
	return terms
}

func auditedStep(step starter.AuditStep) string {
	switch {
	case step.Answer != nil:
		return describe.Answer(*step.Answer)
	case step.Extension != nil:
		return describe.Extension(*step.Extension)
	case step.Reassignment != nil:
		return describe.Reassignment(*step.Reassignment)
	case step.Refusal != nil:
		return fmt.Sprintf("from %s: %s", cmp.Or(step.Refusal.By, "someone unnamed"), step.Refusal.Message)
	case step.Change == agents.ChangeEscalated:
		return describe.Escalation(step.Approvers)
	}
	return string(step.Change)
}
