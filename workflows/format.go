package workflows

import (
	"fmt"
	"slices"
	"strconv"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/core/journal"
)

// A run records its format in its Tuning, and is replayed with that format's logic. So a change to
// what a workflow commands or journals needs a new format, and tests/replay fails for one that has none.

// mustKnow leaves the work of a later release to that release's workers, as during a rollback.
func mustKnow(recorded format.Number) {
	if recorded > format.Current {
		panic(fmt.Sprintf("this workflow is of format %d and this worker knows up to %d; nothing is lost, and it waits for a newer worker", recorded, format.Current))
	}
}

// A probe finds the first workflow task of a run that a worker of this release really ran, also in replay.
type probe struct {
	name string
	// task is the history's length at the last look.
	task  int
	found bool
}

func (p *probe) isDue(ctx workflow.Context) bool {
	return !p.found && p.task != workflow.GetInfo(ctx).GetCurrentHistoryLength()
}

// finds reports true once. GetVersion keeps its first answer for an id, so each task asks under its own.
func (p *probe) finds(ctx workflow.Context) bool {
	if !p.isDue(ctx) {
		return false
	}
	p.task = workflow.GetInfo(ctx).GetCurrentHistoryLength()
	p.found = workflow.GetVersion(ctx, p.name+strconv.Itoa(p.task), workflow.DefaultVersion, 1) == 1
	return p.found
}

// takesOver reports, once, that a run of an earlier format has reached this release. Earlier
// workers are shut out of it from then on: they cannot decode the marker, so their replay stops there.
func (l *loop) takesOver() bool {
	if l.tuning.Format == format.Current || !l.takeOver.finds(l.ctx) {
		return false
	}
	workflow.SideEffectWithOptions(l.ctx, workflow.SideEffectOptions{Summary: "Taken over by a later release"}, func(workflow.Context) any { return format.Current })
	return true
}

// mustAgree stops a replay that numbers the journal differently from what
// readers have seen. The SDK compares only the kinds of commands.
func mustAgree(ctx workflow.Context, marker converter.EncodedValue, batch journal.Batch) {
	if !workflow.IsReplaying(ctx) {
		return
	}
	var recorded journal.Batch
	mustDecode(marker.Get(&recorded))
	if !slices.EqualFunc(recorded.Items, batch.Items, journal.Item.IsLike) {
		panic("replay wrote other journal items than the history has; the workflows were changed without a new format")
	}
}
