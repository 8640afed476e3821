// Package step does one step of a turn: it runs hooks, decides permissions, calls the model or a tool,
// and returns what the turn is to journal. It is all that depends on the agent, and knows nothing of Temporal.
package step

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limiter"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/internal/host/telemetry"
	"github.com/perdure-run/agents/internal/store/archive"
	"github.com/perdure-run/agents/internal/store/feed"
)

// A Host does the steps of the agents on one task queue.
type Host struct {
	Services
	agents  map[string]agents.Agent
	runtime Runtime
}

// Services are what all of a worker's hosts share.
type Services struct {
	Archive   *archive.Archive
	Feed      *feed.Feed
	Limits    agents.Limits
	Telemetry *telemetry.Reporter
	// Discreet keeps the errors of user code out of the log, as they may quote what is encrypted elsewhere.
	Discreet    bool
	Transcripts *Transcripts
	Paces       *Paces
	Playback    Playback
}

// A Runtime is what runs steps. Each method is given the context of the step that calls it.
type Runtime interface {
	Logger(context.Context) Logger
	Now() time.Time
	// Schedules returns those in Temporal.
	Schedules(context.Context) Schedules
	// Stopping is closed once the worker is told to stop.
	Stopping(context.Context) <-chan struct{}
	// Announce tells the turn that a step's reply has begun, and ReportStall that a call waits for the archive.
	Announce(ctx context.Context, step int) error
	ReportStall(context.Context, turn.Stall) error
	// Ask opens the question of a tool that is at work, and returns how it is settled.
	Ask(ctx context.Context, sessionID string, question journal.Wait) (*journal.Resolve, error)
	// TellLimiter sends a request to the limiter of a model. If it asks, the permit goes to the turn.
	TellLimiter(ctx context.Context, limiterID string, request limiter.Request, asks bool) error
	// RootView returns the view of the root above a session.
	RootView(ctx context.Context, sessionID string) (*journal.View, error)
	// Swap offers hook states to a turn of a subagent's root. It fails with [ErrRootEnded] once that turn is over.
	Swap(ctx context.Context, sessionID string, rootTurn int, swap *turn.Swap) (taken bool, _ error)
}

// A Logger takes pairs of a name and a value after its message.
type Logger interface {
	Warn(message string, pairs ...any)
	Error(message string, pairs ...any)
}

// NewHost returns a host for agents, which must be valid.
func NewHost(services Services, runtime Runtime, hosted ...*agents.Agent) *Host {
	h := &Host{Services: services, agents: map[string]agents.Agent{}, runtime: runtime}
	for _, agent := range hosted {
		h.agents[cmp.Or(agent.Name, agents.DefaultName)] = *agent
	}
	return h
}

// Store refuses a session of another archive, so that a misconfigured worker damages nothing.
func (h *Host) Store(scope journal.Scope) (*archive.Store, error) {
	store := h.Archive.Session(scope.ID)
	if err := h.Archive.Expect(scope.Archive); err != nil {
		return store, fmt.Errorf("%w: %w", archive.ErrUnavailable, err)
	}
	return store, nil
}

// smallBodyTimeout bounds work on the archive that can be done without.
const smallBodyTimeout = 2 * time.Second

// LoadBody fetches a body for a query, which cannot wait long.
func (h *Host) LoadBody(sessionID, hash string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), smallBodyTimeout)
	defer cancel()
	return h.Archive.Session(sessionID).Loader(ctx)(hash)
}

// Loggable returns what the log may say of an error from user code.
func (h *Host) Loggable(err error) string {
	if h.Discreet {
		return fmt.Sprintf("a %T, whose text is left out because encryption is on", err)
	}
	return err.Error()
}

// Notifiers returns those of an agent.
func (h *Host) Notifiers(agent string) ([]agents.Notifier, error) {
	hosted, ok := h.agents[agent]
	if !ok {
		return nil, &goneError{agent}
	}
	return hosted.Notifiers, nil
}

// Notify makes one attempt with a notifier, which may panic or hang.
func (h *Host) Notify(ctx context.Context, notifier agents.Notifier, notification agents.Notification) error {
	_, err := guard(ctx, h, func() (struct{}, error) { return struct{}{}, notifier.Notify(ctx, notification) })
	return err
}
