// Package activities adapts the steps of a turn, and the stores, to Temporal. It promises
// nothing to programs, which use it through package worker.
package activities

import (
	"context"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/worker"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/session"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/internal/read"
	"github.com/perdure-run/agents/internal/step"
	"github.com/perdure-run/agents/internal/store/feed"
	"github.com/perdure-run/agents/internal/store/history"
	"github.com/perdure-run/agents/starter"
)

// Services are what a worker's activities work with.
type Services struct {
	Steps     step.Services
	Client    client.Client
	Converter converter.DataConverter
	// Starter configures the client with which activities read and answer sessions.
	Starter starter.Options
}

// A host is the activities of the agents on one task queue.
type host struct {
	Services
	steps *step.Host

	// These are made on first use, since only an activity knows the namespace.
	readersLock sync.Mutex
	caller      *starter.Client
	hub         *read.Hub
}

// Register adds the activities of agents, which must be valid, to the worker of a task queue.
func Register(registry worker.ActivityRegistry, services Services, hosted ...*agents.Agent) (*step.Host, Inspector) {
	h := &host{Services: services}
	h.steps = step.NewHost(services.Steps, h, hosted...)
	named := map[string]any{StartTurn: alive(h, h.startTurn), AwaitTurn: alive(h, h.awaitTurn), InterruptTurn: alive(h, h.interruptTurn)}
	for kind, run := range map[Activity]any{
		OpenSession: alive(h, h.steps.OpenSession),
		CallModel:   alive(h, h.steps.CallModel),
		JudgeCall:   alive(h, h.steps.JudgeCall),
		HookResult:  alive(h, h.steps.HookResult),
		CheckAnswer: alive(h, h.steps.CheckAnswer),

		RunTool:        h.runTool,
		CollectTool:    alive(h, h.collectTool),
		AdmitMessage:   alive(h, h.admitMessage),
		SealPages:      alive(h, h.sealPages),
		RecoverTurn:    alive(h, h.recoverTurn),
		EndReset:       alive(h, h.endReset),
		FindPunctual:   alive(h, h.findPunctual),
		Inquire:        alive(h, h.inquire),
		Reconcile:      alive(h, h.reconcile),
		CountNotifiers: h.countNotifiers,
		Notify:         h.notify,
	} {
		// A run of format 1 may still have work on its way. It drops the fields of a result that it does not know.
		named[kind.In(format.One)], named[kind.In(format.Current)] = run, run
	}
	named[CallModel.In(format.One)] = declineModelCall
	named[Fire.In(format.Current)], named[CheckFiring.In(format.Current)] = alive(h, h.fire), alive(h, h.checkFiring)
	for name, run := range named {
		registry.RegisterActivityWithOptions(run, activity.RegisterOptions{Name: name})
	}
	return h.steps, Inspector{h}
}

// alive heartbeats for as long as an activity runs.
func alive[In, Out any](h *host, run func(context.Context, In) (Out, error)) func(context.Context, In) (Out, error) {
	return func(ctx context.Context, in In) (Out, error) {
		ctx, stop := h.keepAlive(ctx)
		defer stop()
		return run(ctx, in)
	}
}

// declineModelCall answers as a worker that is stopping does, since a model call brings facts that
// format 1 lacks. The call is made again by an earlier worker, or once the turn has been taken over.
func declineModelCall(context.Context, turn.ModelCall) (turn.ModelResult, error) {
	return turn.ModelFailure(nil), nil
}

// client returns a client of the activity's namespace and task queue.
func (h *host) client(ctx context.Context) (*starter.Client, error) {
	info := activity.GetInfo(ctx)
	return h.clientIn(ctx, info.Namespace, info.TaskQueue)
}

func (h *host) clientIn(ctx context.Context, namespace, taskQueue string) (_ *starter.Client, err error) {
	h.readersLock.Lock()
	defer h.readersLock.Unlock()
	if h.caller == nil {
		options := h.Starter
		options.Namespace, options.TaskQueue = namespace, taskQueue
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
		h.hub = read.NewHub(h.source(ctx), h.steps.Archive, feed.New(nil, h.steps.Archive.ID(), nil), 5*time.Second)
	}
	return h.hub
}

func (h *host) sealPages(ctx context.Context, pages session.Pages) (_ journal.Position, err error) {
	defer func() { h.steps.Telemetry.Sealed(ctx, err) }()
	store, err := h.steps.Store(pages.Scope)
	if err != nil {
		return journal.Position{}, err
	}
	return store.Seal(ctx, &pages.Scope, pages.Items)
}
