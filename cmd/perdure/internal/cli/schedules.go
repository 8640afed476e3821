package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/cmd/perdure/internal/describe"
	"github.com/perdure-run/agents/internal/base/calendar"
	"github.com/perdure-run/agents/starter"
)

func (a *app) schedulesCommand() *cobra.Command {
	var options starter.ListSchedulesOptions
	cmd := &cobra.Command{
		Use:   "schedules",
		Short: "List, make, pause, fire and delete schedules",
		Long: `List the schedules, each with its next firing and what became of its last.
A SCHEDULE is an id from that list, or a name that only one of them has.`,
		Args: arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withClient(cmd, func(ctx context.Context, c *starter.Client) error { return a.schedules(ctx, c, &options) })
		},
	}
	cmd.Flags().Var(nonBlank{&options.Agent}, "agent", "list only those of the agent with this `name`")
	cmd.Flags().Var(nonBlank{&options.Owner}, "owner", "list only those of the owner with this `name`")
	var note string
	pause := a.scheduleCommand("pause", "Stop a schedule's firings", "paused", func(s *starter.Schedule, ctx context.Context) error { return s.Pause(ctx, note) })
	pause.Flags().StringVar(&note, "note", "", "the `text` that says why")
	cmd.AddCommand(
		a.putScheduleCommand(), a.scheduleCommand("show", "Print a schedule's next firings and last outcomes", "", nil), pause,
		a.scheduleCommand("resume", "Let a schedule fire again", "resumed", (*starter.Schedule).Resume),
		a.scheduleCommand("fire", "Have a schedule fire now", "fired", (*starter.Schedule).Fire),
		a.scheduleCommand("delete", "Delete a schedule", "deleted", (*starter.Schedule).Delete),
	)
	return cmd
}

func (a *app) schedules(ctx context.Context, c *starter.Client, options *starter.ListSchedulesOptions) error {
	rows := [][]string{{"SCHEDULE", "NAME", "WHEN", "NEXT", "LAST"}}
	for s, err := range c.ListSchedules(ctx, options) {
		if err != nil {
			return err
		} else if a.json {
			writeJSON(a.out, s)
		}
		last := "-"
		if len(s.Firings) > 0 {
			last = string(s.Firings[0].Outcome)
		}
		rows = append(rows, []string{s.ID, s.Name, describe.Timing(s), describe.NextFiring(s), last})
	}
	if !a.json && len(rows) == 1 {
		a.log.linef("There is no schedule. See how to make one with: perdure schedules put --help")
	} else if !a.json {
		a.out.table(rows)
	}
	return nil
}

// scheduleCommand shows the schedule if there is nothing to do to it.
func (a *app) scheduleCommand(name, short, done string, do func(*starter.Schedule, context.Context) error) *cobra.Command {
	return &cobra.Command{
		Use: name + " SCHEDULE", Short: short, Args: arguments("SCHEDULE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withClient(cmd, func(ctx context.Context, c *starter.Client) error {
				schedule, err := findSchedule(ctx, c, args[0])
				if err != nil {
					return err
				} else if do == nil {
					return a.showSchedule(ctx, schedule)
				} else if err := do(schedule, ctx); err != nil {
					return err
				}
				if a.json {
					writeJSON(a.out, map[string]string{"type": done, "id": schedule.ID()})
				} else {
					a.out.linef("schedule %s %s", schedule.ID(), done)
				}
				return nil
			})
		},
	}
}

func findSchedule(ctx context.Context, c *starter.Client, given string) (*starter.Schedule, error) {
	if strings.Contains(given, ":") {
		return c.Schedule(given), nil
	}
	var ids []string
	for s, err := range c.ListSchedules(ctx, &starter.ListSchedulesOptions{Brief: true}) {
		if err != nil {
			return nil, err
		} else if s.Name == given {
			ids = append(ids, s.ID)
		}
	}
	if len(ids) > 1 {
		return nil, fmt.Errorf("%d schedules have the name %q; give one of their ids: %s", len(ids), given, strings.Join(ids, ", "))
	}
	return c.Schedule(append(ids, given)[0]), nil
}

func (a *app) showSchedule(ctx context.Context, schedule *starter.Schedule) error {
	s, err := schedule.Info(ctx)
	if err != nil {
		return err
	} else if a.json {
		writeJSON(a.out, s)
		return nil
	}
	rows := [][]string{{"Schedule:", s.ID}, {"When:", describe.Timing(s)}, {"Message:", s.Message}, {"Sends to:", cmp.Or(s.Session, "a new session each time")}}
	for _, fact := range [][]string{{"Owner:", s.Owner}, {"Made in:", s.MadeIn}, {"Paused:", s.Note}} {
		if fact[1] != "" {
			rows = append(rows, fact)
		}
	}
	for _, at := range s.Next {
		rows = append(rows, []string{"Next:", describe.Clock(at)})
	}
	for _, firing := range s.Firings {
		rows = append(rows, []string{"Fired:", describe.Firing(firing)})
	}
	if s.Skipped > 0 {
		rows = append(rows, []string{"Skipped:", fmt.Sprintf("%d, since an earlier firing was still at work", s.Skipped)})
	}
	a.out.table(rows)
	return nil
}

func (a *app) putScheduleCommand() *cobra.Command {
	var s agents.Schedule
	var at string
	every := duration{positive: true}
	cmd := &cobra.Command{
		Use:   "put AGENT NAME MESSAGE",
		Short: "Make a schedule, or change the one with that name",
		Example: `  perdure schedules put disputes morning "List the new disputes." --cron "0 9 * * mon-fri" --zone Europe/Paris
  perdure schedules put helpdesk call-back "Call them back." --at "2030-01-31 17:00" --session ticket-7`,
		Args: arguments("AGENT", "NAME", "MESSAGE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			message, err := a.message(cmd.Context(), args[2])
			if err != nil {
				return err
			}
			if s.Name, s.Message, s.Every = args[1], agents.JoinText(message.Content), every.orZero(); at != "" && s.Zone == "" {
				err = moment{&s.At}.Set(at)
			} else if at != "" {
				s.At, err = calendar.ParseTime(at, s.Zone)
			}
			if err != nil {
				return usagef("--at: %w", err)
			} else if err := s.Validate(); err != nil {
				return err
			}
			return a.withClient(cmd, func(ctx context.Context, c *starter.Client) error {
				schedule, err := c.PutSchedule(ctx, args[0], s, nil)
				if err != nil {
					return err
				}
				return a.showSchedule(ctx, schedule)
			})
		},
	}
	cmd.Flags().Var(nonBlank{&at}, "at", "fire once, at this `time`, which is local unless it has an offset or --zone is given")
	cmd.Flags().Var(&every, "every", "fire at this interval, such as 15m or 1d")
	cmd.Flags().Var(nonBlank{&s.Cron}, "cron", "fire as this cron `line` says")
	cmd.Flags().Var(nonBlank{&s.Zone}, "zone", "the IANA `name` of the time zone, such as Europe/Paris (default for --cron: UTC)")
	cmd.Flags().Var(nonBlank{&s.Session}, "session", "send to the standing session with this `id`, and not to a new one each time")
	cmd.Flags().BoolVar(&s.Overlap, "overlap", false, "fire even while the turn of the last firing is active")
	cmd.Flags().Var(nonBlank{&s.Owner}, "owner", "the `name` of whom its sessions are for")
	s.Inputs = addInputFlags(cmd)
	return cmd
}
