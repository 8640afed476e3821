package mcptools

import (
	"context"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/perdure-run/agents"
)

const (
	// listLifetime bounds how long a change goes unseen where the server announces none.
	listLifetime = 30 * time.Second
	// patience is how long a step waits for a refresh that it can do without.
	patience = time.Second
	// A failure older than this says nothing about the next attempt.
	failureLifetime = 5 * time.Minute
	firstRetry      = 500 * time.Millisecond
	slowestRetry    = time.Minute
)

var errClosed = unusable(agents.SourceUnreachable, "the connection was closed")

// A peer is a server as one credential sees it: a connection and its tools, or why there are none.
type peer struct {
	pool *pool
	cred credential
	// usedAt is guarded by the server's lock.
	usedAt time.Time

	mu sync.Mutex
	// Either link or failure is set, once the first refresh has ended.
	link    *link
	tools   []*tool
	failure error
	// slow says that the last refresh outlasted a step's patience.
	slow       bool
	dueAt      time.Time
	delays     backoff.ExponentialBackOff
	refreshing *refresh
	retired    bool
}

// A refresh runs apart from the callers, so that one who gives up does not fail the others.
type refresh struct {
	done chan struct{}
	// enough is when a step stops waiting for it. Zero means never.
	enough time.Time
}

func newPeer(p *pool, cred credential) *peer {
	return &peer{pool: p, cred: cred, delays: backoff.ExponentialBackOff{
		InitialInterval: firstRetry, MaxInterval: slowestRetry, Multiplier: 2, RandomizationFactor: 0.2,
	}}
}

// current returns the connection and its tools, refreshed if that is due. A
// caller who insists waits for the refresh, however long it takes.
func (p *peer) current(ctx context.Context, insist bool) (*link, []*tool, error) {
	if r := p.refreshIfDue(); r != nil {
		var enough <-chan time.Time
		if !insist && !r.enough.IsZero() {
			enough = time.After(time.Until(r.enough))
		}
		select {
		case <-r.done:
		case <-enough:
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.link == nil && p.failure == nil {
		return nil, nil, errClosed
	}
	return p.link, p.tools, p.failure
}

func (p *peer) refreshIfDue() *refresh {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.refreshing != nil || p.retired {
		return p.refreshing
	}
	now, old := time.Now(), p.link
	doubted := old != nil && (old.doubted.Swap(false) || old.ctx.Err() != nil)
	if !doubted && now.Before(p.dueAt) {
		return nil
	}
	r := &refresh{done: make(chan struct{})}
	routine := old != nil && !doubted
	if routine || (p.failure != nil && p.slow && now.Sub(p.dueAt) < failureLifetime) {
		r.enough = now.Add(patience)
	}
	tools := p.tools
	if p.pool.spawn(func() {
		defer close(r.done)
		l, tools, err := p.fetch(old, tools, routine)
		p.settle(l, tools, err, time.Since(now))
	}) {
		p.refreshing = r
	}
	return p.refreshing
}

// fetch lists the tools on the old connection, or failing that on a new one.
func (p *peer) fetch(old *link, oldTools []*tool, routine bool) (*link, []*tool, error) {
	server := p.pool.server
	ctx, cancel := context.WithTimeout(p.pool.ctx, server.opts.StartupTimeout)
	defer cancel()
	if old != nil {
		tools, err := server.list(ctx, old)
		switch {
		case err == nil:
			return old, tools, nil
		case ctx.Err() != nil && routine && old.busy():
			// Many servers do one thing at a time.
			return old, oldTools, nil
		}
		if old.retire(); ctx.Err() != nil {
			return nil, nil, err
		}
	}
	l, err := connect(ctx, p.pool, p.cred)
	if err != nil {
		return nil, nil, err
	}
	tools, err := server.list(ctx, l)
	if err != nil {
		l.retire()
		return nil, nil, err
	}
	return l, tools, nil
}

func (p *peer) settle(l *link, tools []*tool, err error, took time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.link, p.tools, p.failure, p.refreshing = l, tools, nil, nil
	if err == nil {
		p.delays.Reset()
		p.dueAt = time.Now().Add(listLifetime)
		if p.retired {
			l.retire()
		}
		return
	}
	why := explain(err, p.cred.hide)
	p.failure, p.slow = why, took > patience || why.Reason == agents.SourceTimeout
	p.dueAt = time.Now().Add(p.delays.NextBackOff())
	if refusal := p.pool.server.challenge(err); refusal != nil {
		// The user may put it right without the credential changing.
		p.failure, p.slow, p.dueAt = refusal, false, time.Time{}
	}
}

func (p *peer) retire() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.retired = true; p.link != nil {
		p.link.retire()
	}
}
