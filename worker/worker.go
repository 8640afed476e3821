// Package worker hosts agents: it runs their sessions, model calls and tools.
// Any number of workers may host the same agent.
package worker

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	temporal "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"gocloud.dev/blob"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/activities"
	"github.com/perdure-run/agents/encryption"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/host/telemetry"
	"github.com/perdure-run/agents/internal/step"
	"github.com/perdure-run/agents/internal/store/archive"
	"github.com/perdure-run/agents/internal/store/crypt"
	"github.com/perdure-run/agents/internal/store/feed"
	"github.com/perdure-run/agents/internal/store/history"
	"github.com/perdure-run/agents/internal/store/schedules"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/workflows"
)

// Options configure a worker. Only Archive is required.
type Options struct {
	// Archive is the bucket that all workers and clients of the sessions share.
	Archive *blob.Bucket
	// NATS carries live text to clients in other processes. With nil they get every event but the deltas.
	NATS *nats.Conn
	// DataConverter must be the Temporal client's, if that has one of its own, before Keys were added to it.
	DataConverter converter.DataConverter
	// Keys turn encryption on. The Temporal client must be made with their ClientOptions.
	Keys   *encryption.Keys
	Limits agents.Limits
	// TaskQueue is that of the worker which [Register] is given. Only an agent that declares schedules needs it.
	TaskQueue string
	Tuning
}

// Tuning holds the settings that most programs leave alone.
type Tuning struct {
	// HeartbeatTimeout is how long a worker may be silent before its model and
	// tool calls count as lost. It is also the longest outage of Temporal that a
	// running tool outlasts. Zero means 15 seconds.
	HeartbeatTimeout time.Duration
	// StopTimeout is how long Stop waits for running tools. Zero means
	// Temporal.WorkerStopTimeout, or else until each has finished or reached its own timeout.
	StopTimeout time.Duration
	// RollOverEvents is the history length at which a session or turn moves to a
	// fresh workflow run. Zero means 2,000.
	RollOverEvents int
	// CachedWorkflows is how many sessions and turns stay in memory; any other is
	// replayed when it next has work. Zero means 1,000. Temporal's SDK has one
	// such cache in a process, and sizes it for the first worker: a negative
	// number leaves the size to the program, as [Register] does.
	CachedWorkflows int
	// Telemetry goes to the global OpenTelemetry providers unless this says otherwise.
	Telemetry Telemetry
	// Temporal is given to each agent's Temporal worker.
	Temporal temporal.Options
}

// A Worker hosts agents, each on its own task queue.
type Worker struct {
	client client.Client
	queues []temporal.Worker
	// polled names the queues on which Temporal will list this worker.
	polled []string
	// sources are the tool sources to close.
	sources   []io.Closer
	keepers   []*keeper
	lingering *lingering
	// stopKeepers is set by Start.
	stopKeepers func()
}

// New checks the agents and returns a worker for them, which is not yet started.
func New(ctx context.Context, c client.Client, opts *Options, hosted ...*agents.Agent) (*Worker, error) {
	o := *cmp.Or(opts, &Options{})
	o.TaskQueue = ""
	own := &lingering{sessions: map[string]*debt{}}
	register, keepers, err := prepare(ctx, c, o, own, hosted)
	if err != nil {
		return nil, err
	}
	o.Temporal.WorkerStopTimeout = cmp.Or(o.StopTimeout, o.Temporal.WorkerStopTimeout, math.MaxInt64)
	// These workflows run no user code. On a starved machine the SDK's one second
	// would abandon a step that is only slow, and leave it running beside the next.
	o.Temporal.DeadlockDetectionTimeout = cmp.Or(o.Temporal.DeadlockDetectionTimeout, time.Minute)
	if o.CachedWorkflows >= 0 {
		temporal.SetStickyWorkflowCacheSize(cmp.Or(o.CachedWorkflows, 1000))
	}
	w := &Worker{client: c, keepers: keepers, lingering: own, stopKeepers: func() {}}
	for _, agent := range hosted {
		name := signals.TaskQueue(cmp.Or(agent.Name, agents.DefaultName))
		queue := temporal.New(c, name, o.Temporal)
		register(queue, agent)
		w.queues = append(w.queues, queue)
		if !o.Temporal.DisableWorkflowWorker {
			w.polled = append(w.polled, name)
		}
		for _, member := range step.Tree(agent) {
			for _, source := range member.ToolSources {
				if closer, ok := source.(io.Closer); ok {
					w.sources = append(w.sources, closer)
				}
			}
		}
	}
	if limits := limitWorker(c, hosted); limits != nil {
		w.queues = append(w.queues, limits)
	}
	return w, nil
}

// A Registry is a Temporal worker, or the SDK's test environment.
type Registry interface {
	temporal.ActivityRegistry
	RegisterWorkflowWithOptions(any, workflow.RegisterOptions)
}

// Register adds agents to a Temporal worker of your own, which is not yet
// started. Call it once for a worker, and give clients that worker's task queue.
// Stopping the worker, and closing any tool sources, is left to you. Until ctx
// ends, sessions that an earlier release left waiting are moved to this one.
func Register(ctx context.Context, registry Registry, c client.Client, opts *Options, hosted ...*agents.Agent) error {
	o := *cmp.Or(opts, &Options{})
	if o.TaskQueue == "" && slices.ContainsFunc(hosted, func(a *agents.Agent) bool { return len(a.Schedules) > 0 }) {
		return fmt.Errorf("%w: an agent declares schedules, so the option TaskQueue must name the worker's", agents.ErrInvalidArgument)
	}
	register, keepers, err := prepare(ctx, c, o, nil, hosted)
	if err != nil {
		return err
	}
	register(registry, hosted...)
	for _, keeper := range keepers {
		if err := keeper.Begin(ctx); err != nil {
			return err
		}
		go keeper.Run(ctx)
	}
	if limits := limitWorker(c, hosted); limits != nil {
		context.AfterFunc(ctx, limits.Stop)
		return limits.Start()
	}
	return nil
}

// prepare is given no lingering for a program's own worker. That stops without our knowing, and may limit or intercept its activities, so it takes no short cuts.
func prepare(ctx context.Context, c client.Client, o Options, own *lingering, hosted []*agents.Agent) (register func(Registry, ...*agents.Agent), keepers []*keeper, _ error) {
	if o.RollOverEvents < 0 || o.StopTimeout < 0 || (o.HeartbeatTimeout != 0 && o.HeartbeatTimeout < time.Second) {
		return nil, nil, fmt.Errorf("%w: a worker's settings cannot be negative, nor its heartbeat timeout under a second", agents.ErrInvalidArgument)
	}
	names := map[string]bool{}
	for _, agent := range hosted {
		name := cmp.Or(agent.Name, agents.DefaultName)
		if err := agent.Validate(); err != nil {
			return nil, nil, err
		} else if names[name] {
			return nil, nil, fmt.Errorf("%w: two agents have the name %q", agents.ErrInvalidArgument, name)
		}
		names[name] = true
	}
	bounds, err := limits.Resolve(o.Limits)
	if err != nil {
		return nil, nil, err
	}
	reporter, err := telemetry.New(telemetry.Options(o.Telemetry))
	if err != nil {
		return nil, nil, fmt.Errorf("making the OpenTelemetry instruments: %w", err)
	}
	keys := (*crypt.Ring)(o.Keys)
	store, err := archive.OpenOrCreate(ctx, o.Archive, keys, history.FirstStart(c))
	if err == nil {
		err = store.UseKey(ctx)
	}
	if err != nil {
		return nil, nil, err
	}
	services := activities.Services{
		Steps: step.Services{
			Archive: store, Feed: feed.New(o.NATS, store.ID(), keys), Limits: bounds, Telemetry: reporter, Discreet: keys != nil, Transcripts: step.NewTranscripts(),
			Playback: step.PlaybackFrom(ctx),
		},
		Client: c, Converter: history.Converter(keys, o.DataConverter), Starter: starter.Options{Archive: o.Archive, DataConverter: o.DataConverter, Keys: o.Keys, Limits: bounds},
	}
	tuning := workflows.Tuning{
		RollOverEvents: cmp.Or(o.RollOverEvents, 2000), HeartbeatTimeout: cmp.Or(o.HeartbeatTimeout, 15*time.Second), WaitingMessages: bounds.WaitingMessages,
	}
	var owes func(string, bool)
	if own != nil {
		tuning.Linger, owes, services.Steps.Paces = linger, own.note, &step.Paces{}
	}
	book := schedules.Book{Client: c, Source: history.NewSource(c, "", services.Converter), TaskQueue: o.TaskQueue, Tags: store.Tags}
	for _, agent := range hosted {
		name := cmp.Or(agent.Name, agents.DefaultName)
		keepers = append(keepers, &keeper{Client: c, Archive: store, Converter: services.Converter, Agent: name, Declarer: &declarer{book: book, agent: name, schedules: agent.Schedules}})
	}
	return func(registry Registry, hosted ...*agents.Agent) {
		steps, inspector := activities.Register(registry, services, hosted...)
		workflows.Register(registry, tuning, workflows.Direct{TurnEnded: steps.TurnEnded, Owes: owes, LoadBody: steps.LoadBody, Inspector: &inspector})
	}, keepers, nil
}

// Start begins to take work, in the background. It returns once Temporal knows
// of the worker, so that a session can be started straight away.
func (w *Worker) Start() error {
	declaring, stop := context.WithTimeout(context.Background(), time.Minute)
	defer stop()
	for _, keeper := range w.keepers {
		if err := keeper.Begin(declaring); err != nil {
			return err
		}
	}
	for _, queue := range w.queues {
		if err := queue.Start(); err != nil {
			w.Stop()
			return fmt.Errorf("starting a worker: %w", err)
		}
	}
	w.awaitListing()
	ctx, cancel := context.WithCancel(context.Background())
	w.stopKeepers = cancel
	for _, keeper := range w.keepers {
		go keeper.Run(ctx)
	}
	return nil
}

// awaitListing gives up in silence: the worker runs even if the server will not say so.
func (w *Worker) awaitListing() {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	for _, name := range w.polled {
		for {
			queue, err := w.client.DescribeTaskQueue(ctx, name, enumspb.TASK_QUEUE_TYPE_WORKFLOW)
			if err != nil || len(queue.GetPollers()) > 0 {
				break
			}
			time.Sleep(20 * time.Millisecond)
		}
	}
}

// Stop takes no more work, and waits for the running tools; see [Tuning.StopTimeout].
// Model calls are dropped at once, for another worker to make again.
func (w *Worker) Stop() {
	w.stopKeepers()
	w.lingering.flush(w.client)
	var stopping sync.WaitGroup
	for _, queue := range w.queues {
		stopping.Go(queue.Stop)
	}
	stopping.Wait()
	for _, source := range w.sources {
		_ = source.Close() // nothing is left that could act on an error
	}
}
