package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/cmd/perdure/internal/describe"
	"github.com/perdure-run/agents/starter"
)

type eventsFlags struct {
	turn, after string
	follow      bool
}

func (a *app) eventsCommand() *cobra.Command {
	f := &eventsFlags{}
	cmd := &cobra.Command{
		Use:   "events SESSION",
		Short: "Print a session's events",
		Long: `Print a session's stored events, one to a line. Each line starts with a cursor
for --after. With --json, entries are also printed as they begin, and followed
replies as they are written.`,
		Args: arguments("SESSION"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withClient(cmd, func(ctx context.Context, c *starter.Client) error { return a.events(ctx, c.Session(args[0]), f) })
		},
	}
	cmd.Flags().Var(nonBlank{&f.turn}, "turn", "print only the turn with this `id`")
	addAfterFlag(cmd, &f.after)
	cmd.Flags().BoolVarP(&f.follow, "follow", "f", false, "go on with the live events, until the session or --turn ends")
	return cmd
}

func (a *app) events(ctx context.Context, session *starter.Session, f *eventsFlags) error {
	read := session.Events
	if f.turn != "" {
		read = session.Turn(f.turn).Events
	}
	cursor := agents.Cursor(f.after)
	for event, err := range read(ctx, &starter.EventsOptions{After: cursor, StoredOnly: !f.follow}) {
		if err != nil {
			resume := a.command("events", session.ID()).with("--turn", f.turn).with("--after", string(cursor))
			return a.endEvents(ctx, err, resume, f.follow)
		}
		if a.showEvent(event); a.out.err != nil {
			return a.out.err
		}
		cursor = event.Position()
	}
	return nil
}

// endEvents says how to resume a read that was cut short.
func (a *app) endEvents(ctx context.Context, err error, resume commandLine, follow bool) error {
	if follow {
		resume = resume.and("--follow")
	}
	if follow && errors.Is(ctx.Err(), context.Canceled) {
		// Ctrl-C is the usual way to stop following.
		a.log.leaveEcho()
		a.log.linef("Resume with: %s", resume)
		return nil
	}
	if lost, ok := errors.AsType[*agents.ObservationLostError](err); ok && ctx.Err() == nil {
		return advisedError{lostEvents(lost), "The session is unaffected. When the server is back, resume with: " + resume.String()}
	}
	return err
}

func (a *app) showEvent(event agents.Event) {
	if a.json {
		writeJSON(a.out, event)
	} else if text := describe.Event(event); text != "" {
		a.out.linef("%s  %-7s  %s", event.Position(), cmp.Or(event.Info().TurnID, "-"), text)
	}
}
