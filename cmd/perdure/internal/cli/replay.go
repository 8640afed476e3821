package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/starter"
)

func (a *app) replayCommand() *cobra.Command {
	r := &replay{app: a}
	var file string
	cmd := &cobra.Command{
		Use:   "replay SESSION... --agent FILE",
		Short: "Run stored sessions against a changed agent, and report what differs",
		Long: `Run each turn of some stored sessions against the agent in a file, and report those whose
calls or output differ, with the cost of both. The agent's model is called, and its MCP servers
are asked for their lists. No tool is run: each call gets its recorded result, and one that has
none ends its turn's replay. The sessions are not changed.

It exits with 7 if a turn differs, and with 1 if a replay could not be made.`,
		Example: `  perdure replay refund-1 refund-2 --agent refunds.yaml --calls-only`,
		Args: func(_ *cobra.Command, sessions []string) error {
			if len(sessions) == 0 {
				return errors.New("missing SESSION")
			} else if file == "" {
				return errors.New("missing --agent FILE")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, sessions []string) error {
			loaded, err := (&hostFlags{files: []string{file}}).load()
			if err != nil {
				return err
			}
			r.agent = loaded[0]
			return a.withClient(cmd, func(ctx context.Context, c *starter.Client) error { return r.run(ctx, c, sessions) })
		},
	}
	cmd.Flags().Var(nonBlank{&file}, "agent", "the YAML `file` of the changed agent")
	cmd.Flags().BoolVar(&r.callsOnly, "calls-only", false, "compare only the calls, since a model seldom words a reply the same way twice")
	return cmd
}

type replay struct {
	*app
	agent     *agents.Agent
	callsOnly bool
}

type replayTotals struct {
	Type     string      `json:"type"`
	Turns    int         `json:"turns"`
	Differ   int         `json:"differ"`
	Skipped  int         `json:"skipped"`
	Recorded agents.Cost `json:"recorded_cost"`
	Replayed agents.Cost `json:"replayed_cost"`
}

func (r *replay) run(ctx context.Context, c *starter.Client, sessions []string) error {
	for _, source := range r.agent.ToolSources {
		if closer, ok := source.(io.Closer); ok {
			defer closer.Close()
		}
	}
	// All are looked for first, so that a misspelt one costs nothing.
	for _, id := range sessions {
		if _, err := c.Session(id).Info(ctx); err != nil {
			return err
		}
	}
	nothing := agents.Cost{Amount: "0", Currency: "USD"}
	totals := replayTotals{Type: "replay_totals", Recorded: nothing, Replayed: nothing}
	for _, id := range sessions {
		recording, err := agentstest.Record(ctx, c.Session(id))
		if err != nil {
			return err
		}
		for turn, err := range agentstest.Replay(ctx, r.agent, recording) {
			if err != nil {
				return fmt.Errorf("session %q: %w", id, err)
			}
			differs := turn.CallsDiffer || (turn.OutputDiffers && !r.callsOnly)
			if r.show(id, turn, differs); turn.Skipped {
				totals.Skipped++
				continue
			} else if differs {
				totals.Differ++
			}
			totals.Turns++
			totals.Recorded, totals.Replayed = totals.Recorded.Add(turn.Recorded.Cost), totals.Replayed.Add(turn.Replayed.Cost)
		}
	}
	if r.json {
		writeJSON(r.out, totals)
	} else {
		r.out.linef("%d of %d turns differ. Cost: %v recorded, %v replayed.", totals.Differ, totals.Turns, totals.Recorded, totals.Replayed)
	}
	if totals.Turns == 0 {
		return errors.New("no turn of these sessions has completed, so nothing was compared")
	} else if totals.Differ > 0 {
		return exitDiffers
	}
	return nil
}

func (r *replay) show(sessionID string, turn *agentstest.ReplayedTurn, differs bool) {
	switch {
	case r.json:
		writeJSON(r.out, struct {
			Type      string `json:"type"`
			SessionID string `json:"session_id"`
			*agentstest.ReplayedTurn
		}{"replayed_turn", sessionID, turn})
	case turn.Skipped:
		r.out.asidef("%s %s: skipped, as it did not complete", sessionID, turn.TurnID)
	case !differs:
		r.out.asidef("%s %s: the same (%v, now %v)", sessionID, turn.TurnID, turn.Recorded.Cost, turn.Replayed.Cost)
	default:
		r.out.linef("%s %s: DIFFERS (%v, now %v)", sessionID, turn.TurnID, turn.Recorded.Cost, turn.Replayed.Cost)
		r.showTake("recorded", turn.Recorded, turn)
		r.showTake("replayed", turn.Replayed, turn)
	}
}

func (r *replay) showTake(name string, take agentstest.Take, turn *agentstest.ReplayedTurn) {
	r.out.linef("  %s:", name)
	for _, call := range take.Calls {
		if call.Outcome != "" {
			r.out.linef("    call %s %s (not run)", call.Name, call.Arguments)
		} else if turn.CallsDiffer {
			r.out.linef("    call %s %s", call.Name, call.Arguments)
		}
	}
	if take.Ending != "" {
		r.out.linef("    stopped: %s", take.Ending)
	} else {
		r.out.linef("    output: %s", limits.Clip(string(take.Output), 2*limits.KiB))
	}
}
