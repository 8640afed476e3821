package cli

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/sheet"
	"github.com/perdure-run/agents/starter"
)

func (a *app) usageCommand() *cobra.Command {
	f, by := &reportFlags{}, []string{}
	cmd := &cobra.Command{
		Use:   "usage [SESSION]",
		Short: "Print the tokens used and what they cost",
		Long: `Sum up the requests to models by day, agent, model and owner. With a session, print
each request of it and its subagents, also those that broke off. The input includes
what was read from the cache or written to it. Costs are in US dollars.`,
		Example: "  perdure usage --by agent,model --from 2030-01-01 --until 2030-04-01\n  perdure usage review",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			} else if *f != (reportFlags{}) || len(by) > 0 {
				return errors.New("the flags are for a report on all sessions, so they cannot go with a SESSION")
			}
			return arguments("SESSION")(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			span, err := a.span(f)
			if err != nil {
				return err
			}
			options := &starter.UsageOptions{Span: span, Zone: f.zone}
			for _, word := range by {
				options.By = append(options.By, starter.Grouping(strings.ToLower(strings.TrimSpace(word))))
			}
			return a.withClient(cmd, func(ctx context.Context, c *starter.Client) error {
				if len(args) > 0 {
					return a.usage(ctx, c.Session(args[0]))
				}
				return a.usageReport(ctx, c, options, f.csv)
			})
		},
	}
	cmd.Flags().StringSliceVar(&by, "by", nil, "divide by these `groupings` only: day, agent, model, owner")
	f.register(cmd)
	return cmd
}

func (a *app) usageReport(ctx context.Context, c *starter.Client, options *starter.UsageOptions, csv bool) error {
	report, err := c.Usage(ctx, options)
	switch {
	case err != nil:
		return err
	case csv:
		return sheet.Usage(a.out.w, report.Rows)
	case a.json:
		for _, row := range report.Rows {
			writeJSON(a.out, row)
		}
	case len(report.Rows) == 0:
		a.log.linef("No model was asked anything that matches.")
	default:
		a.out.table(usageTable(report, options.By))
	}
	return nil
}

func usageTable(report *starter.UsageReport, by []starter.Grouping) [][]string {
	if len(by) == 0 {
		by = []starter.Grouping{starter.ByDay, starter.ByAgent, starter.ByModel, starter.ByOwner}
	}
	var header []string
	for _, grouping := range by {
		header = append(header, strings.ToUpper(string(grouping)))
	}
	rows := [][]string{append(header, "REQUESTS", "INPUT", "CACHE READ", "OUTPUT", "COST")}
	for _, r := range append(report.Rows, report.Total) {
		labels := map[starter.Grouping]string{starter.ByDay: r.Day, starter.ByAgent: r.Agent, starter.ByModel: strings.TrimPrefix(r.Provider+"/"+r.Model, "/"), starter.ByOwner: r.Owner}
		var cells []string
		for _, grouping := range by {
			cells = append(cells, labels[grouping])
		}
		rows = append(rows, append(cells, strconv.Itoa(r.Requests), strconv.Itoa(r.Input), strconv.Itoa(r.Cached), strconv.Itoa(r.Output), r.Cost.String()))
	}
	rows[len(rows)-1][0] = "total"
	return rows
}

func (a *app) usage(ctx context.Context, session *starter.Session) error {
	rows := [][]string{{"SESSION", "TURN", "MODEL", "FOR", "INPUT", "CACHE READ", "CACHE WRITE", "OUTPUT", "COST", "ERROR"}}
	for attempt, err := range session.Attempts(ctx) {
		switch {
		case err != nil:
			return err
		case a.json:
			writeJSON(a.out, attempt)
		default:
			rows = append(rows, []string{
				attempt.SessionID, attempt.TurnID, cmp.Or(attempt.Model, "unknown"), string(attempt.Purpose),
				strconv.Itoa(attempt.Input), strconv.Itoa(attempt.Cached), strconv.Itoa(attempt.CacheWritten), strconv.Itoa(attempt.Output),
				agents.Cost{Amount: attempt.Cost}.String(), string(attempt.Error),
			})
		}
	}
	if !a.json {
		a.out.table(rows)
	}
	return nil
}
