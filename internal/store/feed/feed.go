// Package feed carries the text of replies from workers to readers while it is
// being written. It may lose, repeat or delay anything: each piece says where it
// belongs, and a reader that finds a gap asks for the text so far.
package feed

import (
	"slices"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/store/crypt"
)

// A Feed reaches this process directly, and other processes if it has NATS.
type Feed struct {
	nats  *nats.Conn
	scope string
	keys  *crypt.Ring
}

// New returns the feed of the sessions in one archive. The connection and the keys may be nil.
func New(conn *nats.Conn, archiveID string, keys *crypt.Ring) *Feed {
	return &Feed{nats: conn, scope: archiveID, keys: keys}
}

// subjects are hashed, since an id may hold dots, spaces and wildcards.
func (f *Feed) subjects(sessionID string) (text, again string) {
	base := "perdure." + journal.Hash([]byte(f.scope + sessionID))[:32]
	return base + ".text", base + ".again"
}

// inProcess is shared by all feeds, so that a worker and a client that were set
// up apart still meet.
var inProcess = struct {
	sync.Mutex
	listeners map[string][]*func([]byte)
}{listeners: map[string][]*func([]byte){}}

func (f *Feed) publish(subject string, data []byte) {
	inProcess.Lock()
	listeners := inProcess.listeners[subject]
	inProcess.Unlock()
	for _, listener := range listeners {
		(*listener)(data)
	}
	if f.nats != nil {
		_ = f.nats.Publish(subject, f.keys.Seal(subject, data)) // a loss here must not fail a turn
	}
}

func (f *Feed) subscribe(subject string, listener func([]byte)) (cancel func()) {
	inProcess.Lock()
	inProcess.listeners[subject] = append(slices.Clip(inProcess.listeners[subject]), &listener)
	inProcess.Unlock()
	var remote *nats.Subscription
	if f.nats != nil {
		remote, _ = f.nats.Subscribe(subject, func(m *nats.Msg) { // without it there are only fewer deltas
			// With keys, text in the clear is no worker's.
			if data, err := f.keys.Open(subject, m.Data); err == nil && crypt.IsSealed(m.Data) == (f.keys != nil) {
				listener(data)
			}
		})
	}
	return func() {
		if remote != nil {
			_ = remote.Unsubscribe()
		}
		inProcess.Lock()
		defer inProcess.Unlock()
		rest := slices.DeleteFunc(slices.Clone(inProcess.listeners[subject]), func(l *func([]byte)) bool { return l == &listener })
		if inProcess.listeners[subject] = rest; len(rest) == 0 {
			delete(inProcess.listeners, subject)
		}
	}
}
