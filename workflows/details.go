package workflows

import (
	"fmt"
	"strings"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/journal"
	"github.com/perdure-run/agents/internal/turn"
	"github.com/perdure-run/agents/signals"
)

// A workflow's current details are Markdown on its page in the Temporal UI. They add nothing to its history.

func (d *sessionDriver) describe() {
	var details string
	switch active, questions := d.machine.Activity(); {
	case d.machine.Termination() != nil:
		details = "The session has ended."
	case active == 0:
		details = fmt.Sprintf("Waiting for a message. To send one, use the signal `%s` with:\n\n```json\n{\"text\": \"Go on.\"}\n```\n", signals.MessageSignal)
	case questions != "":
		details = fmt.Sprintf("**Turn %d is blocked.** It asks:\n\n%s", active, questions)
	default:
		details = fmt.Sprintf("Running turn %d in a child workflow. The signal `%s` stops it.", active, signals.InterruptSignal)
	}
	workflow.SetCurrentDetails(d.ctx, details)
}

func (d *turnDriver) describe(ended bool) error {
	view := d.machine.View()
	blocked := view.Blocked() && !ended
	var details string
	switch working := view.In(journal.Running, journal.Launched, journal.Hooking); {
	case ended:
		details = "This workflow has handed the turn back to its session."
	case blocked:
		details = "**Blocked.** The turn asks:\n\n" + turn.ProgressOf(view).Questions
	case len(working) > 0:
		var tools []string
		for _, call := range working[:min(len(working), 8)] {
			tools = append(tools, "`"+call.Tool+"`")
		}
		details = fmt.Sprintf("Running %d tool calls of step %d: %s.", len(working), view.Steps, strings.Join(tools, ", "))
	default:
		details = fmt.Sprintf("Calling the model, step %d.", view.Steps)
	}
	workflow.SetCurrentDetails(d.ctx, details)

	if blocked == d.listedBlocked {
		return nil
	}
	status := string(agents.SessionRunning)
	if d.listedBlocked = blocked; blocked {
		status = signals.StatusBlocked
	}
	return workflow.UpsertTypedSearchAttributes(d.ctx, temporal.NewSearchAttributeKeyKeyword(signals.StatusAttribute).ValueSet(status))
}
