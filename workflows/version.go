package workflows

import (
	"fmt"
	"slices"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents/internal/journal"
)

// version is what new runs record in their Tuning. A session's run and its
// turns keep to that version, and the session takes up a later one when it
// rolls over. So a change to what a workflow commands or journals raises this
// number and is made only where Tuning.Version is at least that. tests/replay
// fails for a change that is not.
const version = 1

// mustKnow leaves the work of a later release to that release's workers, as during a rollback.
func mustKnow(recorded int) {
	if recorded > version {
		panic(fmt.Sprintf("this workflow is of version %d and this worker knows up to %d; nothing is lost, and it waits for a newer worker", recorded, version))
	}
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
		panic("replay wrote other journal items than the history has; the workflows were changed without a new version")
	}
}
