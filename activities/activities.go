// Package activities does all of a worker's I/O: model calls, tools and the
// archive. Programs use it through package worker; its names are no stable API.
package activities

import (
	"context"
	"fmt"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/worker"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/archive"
	"github.com/perdure-run/agents/internal/cache"
	"github.com/perdure-run/agents/internal/feed"
	"github.com/perdure-run/agents/internal/journal"
	"github.com/perdure-run/agents/internal/limits"
)

// The activity types.
const (
	OpenSession  = "PerdureOpenSession"
	AdmitMessage = "PerdureAdmitMessage"
	CallModel    = "PerdureCallModel"
	RunTool      = "PerdureRunTool"
	SealPages    = "PerdureSealPages"
	RecoverTurn  = "PerdureRecoverTurn"
)

// A Host holds what the activities of all of a worker's agents share.
type Host struct {
	Config
	transcripts *cache.Cache[sealedTranscript]
}

// Config is what a Host works with.
type Config struct {
	Archive   *archive.Archive
	Feed      *feed.Feed
	Converter converter.DataConverter
	Limits    agents.Limits
	// Discreet keeps the errors of tools out of the log, as they may quote what is encrypted elsewhere.
	Discreet bool
}

// NewHost returns a host.
func NewHost(config Config) *Host {
	return &Host{Config: config, transcripts: cache.New[sealedTranscript](64 * limits.MiB)}
}

// hosted is one agent's activities.
type hosted struct {
	*Host
	agent agents.Agent
	tools *toolbox
}

// Register checks an agent and adds its activities to the worker of its task queue.
func (h *Host) Register(registry worker.ActivityRegistry, agent *agents.Agent) error {
	if err := agent.Validate(); err != nil {
		return err
	}
	tools, err := newToolbox(agent.Tools)
	if err != nil {
		return fmt.Errorf("%w: agent %q: %w", agents.ErrInvalidArgument, agent.Name, err)
	}
	a := &hosted{Host: h, agent: *agent, tools: tools}
	registry.RegisterActivityWithOptions(a.openSession, activity.RegisterOptions{Name: OpenSession})
	registry.RegisterActivityWithOptions(a.admitMessage, activity.RegisterOptions{Name: AdmitMessage})
	registry.RegisterActivityWithOptions(a.callModel, activity.RegisterOptions{Name: CallModel})
	registry.RegisterActivityWithOptions(a.runTool, activity.RegisterOptions{Name: RunTool})
	registry.RegisterActivityWithOptions(a.sealPages, activity.RegisterOptions{Name: SealPages})
	registry.RegisterActivityWithOptions(a.recoverTurn, activity.RegisterOptions{Name: RecoverTurn})
	return nil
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
	ctx, stop := keepAlive(ctx)
	defer stop()
	store, err := h.store(pages.Scope)
	if err != nil {
		return journal.Position{}, err
	}
	return store.Seal(ctx, pages.Items)
}

// loggable returns what the log may say of an error from user code.
func (h *Host) loggable(err error) string {
	if h.Discreet {
		return fmt.Sprintf("a %T, whose text is left out because encryption is on", err)
	}
	return err.Error()
}
