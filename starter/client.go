// Package starter is Perdure's client: it starts sessions and turns, waits for
// them, follows their events and answers their callbacks.
//
// A [Session] or [Turn] holds only ids, so any process can rebuild one. Reading
// needs no worker. An error means that a call was refused or that its answer
// could not be fetched; a turn that ran and failed is a record.
package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/nats-io/nats.go"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"gocloud.dev/blob"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/encryption"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/read"
	"github.com/perdure-run/agents/internal/store/archive"
	"github.com/perdure-run/agents/internal/store/crypt"
	"github.com/perdure-run/agents/internal/store/feed"
	"github.com/perdure-run/agents/internal/store/history"
	"github.com/perdure-run/agents/internal/store/schedules"
)

// Options configure a client. Only Archive is required.
type Options struct {
	// Archive is the bucket that all workers and clients of the sessions share.
	Archive *blob.Bucket
	// NATS brings live text from workers in other processes. With nil, readers get every event but those deltas.
	NATS *nats.Conn
	// Namespace and DataConverter must be the Temporal client's, which does not expose them.
	// The converter is the one from before Keys were added to it.
	Namespace     string
	DataConverter converter.DataConverter
	// Keys turn encryption on. The Temporal client must be made with their ClientOptions.
	Keys   *encryption.Keys
	Limits agents.Limits
	// TaskQueue is where sessions are started, for agents that worker.Register added to a worker of your own. Empty means each agent's own.
	TaskQueue string
	Timeouts
}

// Timeouts bound a client's waits for the rest of the system.
type Timeouts struct {
	// Pending is how long a request waits for a worker to take it up before it
	// fails with [agents.ErrPending]. Zero means 10 seconds.
	Pending time.Duration
	// Reconnect is how long a read or wait outlasts an outage of Temporal before
	// it fails with [agents.ErrObservationLost]. Zero means a minute.
	Reconnect time.Duration
}

// A Client is safe for concurrent use. It holds nothing open between calls.
type Client struct {
	temporal     client.Client
	source       *history.Source
	archive      *archive.Archive
	hub          *read.Hub
	schedules    schedules.Book
	limits       agents.Limits
	pendingAfter time.Duration
	taskQueue    string
	// ends remembers where a stretch of an ordered list last ended, which saves the counting.
	ends *lru.Cache[stretchKey, time.Time]
	// person is whom the client acts for, if anyone.
	person string
}

// New returns a client that works through a Temporal client.
func New(ctx context.Context, c client.Client, opts *Options) (*Client, error) {
	o := cmp.Or(opts, &Options{})
	bounds, err := limits.Resolve(o.Limits)
	if err != nil {
		return nil, err
	}
	keys := (*crypt.Ring)(o.Keys)
	store, err := archive.OpenOrCreate(ctx, o.Archive, keys, history.FirstStart(c))
	if err != nil {
		return nil, err
	}
	source := history.NewSource(c, o.Namespace, history.Converter(keys, o.DataConverter))
	ends, _ := lru.New[stretchKey, time.Time](256) // fails only for a size below 1
	return &Client{
		ends:         ends,
		temporal:     c,
		source:       source,
		archive:      store,
		hub:          read.NewHub(source, store, feed.New(o.NATS, store.ID(), keys), cmp.Or(o.Reconnect, time.Minute)),
		schedules:    schedules.Book{Client: c, Source: source, TaskQueue: o.TaskQueue, Tags: store.Tags},
		limits:       bounds,
		taskQueue:    o.TaskQueue,
		pendingAfter: cmp.Or(o.Pending, 10*time.Second),
	}, nil
}

// As returns a client that acts for a person, whose name it takes on trust. They are the author of its messages.
// In the sessions that they own, it reads no note by staff and nothing that a private tool was given or gave.
func (c *Client) As(person string) *Client {
	as := *c
	as.person = person
	return &as
}

// Check reports whether Temporal and the archive answer, as a readiness probe asks.
func (c *Client) Check(ctx context.Context) error {
	// Unlike the server's own health check, this reaches its database.
	if _, err := c.temporal.DescribeWorkflowExecution(ctx, "perdure/readiness", ""); err != nil && !history.IsNotFound(err) {
		return fmt.Errorf("reaching Temporal: %w", err)
	}
	if err := c.archive.Check(ctx); err != nil {
		return fmt.Errorf("reaching the archive: %w", err)
	}
	return nil
}

// Session returns a handle to a session. A wrong id is reported on first use.
func (c *Client) Session(id string) *Session { return &Session{client: c, id: id} }

var errSlow = errors.New("no answer in time")

// bounded limits one stage of a request.
func (c *Client) bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, c.pendingAfter, errSlow)
}
