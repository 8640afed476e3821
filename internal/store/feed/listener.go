package feed

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// keptReplies lets a reader that is a few steps behind finish a reply's deltas.
	keptReplies = 4
	askEvery    = 250 * time.Millisecond
)

// A Listener assembles the latest replies of one session. Readers take from it
// at their own pace, so nothing queues up behind a slow one.
type Listener struct {
	feed   *Feed
	again  string
	notify func()
	stop   func()

	mu      sync.Mutex
	replies []*reply
	askedAt time.Time
}

type reply struct {
	entry   string
	attempt int
	text    strings.Builder
}

// Listen follows a session's text and calls notify when it grows. The caller must Close it.
func (f *Feed) Listen(sessionID string, notify func()) *Listener {
	text, again := f.subjects(sessionID)
	l := &Listener{feed: f, again: again, notify: notify}
	l.stop = f.subscribe(text, l.receive)
	l.ask()
	return l
}

// Close stops listening.
func (l *Listener) Close() { l.stop() }

// Text returns the latest attempt at a reply, as far as it has come.
func (l *Listener) Text(entryID string) (attempt int, text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if r := l.find(entryID); r != nil {
		return r.attempt, r.text.String()
	}
	return 0, ""
}

func (l *Listener) find(entryID string) *reply {
	if i := slices.IndexFunc(l.replies, func(r *reply) bool { return r.entry == entryID }); i >= 0 {
		return l.replies[i]
	}
	return nil
}

func (l *Listener) receive(data []byte) {
	var p piece
	if json.Unmarshal(data, &p) == nil && p.Offset >= 0 && l.add(p) {
		l.notify()
	}
}

func (l *Listener) add(p piece) (grew bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	r := l.find(p.Entry)
	if r == nil {
		r = &reply{entry: p.Entry}
		l.replies = append(l.replies[max(0, len(l.replies)+1-keptReplies):], r)
	}
	if p.Attempt > r.attempt {
		r.attempt = p.Attempt
		r.text.Reset()
	}
	switch have := r.text.Len(); {
	case p.Attempt < r.attempt || p.Offset+len(p.Text) <= have:
	case p.Offset <= have:
		r.text.WriteString(p.Text[have-p.Offset:])
		return true
	case time.Since(l.askedAt) > askEvery:
		l.askedAt = time.Now()
		l.ask()
	}
	return false
}

// ask runs apart, because a speaker in this process answers on the caller's goroutine.
func (l *Listener) ask() { go l.feed.publish(l.again, nil) }
