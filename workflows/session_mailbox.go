package workflows

import (
	"slices"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents/internal/core/session"
	"github.com/perdure-run/agents/internal/core/turn"
)

// signalsPerTask keeps a workflow task small when a long backlog meets a worker at once.
const signalsPerTask = 200

// A mailbox hands a session's signals, of any name, to its machine as fast as that has room.
type mailbox struct {
	*loop
	machine *session.Machine
	// taken counts the signals of the workflow task that began at history length task.
	task, taken int
	// reported is what the turn has lately said became of its requests.
	reported turn.Fates
}

// waiting returns the names that have signals, sorted because replay must take them in the same order.
func (b *mailbox) waiting() []string {
	names := workflow.GetUnhandledSignalNames(b.ctx)
	slices.Sort(names)
	names = turn.AmendmentsFirst(b.tuning.Format, names)
	// The SDK panics at a channel with one of its own names.
	return slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, "__temporal_") })
}

func (b *mailbox) isEmpty() bool { return len(b.waiting()) == 0 }

func (b *mailbox) isSpent() bool {
	return b.task == workflow.GetInfo(b.ctx).GetCurrentHistoryLength() && b.taken >= signalsPerTask
}

// isResting reports whether signals wait only for the next workflow task.
func (b *mailbox) isResting() bool { return b.isSpent() && !b.isEmpty() }

func (b *mailbox) wants(name string) bool {
	return name == turn.ProgressSignal || (!b.isSpent() && b.machine.Wants(name))
}

func (b *mailbox) canDeliver() bool { return slices.ContainsFunc(b.waiting(), b.wants) }

func (b *mailbox) deliver() {
	if length := workflow.GetInfo(b.ctx).GetCurrentHistoryLength(); length != b.task {
		b.task, b.taken = length, 0
	}
	for _, name := range b.waiting() {
		channel := workflow.GetSignalChannel(b.ctx, name)
		if name == turn.ProgressSignal {
			drain(b.loop, channel, func(progress turn.Progress) {
				b.reported = b.reported.Add(progress.Lately...)
				b.machine.Progress(progress)
			})
		}
		for name == turn.FlushSignal && b.tuning.Linger > 0 && channel.ReceiveAsync(nil) {
			b.machine.Flush()
		}
		for channel.Len() > 0 && b.wants(name) {
			b.machine.Signal(name, receive(channel))
			b.taken++
		}
	}
}
