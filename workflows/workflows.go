// Package workflows holds the session and turn workflows. Both are thin: they
// turn signals, timers and results into inputs of a pure machine, and carry out
// what it decides. Programs use them through package worker.
package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents/activities"
	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/session"
	"github.com/perdure-run/agents/signals"
)

// Direct is what the workflows call with no activity, since it cannot change what they do. A replayer needs neither.
type Direct struct {
	// TurnEnded is told of each turn that ends on this worker, and of none in replay. It must not block.
	TurnEnded func(session.EndedTurn)
	// Owes is told when a session begins and ceases to have a turn that is ended, but not yet sealed and listed. It must not block.
	Owes func(workflowID string, owes bool)
	// LoadBody lets the record query show a reply that is in the archive.
	LoadBody journal.Fetcher
	// Inspector answers the queries of operators.
	Inspector *activities.Inspector
}

// Tuning is what a worker's options change about the workflows. Each run of a
// session records it, so a worker with other options still replays that run.
type Tuning struct {
	// Format is the one that the run keeps to. The workflow sets it.
	Format format.Number `json:"version"`
	// RollOverEvents is the history length at which a workflow makes way for another.
	RollOverEvents int `json:"roll_over_events"`
	// HeartbeatTimeout is how long a model or tool call may be silent before it counts as lost.
	HeartbeatTimeout time.Duration `json:"heartbeat_timeout"`
	// WaitingMessages bounds the messages that wait in a turn.
	WaitingMessages int `json:"waiting_messages"`
	// Linger is how long after a turn its sealing and listing wait for another.
	Linger time.Duration `json:"linger,omitempty" since:"2"`
}

// RetrySummary is that of a turn's timer between two attempts, by which the test kit knows to let it pass.
const RetrySummary = "Pause before the next attempt"

// A host is what one worker gives the workflows that it runs.
type host struct {
	Direct
	// offered is the tuning that a new run of a session records.
	offered Tuning
}

func (h host) recordTuning(ctx workflow.Context) (tuning Tuning) {
	recorded := workflow.SideEffectWithOptions(ctx, workflow.SideEffectOptions{Summary: "Worker settings"}, func(workflow.Context) any { return h.offered })
	mustDecode(recorded.Get(&tuning))
	return tuning
}

// Register adds the workflows to a worker, or to a replayer.
func Register(registry interface {
	RegisterWorkflowWithOptions(any, workflow.RegisterOptions)
}, tuning Tuning, direct Direct) {
	tuning.Format = format.Current
	h := host{Direct: direct, offered: tuning}
	registry.RegisterWorkflowWithOptions(h.runSession, workflow.RegisterOptions{Name: signals.SessionWorkflow})
	registry.RegisterWorkflowWithOptions(h.runTurn, workflow.RegisterOptions{Name: signals.TurnWorkflow})
	registry.RegisterWorkflowWithOptions(runReconcile, workflow.RegisterOptions{Name: signals.ReconcileWorkflow})
	registry.RegisterWorkflowWithOptions(h.runFiring, workflow.RegisterOptions{Name: signals.FiringWorkflow})
	registry.RegisterWorkflowWithOptions(runLimit, workflow.RegisterOptions{Name: signals.LimitWorkflow})
	registry.RegisterWorkflowWithOptions(runNotify, workflow.RegisterOptions{Name: signals.NotifyWorkflow})
}
