// Package workflows holds the session and turn workflows. Both are thin: they
// turn signals, timers and results into inputs of a pure machine, and carry out
// what it decides. Programs use them through package worker.
package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/hosting"
	"github.com/perdure-run/agents/signals"
)

// A host is what one worker gives the workflows that it runs.
type host struct {
	hosting.Direct
	// offered is the tuning that a new run of a session records.
	offered hosting.Tuning
}

// Register adds the workflows to a worker, or to a replayer.
func Register(registry interface {
	RegisterWorkflowWithOptions(any, workflow.RegisterOptions)
}, tuning hosting.Tuning, direct hosting.Direct) {
	tuning.Format = format.Current
	h := host{Direct: direct, offered: tuning}
	registry.RegisterWorkflowWithOptions(h.runSession, workflow.RegisterOptions{Name: signals.SessionWorkflow})
	registry.RegisterWorkflowWithOptions(h.runTurn, workflow.RegisterOptions{Name: signals.TurnWorkflow})
	registry.RegisterWorkflowWithOptions(runReconcile, workflow.RegisterOptions{Name: signals.ReconcileWorkflow})
	registry.RegisterWorkflowWithOptions(runNotify, workflow.RegisterOptions{Name: signals.NotifyWorkflow})
}
