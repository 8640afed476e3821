package cli

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"github.com/perdure-run/agents/internal/base/calendar"
	"github.com/perdure-run/agents/starter"
)

// reportFlags are those of the commands that read across all sessions.
type reportFlags struct {
	agent, owner, from, until, zone string
	csv                             bool
}

func (f *reportFlags) register(cmd *cobra.Command) {
	cmd.Flags().Var(nonBlank{&f.agent}, "agent", "only the agent with this `name`, with its subagents")
	cmd.Flags().Var(nonBlank{&f.owner}, "owner", "only the sessions of the owner with this `name`")
	cmd.Flags().Var(nonBlank{&f.from}, "from", "begin at this `date` or time, such as 2030-01-01")
	cmd.Flags().Var(nonBlank{&f.until}, "until", "end just before this `date` or time")
	cmd.Flags().Var(nonBlank{&f.zone}, "zone", "the time `zone` of dates, such as Europe/Paris (default: UTC)")
	cmd.Flags().BoolVar(&f.csv, "csv", false, "print CSV that is safe in a spreadsheet")
}

func (a *app) span(f *reportFlags) (span starter.Span, _ error) {
	if f.csv && a.json {
		return span, usagef("--csv cannot go with --json")
	} else if _, err := calendar.Zone(f.zone); err != nil {
		return span, usagef("--zone: %w", err)
	}
	read := func(flag, text string) (at time.Time, err error) {
		if text == "" {
			return at, nil
		} else if at, err = calendar.ParseTime(text, cmp.Or(f.zone, "UTC")); err != nil {
			err = usagef("%s: %w", flag, err)
		}
		return at, err
	}
	from, fromErr := read("--from", f.from)
	until, untilErr := read("--until", f.until)
	if !until.IsZero() && !until.After(from) {
		untilErr = usagef("--until must be later than --from, since the report ends just before it")
	}
	return starter.Span{Agent: f.agent, Owner: f.owner, From: from, Until: until}, cmp.Or(fromErr, untilErr)
}
