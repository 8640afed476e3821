package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/starter"
)

func (a *app) approvalsCommand() *cobra.Command {
	var options starter.ListOptions
	cmd := &cobra.Command{
		Use:   "approvals",
		Short: "List the approvals that wait, in all sessions",
		Args:  arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withClient(cmd, func(ctx context.Context, c *starter.Client) error { return a.approvals(ctx, c, &options) })
		},
	}
	cmd.Flags().Var(nonBlank{&options.Agent}, "agent", "list only those of the agent with this `name`")
	return cmd
}

func (a *app) approvals(ctx context.Context, c *starter.Client, options *starter.ListOptions) error {
	callbacks, err := c.ListCallbacks(ctx, options)
	switch {
	case err != nil:
		return err
	case a.json:
		for _, callback := range callbacks {
			writeJSON(a.out, callback)
		}
	case len(callbacks) == 0:
		a.log.linef("No approval is waiting.")
	default:
		a.showCallbacks(callbacks)
	}
	return nil
}

func (a *app) showCallbacks(callbacks []agents.Callback) {
	for i, c := range callbacks {
		if i > 0 {
			a.out.linef("")
		}
		a.out.linef("%s", c.Title)
		a.out.linef("  Session:   %s, %s", c.SessionID, c.TurnID)
		a.out.linef("  Asked:     %s", clock(c.OpenedAt))
		if !c.Deadline.IsZero() {
			a.out.linef("  Expires:   %s", clock(c.Deadline))
		}
		if c.Kind != agents.CallbackApproval {
			a.out.linef("  %s is of the kind %q, which this release cannot answer.", c.ID, c.Kind)
			continue
		}
		a.out.linef("  Tool:      %s", c.Tool.ID)
		for line := range strings.SplitSeq("  Arguments: "+indented(c.Input), "\n") {
			a.out.linef("%s", line)
		}
		a.out.linef("  Answer with one of:")
		a.out.linef("    %s", a.command("approve", c.SessionID, c.ID))
		a.out.linef("    %s", a.command("deny", c.SessionID, c.ID))
	}
}

// indented lays out arguments whole and undecoded, so that no number is
// rounded and no key is reordered or dropped.
func indented(arguments json.RawMessage) string {
	var text bytes.Buffer
	if err := json.Indent(&text, arguments, "  ", "  "); err != nil {
		return safeLine(string(arguments))
	}
	return safeJSON(strings.TrimSpace(text.String()))
}

func clock(t time.Time) string { return t.Local().Format("2006-01-02 15:04:05 MST") }
