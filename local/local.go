// Package local runs the real Temporal server, its UI and NATS inside this
// process, durable in a data folder, on loopback only.
//
// Importing it links the server, which takes minutes to compile and fixes the
// versions of many modules. Most programs use package connect and `perdure dev`.
package local

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/connect"
	"github.com/perdure-run/agents/encryption"
	"github.com/perdure-run/agents/internal/host/datadir"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/worker"
)

// Options are all optional.
type Options struct {
	// DataDir holds everything that is stored. Empty means PERDURE_DATA, or else the user's data folder.
	DataDir string
	// Port is Temporal's and UIPort its UI's. Zero picks a free port: the one
	// that the folder had last time if it can, so that other processes reconnect.
	Port, UIPort int
	// Logger takes the Temporal SDK's warnings and errors. Nil means slog's
	// default. The server's go to temporal.log in the data folder, except that its disk is failing.
	Logger *slog.Logger
	// Keys and Limits are those of [connect.Options].
	Keys   *encryption.Keys
	Limits agents.Limits
	Client starter.Timeouts
	Worker worker.Tuning
}

// A Runtime is the servers, a client, and a worker for the agents given to [Start].
type Runtime struct {
	*connect.Runtime
	dir     datadir.Dir
	record  datadir.Runtime
	closers []func()
	once    sync.Once
}

// Start starts a runtime and hosts any agents given until [Runtime.Close]. Only
// one runtime at a time can have a data folder.
func Start(ctx context.Context, opts *Options, hosted ...*agents.Agent) (*Runtime, error) {
	r := &Runtime{}
	if err := r.start(ctx, cmp.Or(opts, &Options{}), hosted); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *Runtime) start(ctx context.Context, o *Options, hosted []*agents.Agent) (err error) {
	if r.dir, err = datadir.Resolve(o.DataDir); err != nil {
		return err
	}
	if err := os.MkdirAll(string(r.dir), 0o700); err != nil {
		return fmt.Errorf("making the data folder: %w", err)
	}
	if err := r.claim(); err != nil {
		return err
	}
	// A port that is taken is told of before the stores, whose upgrade can take long.
	internal, err := r.choosePorts(ctx, o)
	if err != nil {
		return err
	}
	if err := r.prepareStores(ctx); err != nil {
		return err
	}
	if err := r.indexLists(ctx); err != nil {
		return err
	}
	if err := r.startTemporal(ctx, internal, o.Logger); err != nil {
		return fmt.Errorf("starting Temporal (see %s): %w", r.dir.File(logFile), err)
	}
	if err := r.startNATS(); err != nil {
		return err
	}
	r.startUI()
	if err := r.announce(); err != nil {
		return err
	}
	r.Runtime, err = connect.Open(ctx, &connect.Options{
		DataDir: string(r.dir), Logger: o.Logger, Keys: o.Keys, Limits: o.Limits, Client: o.Client, Worker: o.Worker,
	}, hosted...)
	if err == nil {
		r.closers = append(r.closers, r.Runtime.Close)
	}
	return err
}

// DataDir returns the absolute path of the data folder.
func (r *Runtime) DataDir() string { return string(r.dir) }

// Address returns the host and port of Temporal.
func (r *Runtime) Address() string { return datadir.Address(r.record.Port) }

// UIURL returns the address of the Temporal UI.
func (r *Runtime) UIURL() string { return "http://" + datadir.Address(r.record.UIPort) }

// Close stops everything. Sessions go on when a runtime next starts on the folder.
func (r *Runtime) Close() {
	r.once.Do(func() {
		for _, closer := range slices.Backward(r.closers) {
			closer()
		}
	})
}
