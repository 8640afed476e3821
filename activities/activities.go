// Package activities does all of a worker's I/O: model calls, tools and the
// archive. Programs use it through package worker; its names are no stable API.
package activities

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/worker"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/archive"
	"github.com/perdure-run/agents/internal/cache"
	"github.com/perdure-run/agents/internal/feed"
	"github.com/perdure-run/agents/internal/journal"
	"github.com/perdure-run/agents/internal/limits"
	"github.com/perdure-run/agents/internal/telemetry"
	"github.com/perdure-run/agents/starter"
)

// The activity types.
const (
	OpenSession    = "PerdureOpenSession"
	AdmitMessage   = "PerdureAdmitMessage"
	CallModel      = "PerdureCallModel"
	RunTool        = "PerdureRunTool"
	CollectTool    = "PerdureCollectTool"
	HookResult     = "PerdureHookResult"
	CheckAnswer    = "PerdureCheckAnswer"
	CountNotifiers = "PerdureCountNotifiers"
	Notify         = "PerdureNotify"
	StartTurn      = "PerdureStartTurn"
	AwaitTurn      = "PerdureAwaitTurn"
	InterruptTurn  = "PerdureInterruptTurn"
	SealPages      = "PerdureSealPages"
	RecoverTurn    = "PerdureRecoverTurn"
)

// A Host is the activities of the agents on one task queue.
type Host struct {
	*Shared
	agents map[string]agents.Agent

	// caller is made on first use, since only an activity knows the namespace.
	callerLock sync.Mutex
	caller     *starter.Client
}

// Shared is what all of a worker's task queues have in common.
type Shared struct {
	Config
	transcripts *cache.Cache[sealedTranscript]
}

// Config is what activities work with.
type Config struct {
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

// New returns what a worker's task queues share.
func New(config Config) *Shared {
	return &Shared{Config: config, transcripts: cache.New[sealedTranscript](64 * limits.MiB)}
}

// Register adds the activities of agents, which must be valid, to the worker of a task queue.
func (s *Shared) Register(registry worker.ActivityRegistry, hosted ...*agents.Agent) *Host {
	h := &Host{Shared: s, agents: map[string]agents.Agent{}}
	for _, agent := range hosted {
		h.agents[cmp.Or(agent.Name, agents.DefaultName)] = *agent
	}
	for name, run := range map[string]any{
		OpenSession: h.openSession, AdmitMessage: h.admitMessage, SealPages: h.sealPages, RecoverTurn: h.recoverTurn,
		CallModel: h.callModel, RunTool: h.runTool, CollectTool: h.collectTool, HookResult: h.hookResult,
		CheckAnswer: h.checkAnswer, CountNotifiers: h.countNotifiers, Notify: h.notify,
		StartTurn: h.startTurn, AwaitTurn: h.awaitTurn, InterruptTurn: h.interruptTurn,
	} {
		registry.RegisterActivityWithOptions(run, activity.RegisterOptions{Name: name})
	}
	return h
}

// store refuses a session of another archive, so that a misconfigured worker damages nothing.
func (h *Host) store(scope journal.Scope) (*archive.Store, error) {
	return h.Archive.Session(scope.ID), h.Archive.Expect(scope.Archive)
}

// Pages is the input of [SealPages].
type Pages struct {
	Scope journal.Scope  `json:"scope"`
	Items []journal.Item `json:"items"`
}

func (h *Host) sealPages(ctx context.Context, pages Pages) (journal.Position, error) {
	ctx, stop := h.keepAlive(ctx)
	defer stop()
	store, err := h.store(pages.Scope)
	if err != nil {
		return journal.Position{}, err
	}
	return store.Seal(ctx, pages.Items)
}

// smallBodyTimeout bounds work on the archive that can be done without.
const smallBodyTimeout = 2 * time.Second

// LoadBody fetches a body for a record query. It is no activity: a query's handler calls it.
func (h *Host) LoadBody(sessionID, hash string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), smallBodyTimeout)
	defer cancel()
	return h.Archive.Session(sessionID).Loader(ctx)(hash)
}

// loggable returns what the log may say of an error from user code.
func (h *Host) loggable(err error) string {
	if h.Discreet {
		return fmt.Sprintf("a %T, whose text is left out because encryption is on", err)
	}
	return err.Error()
}
