// Package hosting is what the packages worker, workflows and activities agree
// on. It is internal so that the last two promise users nothing.
package hosting

import (
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/worker"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/session"
	"github.com/perdure-run/agents/internal/host/telemetry"
	"github.com/perdure-run/agents/internal/store/archive"
	"github.com/perdure-run/agents/internal/store/feed"
	"github.com/perdure-run/agents/starter"
)

// Services are what activities work with.
type Services struct {
	Client    client.Client
	Archive   *archive.Archive
	Feed      *feed.Feed
	Converter converter.DataConverter
	Limits    agents.Limits
	Telemetry *telemetry.Reporter
	// Starter configures the client that runs turns for users' workflows.
	Starter starter.Options
	// Discreet keeps the errors of tools out of the log, as they may quote what is encrypted elsewhere.
	Discreet bool
}

// A Registrar adds the activities of agents, which must be valid, to the worker of a task queue.
type Registrar func(worker.ActivityRegistry, ...*agents.Agent) Direct

// Direct is what the workflows call with no activity, since it cannot change what they do. A replayer needs neither.
type Direct struct {
	// TurnEnded is told of each turn that ends on this worker, and of none in replay. It must not block.
	TurnEnded func(session.EndedTurn)
	// LoadBody lets the record query show a reply that is in the archive.
	LoadBody journal.Fetcher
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
}
