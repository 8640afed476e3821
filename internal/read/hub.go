// Package read reads sessions' journals as they grow, with no worker's help:
// the recent part by long-polling histories, and the rest from the archive.
package read

import (
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/perdure-run/agents/internal/store/archive"
	"github.com/perdure-run/agents/internal/store/feed"
	"github.com/perdure-run/agents/internal/store/history"
)

// An idle follower polls nothing, but keeps its place for the next call. After
// a while, starting afresh is cheaper than catching up.
const (
	idleFollowers = 256
	idleLifetime  = time.Minute
)

// A Hub gives all readers of a session one follower, since every separate
// long-poll slows the session down.
type Hub struct {
	source   *history.Source
	archive  *archive.Archive
	feed     *feed.Feed
	patience time.Duration

	mu     sync.Mutex
	active map[string]*Follower
	idle   *simplelru.LRU[string, *Follower]
}

// NewHub returns a hub whose followers give up after failing to reach the server for patience.
func NewHub(source *history.Source, a *archive.Archive, f *feed.Feed, patience time.Duration) *Hub {
	idle, _ := simplelru.NewLRU[string, *Follower](idleFollowers, nil) // fails only for a size below 1
	return &Hub{source: source, archive: a, feed: f, patience: patience, active: map[string]*Follower{}, idle: idle}
}

// Hold returns a session's follower, which runs until every holder has released it.
func (h *Hub) Hold(sessionID string) *Follower {
	h.mu.Lock()
	defer h.mu.Unlock()
	f := h.active[sessionID]
	if idle, ok := h.idle.Peek(sessionID); ok && time.Since(idle.releasedAt) < idleLifetime {
		f = idle
	}
	h.idle.Remove(sessionID)
	if f == nil || f.Err() != nil {
		f = newFollower(h, sessionID)
	}
	h.active[sessionID] = f
	if f.holders++; f.holders == 1 {
		f.resume()
	}
	return f
}

// Release ends one Hold.
func (f *Follower) Release() {
	h := f.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	if f.holders--; f.holders > 0 {
		return
	}
	f.pause()
	if h.active[f.id] == f {
		delete(h.active, f.id)
		// One that has seen the end never looks again, and so would not notice an erasure.
		if _, ended := f.Head(); !ended {
			f.releasedAt = time.Now()
			h.idle.Add(f.id, f)
		}
	}
}
