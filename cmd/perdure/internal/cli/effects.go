package cli

import (
	"cmp"
	"context"
	"iter"
	"strings"

	"github.com/spf13/cobra"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/cmd/perdure/internal/describe"
	"github.com/perdure-run/agents/internal/core/sheet"
	"github.com/perdure-run/agents/starter"
)

func (a *app) effectsCommand() *cobra.Command {
	f, options := &reportFlags{}, &starter.EffectsOptions{}
	cmd := &cobra.Command{
		Use:   "effects",
		Short: "List what tools did, and who allowed it",
		Long: `List every call of a tool that is not read-only, newest first: its outcome, who
allowed it and under which mandate. The list reaches past Temporal's retention,
and keeps that a call was made even when its session is erased.`,
		Example: "  perdure effects --in-doubt\n  perdure effects --from 2030-01-01 --until 2030-04-01 --csv > quarter.csv",
		Args:    arguments(),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if options.Span, err = a.span(f); err != nil {
				return err
			}
			return a.withClient(cmd, func(ctx context.Context, c *starter.Client) error {
				if f.csv {
					return sheet.Effects(a.out.w, c.ListEffects(ctx, options))
				}
				return a.effects(c.ListEffects(ctx, options))
			})
		},
	}
	cmd.Flags().Var(nonBlank{&options.Tool}, "tool", "only the calls of the tool with this `id`")
	cmd.Flags().BoolVar(&options.InDoubt, "in-doubt", false, "only the calls of which nobody has said whether they happened")
	f.register(cmd)
	return cmd
}

func (a *app) effects(effects iter.Seq2[*agents.Effect, error]) error {
	rows := [][]string{{"AT", "SESSION", "TOOL", "OUTCOME", "ALLOWED BY", "MANDATE", "ARGUMENTS"}}
	for e, err := range effects {
		if err != nil {
			return err
		} else if a.json {
			writeJSON(a.out, e)
			continue
		}
		var mandates []string
		for _, m := range e.Mandates {
			under := " under "
			if m.Beyond {
				under = " beyond "
			}
			mandates = append(mandates, strings.TrimSpace(strings.TrimSpace(string(m.Amount)+" "+m.Currency)+under+m.Name))
		}
		arguments := brief(string(e.Arguments))
		if e.Erased {
			arguments = "(erased)"
		}
		allowed := cmp.Or(strings.Join(e.ApprovedBy, ", "), strings.ReplaceAll(string(e.AllowedBy), "_", " "))
		rows = append(rows, []string{describe.Clock(e.At), e.SessionID, e.Tool, effectOutcome(e), allowed, strings.Join(mandates, "; "), arguments})
	}
	if len(rows) > 1 {
		a.out.table(rows)
	} else if !a.json {
		a.log.linef("No call matches.")
	}
	return nil
}

func effectOutcome(e *agents.Effect) string {
	outcome := strings.ReplaceAll(cmp.Or(string(e.Outcome), "running"), "_", " ")
	switch {
	case e.Doubt != nil && e.Doubt.Open:
		return "IN DOUBT (" + e.Doubt.ID + ")"
	case e.Doubt != nil:
		return outcome + ", says " + cmp.Or(e.Doubt.SettledBy, "someone unnamed")
	case e.IsError && e.Outcome == agents.OutcomeRan:
		return "ran, with an error"
	}
	return outcome
}
