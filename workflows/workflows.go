// Package workflows holds the session and turn workflows. Both are thin: they
// turn signals, timers and results into inputs of a pure machine, and carry out
// what it decides. Programs use them through package worker; its names are no stable API.
package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents/internal/journal"
	"github.com/perdure-run/agents/internal/session"
	"github.com/perdure-run/agents/signals"
)

// Tuning is what a worker's options change about the workflows. Each run of a
// session records it, so a worker with other options still replays that run.
type Tuning struct {
	// Version is the version of the workflows that the run keeps to. The workflow sets it.
	Version int `json:"version"`
	// RollOverEvents is the history length at which a workflow makes way for another.
	RollOverEvents int `json:"roll_over_events"`
	// HeartbeatTimeout is how long a model or tool call may be silent before it counts as lost.
	HeartbeatTimeout time.Duration `json:"heartbeat_timeout"`
	// WaitingMessages bounds the messages that wait in a turn.
	WaitingMessages int `json:"waiting_messages"`
	// TurnEnded, if set, is told of each turn that ends on this worker, and of none in replay. It must not block.
	TurnEnded func(session.EndedTurn) `json:"-"`
	// LoadBody, if set, lets the record query show a reply that is in the archive. A query changes nothing, so it may read.
	LoadBody journal.Fetcher `json:"-"`
}

// Register adds the workflows to a worker, or to a replayer.
func Register(registry interface {
	RegisterWorkflowWithOptions(any, workflow.RegisterOptions)
}, tuning Tuning) {
	registry.RegisterWorkflowWithOptions(tuning.runSession, workflow.RegisterOptions{Name: signals.SessionWorkflow})
	registry.RegisterWorkflowWithOptions(tuning.runTurn, workflow.RegisterOptions{Name: signals.TurnWorkflow})
	registry.RegisterWorkflowWithOptions(runNotify, workflow.RegisterOptions{Name: signals.NotifyWorkflow})
}

// rollOverBytes keeps a history quick to fetch and to replay.
const rollOverBytes = 4 << 20

func (t Tuning) historyIsFull(ctx workflow.Context) bool {
	info := workflow.GetInfo(ctx)
	return info.GetCurrentHistoryLength() >= t.RollOverEvents || info.GetCurrentHistorySize() >= rollOverBytes || info.GetContinueAsNewSuggested()
}
