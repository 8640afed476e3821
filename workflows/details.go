package workflows

import (
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/session"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/signals"
)

// A workflow's current details are Markdown on its page in the Temporal UI. They add nothing to its history.

// reading ends every page. A workflow that is terminated gets no chance to say so.
const reading = "\n\nThe query `" + signals.ConversationQuery + "` shows what was said, and `" + signals.CallQuery + "` any call. " +
	"If this workflow was terminated, the above is how it last stood, and `" + signals.RecordQuery + "` says how the turn ended.\n"

// offerSignals has the UI list the signals that an operator may send, each with a sample.
func offerSignals(ctx workflow.Context) {
	for _, verb := range turn.Verbs {
		workflow.GetSignalChannelWithOptions(ctx, verb.Signal, workflow.SignalChannelOptions{Description: verb.Help})
	}
}

func (d *sessionDriver) describe(ready session.Ready) {
	var details string
	active, standing := d.machine.Activity()
	switch failure := d.machine.Failure(); {
	case d.machine.Termination() != nil:
		details = "The session has ended."
	case active == 0 && failure != nil:
		details = fmt.Sprintf("**The latest turn failed** with `%s`. The signal `%s`, which needs no data, carries on from there.\n\n", failure.Code, signals.ResumeSignal)
		fallthrough
	case active == 0:
		details += fmt.Sprintf("Waiting for a message. To send one, use the signal `%s` with:\n\n```json\n{\"text\": \"Go on.\"}\n```\n", signals.MessageSignal)
	case standing.Blocked:
		details = fmt.Sprintf("**Turn %d is blocked.** It asks:\n\n%s", active, standing.Questions)
	case standing.Pauses != "":
		details = fmt.Sprintf("**Turn %d is paused**, and goes on by itself. The signal `%s` stops it.\n\n%s", active, signals.InterruptSignal, standing.Pauses)
	case standing.Dormant != "":
		details = fmt.Sprintf("**Turn %d %s**, and holds no worker.", active, dormancies[standing.Dormant])
	default:
		details = fmt.Sprintf("Running turn %d in a child workflow. The signal `%s` stops it.", active, signals.InterruptSignal)
	}
	if standing.Asks && !standing.Blocked {
		details += "\n\n**A call is in doubt.** Later calls of its tool are held until someone says whether it happened:\n\n" + standing.Questions
	}
	workflow.SetCurrentDetails(d.ctx, details+sleepsAndEvents(standing)+d.lately.Markdown()+reading)

	if d.alarmFor = "Idle or lifetime limit"; d.mailbox.isResting() {
		d.alarmFor = "Pause in a backlog of signals"
	} else if ready.Lingers {
		d.alarmFor = "A moment for another turn, before this one is sealed"
	}
}

var dormancies = map[string]string{signals.StatusSleeping: "sleeps", signals.StatusAwaitingEvent: "waits for an event"}

func sleepsAndEvents(standing turn.Standing) (details string) {
	if standing.Sleeps != "" {
		details = "\n\n" + standing.Sleeps
	}
	if standing.Unclaimed > 0 {
		details += fmt.Sprintf("\n\nEvents that are kept until a wait takes them: %d.", standing.Unclaimed)
	}
	return details
}

func (d *turnDriver) describe(ready turn.Ready) error {
	view := d.machine.View()
	standing := turn.ProgressOf(view).Standing
	var details, listed string
	switch working := view.In(journal.Running, journal.Launched, journal.Hooking); {
	case ready.Done != nil && ready.Done.Outcome == nil:
		details = "The turn goes on in another workflow, with the same id and the next number after a dot."
	case ready.Done != nil && ready.Done.Outcome.Failure != nil:
		details = fmt.Sprintf("**The turn failed** with `%s`. Mend the cause, and send the signal `%s` to its session's workflow.", ready.Done.Outcome.Failure.Code, signals.ResumeSignal)
	case ready.Done != nil:
		details = "The turn has ended: " + ready.Done.Outcome.Kind + "."
	case view.Blocked():
		details, listed = "**Blocked.** The turn asks:\n\n"+standing.Questions, signals.StatusBlocked
	case len(view.Pauses()) > 0:
		details, listed = "**Paused.** The turn goes on by itself once this has passed:\n\n"+standing.Pauses, signals.StatusPaused
	case standing.Dormant != "":
		details, listed = "**The turn "+dormancies[standing.Dormant]+"**, and holds no worker.", standing.Dormant
	case len(working) > 0:
		var tools []string
		for _, call := range working[:min(len(working), 8)] {
			tools = append(tools, "`"+call.Tool+"`")
		}
		details = fmt.Sprintf("Running %d tool calls of step %d: %s.", len(working), view.Steps, strings.Join(tools, ", "))
	default:
		details = fmt.Sprintf("Calling the model, step %d.", view.Steps)
	}
	if ready.Done == nil {
		details += sleepsAndEvents(standing)
	}
	workflow.SetCurrentDetails(d.ctx, details+d.lately.Markdown()+reading)

	switch {
	case ready.Retries:
		d.alarmFor = RetrySummary
	case slices.ContainsFunc(view.Waits, func(w journal.Wait) bool { return w.Kind.Rules().Wakes && w.Until.Equal(ready.Wake) }):
		d.alarmFor = "End of a sleep, or timeout of a wait"
	case listed == signals.StatusBlocked:
		d.alarmFor = "Next reminder, escalation or deadline"
	default:
		d.alarmFor = "Grace for calls to stop"
	}
	if listed == d.listed {
		return nil
	}
	status := temporal.NewSearchAttributeKeyKeyword(signals.StatusAttribute)
	if d.listed = listed; listed != "" {
		return workflow.UpsertTypedSearchAttributes(d.ctx, status.ValueSet(listed))
	}
	return workflow.UpsertTypedSearchAttributes(d.ctx, status.ValueUnset())
}
