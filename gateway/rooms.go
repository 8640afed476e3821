package gateway

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	// crowdedStall replaces [Limits.Stall] for a reader whose room another is waiting for.
	crowdedStall = time.Second
	// idleLease is how long a call that sends nothing keeps room that is wanted. A
	// large body may yield nothing large, and a stream or wait then go on for long.
	idleLease   = 5 * time.Second
	reviewEvery = 250 * time.Millisecond
)

// A room is what a call holds for a large response or event, from the loading of
// its body until it is sent, so that many readers of one cannot fill the memory.
type room struct {
	account string
	// turn lets one of the call's goroutines at a time ask for room.
	turn sync.Mutex

	// The lock of rooms guards these.
	bytes, wants int
	granted      chan struct{}
	used         time.Time

	sending sync.Mutex
	// sendingSince is when the piece that is being sent was begun, and drop cuts its reader off.
	sendingSince time.Time
	drop         func()
}

// rooms shares out the memory for responses. It refuses nobody: a call waits its turn, and a reader that has stalled makes way.
type rooms struct {
	forEach, forAll int

	mu      sync.Mutex
	holders map[*room]bool
	held    map[string]int
	total   int
	queue   []*room
	// reviewing is set while a review is due, which is whenever a call waits.
	reviewing bool
}

func newRooms(l Limits) *rooms {
	return &rooms{forEach: 2 * l.BodyBytes, forAll: 8 * l.BodyBytes, holders: map[*room]bool{}, held: map[string]int{}}
}

// tryGrow grows a room to a size, if that takes no waiting.
func (s *rooms) tryGrow(r *room, size int) bool {
	if !r.turn.TryLock() {
		return false
	}
	defer r.turn.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	if size <= r.bytes {
		r.used = time.Now()
		return true
	}
	if more := size - r.bytes; len(s.queue) > 0 || s.held[r.account]+more > s.forEach || s.total+more > s.forAll {
		return false
	}
	s.resize(r, size)
	return true
}

// grow waits until a room has a size. A call that waits holds no room, so no two
// wait for each other. It goes first if it has bytes in memory all the same.
func (s *rooms) grow(ctx context.Context, r *room, size int, inMemory bool) error {
	r.turn.Lock()
	defer r.turn.Unlock()
	s.mu.Lock()
	place := len(s.queue)
	if inMemory || r.bytes > 0 {
		place = 0
	}
	r.wants, r.granted = max(size, r.bytes), make(chan struct{})
	s.resize(r, 0)
	s.queue = slices.Insert(s.queue, place, r)
	s.admit()
	s.mu.Unlock()

	select {
	case <-r.granted:
		return nil
	case <-ctx.Done():
		s.mu.Lock()
		defer s.mu.Unlock()
		s.queue = slices.DeleteFunc(s.queue, func(waiter *room) bool { return waiter == r })
		s.admit()
		return ctx.Err()
	}
}

func (s *rooms) vacate(r *room) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.bytes > 0 {
		s.resize(r, 0)
		s.admit()
	}
}

func (s *rooms) resize(r *room, size int) {
	s.held[r.account] += size - r.bytes
	s.total += size - r.bytes
	r.bytes, r.used, s.holders[r] = size, time.Now(), true
	if size == 0 {
		delete(s.holders, r)
	}
	if s.held[r.account] == 0 {
		delete(s.held, r.account)
	}
}

// admit serves the queue in order, but past callers who have used up their own share.
// It returns those callers, and whether the rest wait for the share of all.
func (s *rooms) admit() (crowded map[string]bool, full bool) {
	crowded = map[string]bool{}
	s.queue = slices.DeleteFunc(s.queue, func(r *room) bool {
		switch {
		case crowded[r.account] || s.held[r.account]+r.wants > s.forEach:
			crowded[r.account] = true
		case full || s.total+r.wants > s.forAll:
			full = true
		default:
			s.resize(r, r.wants)
			close(r.granted)
			return true
		}
		return false
	})
	if len(s.queue) > 0 && !s.reviewing {
		s.reviewing = true
		time.AfterFunc(reviewEvery, s.review)
	}
	return crowded, full
}

// review frees the room that is wanted and not being used.
func (s *rooms) review() {
	s.mu.Lock()
	defer s.mu.Unlock()
	crowded, full := s.admit()
	for r := range s.holders {
		if !full && !crowded[r.account] {
			continue
		}
		r.sending.Lock()
		if r.drop != nil && time.Since(r.sendingSince) > crowdedStall {
			r.drop() // its call then ends, and vacates
		} else if r.drop == nil && time.Since(r.used) > idleLease {
			s.resize(r, 0)
		}
		r.sending.Unlock()
	}
	s.reviewing = false
	s.admit()
}

// beginPiece says how to cut off the reader of a piece that is about to be sent. With nil, all is sent.
func (r *room) beginPiece(drop func()) {
	r.sending.Lock()
	defer r.sending.Unlock()
	r.sendingSince, r.drop = time.Now(), drop
}
