// Package activities does all of a worker's I/O: model calls, tools and the
// archive. Programs use it through package worker.
package activities

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/archive"
	"github.com/perdure-run/agents/internal/cache"
	"github.com/perdure-run/agents/internal/hosting"
	"github.com/perdure-run/agents/internal/journal"
	"github.com/perdure-run/agents/internal/limits"
	"github.com/perdure-run/agents/starter"
)

// A host is the activities of the agents on one task queue.
type host struct {
	hosting.Services
	agents map[string]agents.Agent
	// All of a worker's task queues share the transcripts.
	transcripts *cache.Cache[sealedTranscript]

	// caller is made on first use, since only an activity knows the namespace.
	callerLock sync.Mutex
	caller     *starter.Client
}

// New returns what adds the activities to each of a worker's task queues.
func New(services hosting.Services) hosting.Registrar {
	transcripts := cache.New[sealedTranscript](64 * limits.MiB)
	return func(registry worker.ActivityRegistry, hosted ...*agents.Agent) hosting.Direct {
		h := &host{Services: services, agents: map[string]agents.Agent{}, transcripts: transcripts}
		for _, agent := range hosted {
			h.agents[cmp.Or(agent.Name, agents.DefaultName)] = *agent
		}
		h.register(registry)
		return hosting.Direct{TurnEnded: h.turnEnded, LoadBody: h.loadBody}
	}
}

func (h *host) register(registry worker.ActivityRegistry) {
	for name, run := range map[string]any{
		hosting.OpenSession: h.openSession, hosting.AdmitMessage: h.admitMessage, hosting.SealPages: h.sealPages, hosting.RecoverTurn: h.recoverTurn,
		hosting.CallModel: h.callModel, hosting.RunTool: h.runTool, hosting.CollectTool: h.collectTool, hosting.HookResult: h.hookResult,
		hosting.CheckAnswer: h.checkAnswer, hosting.CountNotifiers: h.countNotifiers, hosting.Notify: h.notify,
		hosting.StartTurn: h.startTurn, hosting.AwaitTurn: h.awaitTurn, hosting.InterruptTurn: h.interruptTurn,
	} {
		registry.RegisterActivityWithOptions(run, activity.RegisterOptions{Name: name})
	}
}

// store refuses a session of another archive, so that a misconfigured worker damages nothing.
func (h *host) store(scope journal.Scope) (*archive.Store, error) {
	return h.Archive.Session(scope.ID), h.Archive.Expect(scope.Archive)
}

func (h *host) sealPages(ctx context.Context, pages hosting.Pages) (journal.Position, error) {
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

func (h *host) loadBody(sessionID, hash string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), smallBodyTimeout)
	defer cancel()
	return h.Archive.Session(sessionID).Loader(ctx)(hash)
}

// loggable returns what the log may say of an error from user code.
func (h *host) loggable(err error) string {
	if h.Discreet {
		return fmt.Sprintf("a %T, whose text is left out because encryption is on", err)
	}
	return err.Error()
}
