package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/cmd/perdure/internal/describe"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/starter"
)

func (a *app) eventCommand() *cobra.Command {
	var event agents.OutsideEvent
	var options starter.SendOptions
	var kept bool
	cmd := &cobra.Command{
		Use:   "event SESSION NAME [JSON]",
		Short: "Tell a session of an outside event",
		Long: `Tell a session of an outside event. It ends one wait for it, or is kept until
there is one. It starts no turn. A JSON of - is read from standard input.`,
		Example: `  perdure event dispute-7 evidence '{"url": "https://example.com/receipt"}' --subject D-7 --key evt-4711
  perdure event dispute-7 --kept`,
		Args: func(cmd *cobra.Command, args []string) error {
			if kept {
				return arguments("SESSION")(cmd, args)
			}
			return arguments([]string{"SESSION", "NAME", "JSON"}[:min(max(len(args), 2), 3)]...)(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if kept {
				return a.withClient(cmd, func(ctx context.Context, c *starter.Client) error { return a.keptEvents(ctx, c.Session(args[0])) })
			}
			if event.Name = args[1]; len(args) == 3 {
				if event.Payload, err = a.payload(cmd.Context(), args[2]); err != nil {
					return err
				}
			}
			return a.withClient(cmd, func(ctx context.Context, c *starter.Client) error {
				return a.sendEvent(ctx, c.Session(args[0]), event, &options)
			})
		},
	}
	cmd.Flags().Var(nonBlank{&event.Subject}, "subject", "the `text` that says what the event is about, such as an order's number")
	cmd.Flags().BoolVar(&kept, "kept", false, "send nothing, and list the events that no wait has taken yet")
	addKeyFlag(cmd, &options.IdempotencyKey)
	addByFlag(cmd, &event.By)
	return cmd
}

func (a *app) payload(ctx context.Context, text string) (_ json.RawMessage, err error) {
	if text == "-" {
		if text, err = a.readInput(ctx, "the payload", limits.EventBytes); err != nil {
			return nil, err
		}
	}
	var payload json.RawMessage
	if len(text) > limits.EventBytes {
		return nil, usagef("the event's payload is over the limit of %s", limits.Size(limits.EventBytes))
	} else if err := json.Unmarshal([]byte(strings.TrimPrefix(text, "\uFEFF")), &payload); err != nil {
		return nil, usagef("the event's payload is not JSON: %v", err)
	}
	return payload, nil
}

func (a *app) sendEvent(ctx context.Context, session *starter.Session, event agents.OutsideEvent, options *starter.SendOptions) error {
	switch err := session.SendEvent(ctx, event, options); {
	case err != nil:
		return err
	case a.json:
		writeJSON(a.out, map[string]string{"type": "received", "session_id": session.ID(), "name": event.Name})
	default:
		a.out.linef("session %s has the event %s", session.ID(), event.Name)
	}
	return nil
}

func (a *app) keptEvents(ctx context.Context, session *starter.Session) error {
	events, err := session.KeptEvents(ctx)
	for _, event := range events {
		if a.json {
			writeJSON(a.out, event)
		} else {
			a.out.linef("%s  %s", describe.Clock(event.At), describe.OutsideEvent(event))
		}
	}
	if err == nil && len(events) == 0 && !a.json {
		a.log.linef("The session keeps no event.")
	}
	return err
}

func (a *app) wakeCommand() *cobra.Command {
	var options starter.WakeOptions
	cmd := &cobra.Command{
		Use:   "wake SESSION",
		Short: "End a turn's sleeps and its waits for events now",
		Args:  arguments("SESSION"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withClient(cmd, func(ctx context.Context, c *starter.Client) error {
				woken, err := c.Session(args[0]).Wake(ctx, &options)
				for _, wait := range woken {
					if a.json {
						writeJSON(a.out, wait)
					} else {
						a.out.linef("%s woken; it was %s", wait.ID, strings.TrimPrefix(describe.Wait(wait), "a subagent is "))
					}
				}
				if err == nil && len(woken) == 0 {
					return advisedError{fmt.Errorf("session %q has no such sleep or wait, so nothing changed", args[0]), "See how it stands with: " + a.command("result", args[0]).with("--timeout", "0").String()}
				}
				return err
			})
		},
	}
	cmd.Flags().Var(nonBlank{&options.WaitID}, "wait", "end only the wait with this `id`, and never a later one")
	addByFlag(cmd, &options.By)
	return cmd
}
