// Package connect joins a program to a running `perdure dev`, or to a cluster,
// in one call. It does not link the Temporal server.
package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"

	"github.com/nats-io/nats.go"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"gocloud.dev/blob"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/encryption"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/host/target"
	"github.com/perdure-run/agents/internal/store/archive"
	"github.com/perdure-run/agents/internal/store/history"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/worker"
)

// ErrNoRuntime reports a data folder on which no `perdure dev` is running.
var ErrNoRuntime = target.ErrNoRuntime

// Options are all optional.
type Options struct {
	// DataDir is the data folder of the `perdure dev` to join. With it empty,
	// PERDURE_ARCHIVE in the environment selects a cluster, which Temporal's own
	// variables and config file describe. Failing that, the folder is
	// PERDURE_DATA or the user's data folder.
	//
	// An archive that is not a folder needs its driver imported, such as
	// package connect/s3 for s3://.
	DataDir string
	// Logger takes the Temporal SDK's warnings and errors. Nil means slog's default.
	Logger *slog.Logger
	// Keys turn encryption on. Nil takes them from PERDURE_KEYS, if that is set.
	Keys *encryption.Keys
	// Limits takes those that it leaves at zero from PERDURE_LIMITS.
	Limits agents.Limits
	Client starter.Timeouts
	Worker worker.Tuning
}

// A Runtime is a client, and a worker for the agents given to [Open].
type Runtime struct {
	client   *starter.Client
	temporal client.Client
	options  worker.Options
	closers  []func()
	once     sync.Once
}

// Open connects, and hosts any agents given until [Runtime.Close].
func Open(ctx context.Context, opts *Options, hosted ...*agents.Agent) (*Runtime, error) {
	r := &Runtime{}
	if err := r.open(ctx, cmp.Or(opts, &Options{}), hosted); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *Runtime) open(ctx context.Context, o *Options, hosted []*agents.Agent) error {
	to, err := target.Locate(o.DataDir)
	if err != nil {
		return err
	}
	keys, err := target.Keys(o.Keys)
	if err != nil {
		return err
	}
	bounds, err := limits.Parse(os.Getenv(limits.Variable), o.Limits)
	if err != nil {
		return err
	}
	to.Temporal.Logger = log.NewStructuredLogger(slog.New(warnings{cmp.Or(o.Logger, slog.Default()).Handler()}))
	if r.temporal, err = client.DialContext(ctx, keys.ClientOptions(to.Temporal)); err != nil {
		return fmt.Errorf("%w (%w)", to.Unreachable, err)
	}
	r.closers = append(r.closers, r.temporal.Close)

	bucket, err := r.openArchive(ctx, to)
	if err != nil {
		return fmt.Errorf("opening the archive: %w", err)
	}
	r.closers = append(r.closers, func() { _ = bucket.Close() })

	var feed *nats.Conn
	if to.NATS != "" {
		// Live text is a nicety: NATS may be down, and what is said meanwhile is not kept for later.
		feed, err = to.ConnectNATS(nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1), nats.ReconnectBufSize(-1))
		if err != nil {
			return err
		}
		r.closers = append(r.closers, feed.Close)
	}

	r.options = worker.Options{Archive: bucket, NATS: feed, Keys: keys, Limits: bounds, Tuning: o.Worker}
	r.client, err = starter.New(ctx, r.temporal, &starter.Options{
		Archive: bucket, NATS: feed, Namespace: to.Temporal.Namespace, Keys: keys, Limits: bounds, Timeouts: o.Client,
	})
	if err != nil || len(hosted) == 0 {
		return err
	}
	w, err := worker.New(ctx, r.temporal, r.WorkerOptions(), hosted...)
	if err != nil {
		return err
	}
	if err := w.Start(); err != nil {
		return err
	}
	r.closers = append(r.closers, w.Stop)
	return nil
}

// openArchive makes a cluster's folder at its first start. In a bucket that exists, [starter.New] does the rest.
func (r *Runtime) openArchive(ctx context.Context, to *target.Target) (*blob.Bucket, error) {
	bucket, err := to.OpenArchive(ctx)
	if to.Bucket == "" || !errors.Is(err, archive.ErrNoArchive) {
		return bucket, err
	}
	if refusal := history.FirstStart(r.temporal)(ctx); refusal != nil {
		return nil, fmt.Errorf("%w; %w", err, refusal)
	}
	if _, err := to.CreateArchive(ctx); err != nil {
		return nil, err
	}
	return to.OpenArchive(ctx)
}

// Client returns the client, which starts and reads sessions of any agent.
func (r *Runtime) Client() *starter.Client { return r.client }

// Temporal returns the connection to Temporal, for a program's own workflows.
func (r *Runtime) Temporal() client.Client { return r.temporal }

// WorkerOptions returns what [worker.Register] needs to add agents to a Temporal worker of your own.
func (r *Runtime) WorkerOptions() *worker.Options { return new(r.options) }

// Close stops the worker, letting its running tools finish, and disconnects. Sessions live on.
func (r *Runtime) Close() {
	r.once.Do(func() {
		for _, closer := range slices.Backward(r.closers) {
			closer()
		}
	})
}

// warnings drops the SDK's routine messages.
type warnings struct{ slog.Handler }

func (w warnings) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && w.Handler.Enabled(ctx, level)
}

func (w warnings) WithAttrs(attrs []slog.Attr) slog.Handler {
	return warnings{w.Handler.WithAttrs(attrs)}
}

func (w warnings) WithGroup(name string) slog.Handler { return warnings{w.Handler.WithGroup(name)} }
