package read

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/store/archive"
	"github.com/perdure-run/agents/internal/store/feed"
	"github.com/perdure-run/agents/internal/store/history"
	"github.com/perdure-run/agents/signals"
)

// ErrLost marks the errors of a follower that could not reach the server.
var ErrLost = errors.New("cannot reach Temporal")

// A RefusedError says why a session's start was refused. There is no such session.
type RefusedError struct{ Reason string }

func (e *RefusedError) Error() string {
	return agents.ErrSessionNotFound.Error() + ": its start was refused: " + e.Reason
}

func (e *RefusedError) Unwrap() error { return agents.ErrSessionNotFound }

// A Follower keeps the unsealed end of one session's journal in memory.
type Follower struct {
	hub   *Hub
	id    string
	store *archive.Store

	projections projections

	// The hub's lock guards these.
	holders    int
	releasedAt time.Time
	pause      func()

	mu sync.Mutex
	// changed is closed at every update. Readers are woken only by those that give them more to read.
	changed chan struct{}
	readers waves
	live    *feed.Listener
	// hurried is closed once each step of the turn is wanted as it happens.
	hurried chan struct{}
	// session is nil until the workflow is found, and has only what the start
	// says until a worker has accepted it.
	session  *journal.Session
	accepted bool
	tail     journal.Tail
	run      *stream
	// segment is the workflow that writes the journal, while the session does not.
	segment   *stream
	updatedAt time.Time
	format    format.Number
	// cutOff is how the session's workflow closed, if it journalled no end.
	cutOff   journal.CutOff
	err      error
	receipts map[string]*journal.Receipt
	// acts holds the events of the current run that bring requests about callbacks.
	acts []actEvent
}

// A stream is the history of one run, and how far it has been read.
type stream struct {
	history.Place
	lastEvent, bytes int64
	// foundCrowded is known before the history has been read.
	foundCrowded bool
	closed       bool
	// goesOn says that the run is a reset with a journal of its own.
	goesOn bool
	// stop ends the goroutine that reads a segment; it is nil while there is none.
	stop func()
}

func newFollower(h *Hub, id string) *Follower {
	return &Follower{
		hub: h, id: id, store: h.archive.Session(id),
		changed:  make(chan struct{}),
		cutOff:   journal.Killed,
		tail:     journal.Tail{Start: journal.ChapterStart(1)},
		run:      &stream{Place: history.Place{WorkflowID: signals.SessionWorkflowID(id)}},
		receipts: map[string]*journal.Receipt{},
	}
}

func (f *Follower) resume() {
	ctx, cancel := context.WithCancel(context.Background())
	live := f.hub.feed.Listen(f.id, func() { f.update(ctx, f.readers.wake) })
	f.pause = func() {
		live.Close()
		f.mu.Lock()
		defer f.mu.Unlock()
		cancel()
		if f.segment != nil {
			f.segment.stop = nil
		}
	}
	f.update(ctx, func() {
		f.live, f.hurried = live, make(chan struct{})
		f.followSegment(ctx)
	})
	go f.followSession(ctx)
}

// update changes the follower and wakes those who wait on it, unless the
// goroutine that calls it has been told to stop.
func (f *Follower) update(ctx context.Context, change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if ctx.Err() == nil {
		before := f.readable()
		change()
		close(f.changed)
		if f.changed = make(chan struct{}); f.readable() != before {
			f.readers.wake()
		}
	}
}

// A readable differs from an earlier one if a reader that had caught up has something to do.
type readable struct {
	next             journal.Position
	accepted, failed bool
}

func (f *Follower) readable() readable { return readable{f.tail.Next(), f.accepted, f.err != nil} }

// hurry ends the pauses between polls, until the follower is next idle. Its caller holds the lock.
func (f *Follower) hurry() {
	select {
	case <-f.hurried:
	default:
		close(f.hurried)
	}
}

// await blocks until a condition on the follower holds, or the follower fails.
func (f *Follower) await(ctx context.Context, holds func() bool) error {
	for {
		f.mu.Lock()
		ok, err, changed := holds(), f.err, f.changed
		f.mu.Unlock()
		if ok {
			return nil
		} else if err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Err returns the error that stopped the follower, if any.
func (f *Follower) Err() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.err
}

// Found waits until the session is known to exist, and returns its start.
func (f *Follower) Found(ctx context.Context) (session *journal.Session, err error) {
	err = f.await(ctx, func() bool { session = f.session; return session != nil && f.err == nil })
	return session, err
}

// Accepted waits until a worker has accepted the session's start.
func (f *Follower) Accepted(ctx context.Context) error {
	return f.await(ctx, func() bool { return f.accepted || f.ended() })
}

// Ended waits until the session has ended.
func (f *Follower) Ended(ctx context.Context) error { return f.await(ctx, f.ended) }

// Head returns the position that the next item will have, and whether the session has ended.
func (f *Follower) Head() (next journal.Position, ended bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.tail.Next(), f.ended()
}

// ended holds for good once it does, because merge then leaves the tail alone.
func (f *Follower) ended() bool {
	n := len(f.tail.Items)
	return n > 0 && f.tail.Items[n-1].Close != nil
}

// FindKey returns the use of an idempotency key, or nil.
func (f *Follower) FindKey(ctx context.Context, key string) (*journal.KeyUse, error) {
	f.mu.Lock()
	use := f.tail.FindKey(key)
	f.mu.Unlock()
	if use != nil {
		return use, nil
	}
	return f.store.Key(ctx, key)
}

// Expect watches for a request's receipt. It must be called before the request
// is sent, and forget afterwards. A session that has ended gives Terminated.
func (f *Follower) Expect(requestID string) (wait func(context.Context) (journal.Receipt, error), forget func()) {
	receipt := &journal.Receipt{}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.receipts[requestID] = receipt
	wait = func(ctx context.Context) (got journal.Receipt, err error) {
		err = f.await(ctx, func() bool {
			if got = *receipt; got.Verdict == "" && f.ended() {
				got.Verdict = journal.Terminated
			}
			return got.Verdict != ""
		})
		return got, err
	}
	forget = func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.receipts, requestID)
	}
	return wait, forget
}

func (f *Follower) merge(batch *journal.Batch) {
	if !f.ended() {
		f.tail.Merge(batch.Sealed, batch.Items)
	}
	for _, receipt := range batch.Receipts {
		if expected := f.receipts[receipt.RequestID]; expected != nil && expected.Verdict == "" {
			*expected = receipt
		}
	}
}
