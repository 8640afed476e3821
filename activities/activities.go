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
	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/internal/hosting"
	"github.com/perdure-run/agents/internal/read"
	"github.com/perdure-run/agents/internal/store/archive"
	"github.com/perdure-run/agents/internal/store/feed"
	"github.com/perdure-run/agents/internal/store/history"
	"github.com/perdure-run/agents/starter"
)

// A host is the activities of the agents on one task queue.
type host struct {
	hosting.Services
	agents map[string]agents.Agent
	// All of a worker's task queues share the transcripts.
	transcripts *archive.Cache[sealedTranscript]

	// These are made on first use, since only an activity knows the namespace.
	readersLock sync.Mutex
	caller      *starter.Client
	hub         *read.Hub
}

// New returns what adds the activities to each of a worker's task queues.
func New(services hosting.Services) hosting.Registrar {
	transcripts := archive.NewCache[sealedTranscript](64 * limits.MiB)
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
	named := map[string]any{hosting.StartTurn: h.startTurn, hosting.AwaitTurn: h.awaitTurn, hosting.InterruptTurn: h.interruptTurn}
	for kind, run := range map[hosting.Activity]any{
		hosting.OpenSession: h.openSession, hosting.AdmitMessage: h.admitMessage, hosting.SealPages: h.sealPages, hosting.RecoverTurn: h.recoverTurn,
		hosting.CallModel: h.callModel, hosting.RunTool: h.runTool, hosting.CollectTool: h.collectTool, hosting.HookResult: h.hookResult,
		hosting.CheckAnswer: h.checkAnswer, hosting.CountNotifiers: h.countNotifiers, hosting.Notify: h.notify,
		hosting.Inquire: h.inquire, hosting.Reconcile: h.reconcile, hosting.EndReset: h.endReset, hosting.JudgeCall: h.judgeCall, hosting.FindPunctual: h.findPunctual,
	} {
		// A run of format 1 may still have work on its way. It drops the fields of a result that it does not know.
		named[kind.In(format.One)], named[kind.In(format.Current)] = run, run
	}
	named[hosting.CallModel.In(format.One)] = declineModelCall
	for name, run := range named {
		registry.RegisterActivityWithOptions(run, activity.RegisterOptions{Name: name})
	}
}

// declineModelCall answers as a worker that is stopping does, since a model call brings facts that
// format 1 lacks. The call is made again by an earlier worker, or once the turn has been taken over.
func declineModelCall(context.Context, turn.ModelCall) (turn.ModelResult, error) {
	return turn.ModelResult{Reply: journal.Reply{Incomplete: true}}, nil
}

// client returns a client of the activity's namespace and task queue.
func (h *host) client(ctx context.Context) (_ *starter.Client, err error) {
	h.readersLock.Lock()
	defer h.readersLock.Unlock()
	if info := activity.GetInfo(ctx); h.caller == nil {
		options := h.Starter
		options.Namespace, options.TaskQueue = info.Namespace, info.TaskQueue
		h.caller, err = starter.New(ctx, h.Client, &options)
	}
	return h.caller, err
}

func (h *host) source(ctx context.Context) *history.Source {
	return history.NewSource(h.Client, activity.GetInfo(ctx).Namespace, h.Converter)
}

// journals returns a reader of other sessions. It has little patience, as the server retries its activities.
func (h *host) journals(ctx context.Context) *read.Hub {
	h.readersLock.Lock()
	defer h.readersLock.Unlock()
	if h.hub == nil {
		h.hub = read.NewHub(h.source(ctx), h.Archive, feed.New(nil, h.Archive.ID(), nil), 5*time.Second)
	}
	return h.hub
}

// store refuses a session of another archive, so that a misconfigured worker damages nothing.
func (h *host) store(scope journal.Scope) (*archive.Store, error) {
	store := h.Archive.Session(scope.ID)
	if err := h.Archive.Expect(scope.Archive); err != nil {
		return store, fmt.Errorf("%w: %w", archive.ErrUnavailable, err)
	}
	return store, nil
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
