package mcptools

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// Per-user credentials come and go, so their connections are bounded.
const (
	mostPeers = 1000
	peerIdle  = 15 * time.Minute
)

// A pool is all that a Server has open between its first use and Close.
type pool struct {
	server *Server
	ctx    context.Context
	// peers is guarded by the server's lock.
	peers *simplelru.LRU[string, *peer]

	mu      sync.Mutex
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func newPool(s *Server) *pool {
	// A variable has one value at a time, so a new one replaces the old.
	size := 1
	if s.opts.Auth != nil || s.opts.OAuth != nil {
		size = mostPeers
	}
	p := &pool{server: s}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	p.peers, _ = simplelru.NewLRU(size, func(_ string, evicted *peer) { evicted.retire() }) // fails only for a size below 1
	return p
}

func (p *pool) peer(cred credential) *peer {
	found, ok := p.peers.Get(cred.key())
	if !ok {
		found = newPeer(p, cred)
		p.peers.Add(cred.key(), found)
	}
	found.usedAt = time.Now()
	for _, oldest, _ := p.peers.GetOldest(); found.usedAt.Sub(oldest.usedAt) > peerIdle; _, oldest, _ = p.peers.GetOldest() {
		p.peers.RemoveOldest()
	}
	return found
}

// spawn runs work that close waits for. It reports false once the pool is closed.
func (p *pool) spawn(work func()) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return false
	}
	p.running.Go(work)
	return true
}

func (p *pool) close() {
	p.mu.Lock()
	p.cancel()
	p.mu.Unlock()
	p.running.Wait()
}
