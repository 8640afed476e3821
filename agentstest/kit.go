package agentstest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"
	"time"

	"go.temporal.io/sdk/client"
	temporal "go.temporal.io/sdk/worker"
	"gocloud.dev/blob"
	"gocloud.dev/blob/memblob"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest/internal/testenv"
	"github.com/perdure-run/agents/internal/store/archive"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/worker"
)

// Options configure a [Kit]. All are optional.
type Options struct {
	// Register adds the program's own workflows and activities, which then serve every task queue.
	Register func(temporal.Registry)
	Limits   agents.Limits
	// Telemetry is the worker's. A turn's span is timed by the kit's clock.
	Telemetry worker.Telemetry
	// Now is the time at which the clock starts. Zero means the real time.
	Now time.Time
	// Patience is the real time for which [Kit.Skip] waits for a model call,
	// tool or activity before it moves on without it. Zero means 5 seconds.
	Patience time.Duration
	// Logger takes what a worker would log. Nil writes warnings and errors to
	// the test's output, or to standard error.
	Logger *slog.Logger
}

// A Kit runs an agent's real workflows and activities in memory, with no
// server. Its clock stands still until [Kit.Skip], except that the pauses before
// a model is tried again pass at once. Kits share nothing, and are safe for concurrent use.
type Kit struct {
	env     *testenv.Env
	client  *starter.Client
	archive *blob.Bucket
	close   func() error
}

// T is what a kit needs of a test or a benchmark. A [testing.TB] is one.
type T interface {
	Helper()
	Cleanup(func())
	Output() io.Writer
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// New returns a kit that closes with the test. The test fails if the agent is
// invalid, or if a workflow panics.
func New(t T, agent *agents.Agent, opts *Options) *Kit {
	t.Helper()
	k, err := start(context.Background(), agent, opts, t.Output())
	if err != nil {
		t.Fatalf("agentstest: %v", err)
	}
	t.Cleanup(func() {
		if err := k.Close(); err != nil {
			t.Errorf("agentstest: %v", err)
		}
	})
	return k
}

// Start is [New] for where there is no test, as in an Example. It panics if the
// agent is invalid. The caller must [Kit.Close] the kit.
func Start(agent *agents.Agent, opts *Options) *Kit {
	k, err := start(context.Background(), agent, opts, os.Stderr)
	if err != nil {
		panic(fmt.Errorf("agentstest: %w", err))
	}
	return k
}

func start(ctx context.Context, agent *agents.Agent, opts *Options, log io.Writer) (_ *Kit, err error) {
	o := *cmp.Or(opts, &Options{})
	if agent == nil || o.Patience < 0 {
		return nil, fmt.Errorf("%w: a kit needs an agent, and its Patience cannot be negative", agents.ErrInvalidArgument)
	}
	if o.Now.IsZero() {
		o.Now = time.Now().Truncate(time.Second)
	}
	var level slog.LevelVar
	level.Set(slog.LevelWarn)
	k := &Kit{archive: memblob.OpenBucket(nil)}
	// The environment answers no list until it has started, so the worker could not tell that it is new.
	if _, err := archive.Create(ctx, k.archive); err != nil {
		return nil, errors.Join(err, k.archive.Close())
	}
	queue := signals.TaskQueue(cmp.Or(agent.Name, agents.DefaultName))
	k.env, err = testenv.Start(testenv.Config{
		Start:      o.Now.UTC(),
		Patience:   cmp.Or(o.Patience, 5*time.Second),
		Logger:     cmp.Or(o.Logger, slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: &level}))),
		TaskQueues: []string{queue},
		Register: func(registry temporal.Registry, c client.Client) error {
			if o.Register != nil {
				o.Register(registry)
			}
			// No earlier release has left sessions here, so the worker need not go on looking for any.
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			return worker.Register(ctx, registry, c, &worker.Options{Archive: k.archive, Limits: o.Limits, TaskQueue: queue, Tuning: worker.Tuning{Telemetry: o.Telemetry}}, agent)
		},
	})
	if err != nil {
		return nil, errors.Join(err, k.archive.Close())
	}
	k.close = sync.OnceValue(func() error {
		// A tool that ignores its context may outlive the test, which takes no more output then.
		defer level.Set(slog.LevelError + 1)
		return errors.Join(k.env.Close(), k.archive.Close())
	})
	k.client, err = starter.New(ctx, k.env.Client(), &starter.Options{
		Archive: k.archive, Namespace: testenv.Namespace, Limits: o.Limits,
		// The worker is always there, so a slow answer means only a loaded machine.
		Timeouts: starter.Timeouts{Pending: time.Minute},
	})
	if err != nil {
		return nil, errors.Join(err, k.Close())
	}
	return k, nil
}

// Client returns the ordinary client.
func (k *Kit) Client() *starter.Client { return k.client }

// Temporal returns a Temporal client, to start, signal, query, cancel and await
// the workflows of [Options.Register].
func (k *Kit) Temporal() client.Client { return k.env.Client() }

// Now returns the time on the kit's clock.
func (k *Kit) Now() time.Time { return k.env.Now() }

// Skip moves the clock on by d, stopping at each deadline on the way. Before
// every move and before it returns, it lets all work finish but that which
// waits in [Sleep] or on a [Reply]'s Wait. So Skip(0) waits for the agent to
// come to rest. It panics if d is negative or the kit is closed.
func (k *Kit) Skip(d time.Duration) {
	if d < 0 {
		panic(fmt.Sprintf("agentstest: cannot skip %v, since time does not run backwards", d))
	}
	if err := k.env.Skip(d); err != nil {
		panic(fmt.Errorf("agentstest: cannot skip: %w", err))
	}
}

// Close ends all sessions and the contexts of their running calls. It returns
// an error if a workflow has panicked.
func (k *Kit) Close() error { return k.close() }

// Sleep lets a tool, script or activity take time on its kit's clock: it returns
// once the test has skipped d, or with the error of ctx, which ends if the call's
// time limit is skipped first. Outside a kit it sleeps in real time.
func Sleep(ctx context.Context, d time.Duration) error { return testenv.Sleep(ctx, d) }
