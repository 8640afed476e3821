package workflows

import (
	"fmt"
	"strings"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents/internal/journal"
	"github.com/perdure-run/agents/internal/turn"
	"github.com/perdure-run/agents/signals"
)

// A workflow's current details are Markdown on its page in the Temporal UI. They add nothing to its history.

// offerSignals has the UI list the signals that an operator may send, each with a sample.
func offerSignals(ctx workflow.Context) {
	for _, signal := range [][2]string{
		{signals.MessageSignal, `Starts or steers a turn: {"text": "Go on."}`},
		{signals.AnswerSignal, `Answers a callback: {"callback_id": "…", "decision": "allow" or "deny", "by": "…"}`},
		{signals.ExtendSignal, `Moves a callback's deadline: {"callback_id": "…", "deadline": "2030-01-31T17:00:00Z", "by": "…"}`},
		{signals.InterruptSignal, "Stops the active turn. It needs no data."},
	} {
		workflow.GetSignalChannelWithOptions(ctx, signal[0], workflow.SignalChannelOptions{Description: signal[1]})
	}
}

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

	if d.alarmFor = "Idle or lifetime limit"; d.mailbox.isResting() {
		d.alarmFor = "Pause in a backlog of signals"
	}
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

	switch {
	case d.cancelled:
		d.alarmFor = "Grace for calls to stop"
	case blocked:
		d.alarmFor = "Next reminder, escalation or deadline"
	default:
		d.alarmFor = "Pause before the model is called again"
	}

	if blocked == d.listedBlocked {
		return nil
	}
	status := temporal.NewSearchAttributeKeyKeyword(signals.StatusAttribute)
	if d.listedBlocked = blocked; blocked {
		return workflow.UpsertTypedSearchAttributes(d.ctx, status.ValueSet(signals.StatusBlocked))
	}
	return workflow.UpsertTypedSearchAttributes(d.ctx, status.ValueUnset())
}
