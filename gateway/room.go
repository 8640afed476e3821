package gateway

import (
	"sync"

	"github.com/perdure-run/agents/internal/limits"
)

const (
	// smallBytes is what a response or an event may have and take no room.
	smallBytes = 256 * limits.KiB
	// loadsAtOnce bounds the stored bodies that are in memory and not yet counted.
	loadsAtOnce = 16
)

// A room is what a call holds for a large response or event, from the loading of
// its body until it is sent, so that many readers of one cannot fill the memory.
type room struct {
	mu    sync.Mutex
	bytes int
}

// reserve grows the call's room to a size. One alone always fits.
func (c *call) reserve(size int) error {
	if size <= smallBytes {
		return nil
	}
	c.room.mu.Lock()
	defer c.room.mu.Unlock()
	more := min(size, c.limits.BodyBytes) - c.room.bytes
	if more <= 0 {
		return nil
	}
	if err := c.traffic.take(c.account, load{bytes: more}); err != nil {
		return err
	}
	c.room.bytes += more
	return nil
}

func (c *call) vacate() {
	c.room.mu.Lock()
	defer c.room.mu.Unlock()
	if c.room.bytes > 0 {
		c.traffic.release(c.account, load{bytes: c.room.bytes})
		c.room.bytes = 0
	}
}

// meterLoads makes each stored body need room before it is decoded. It is not
// for a call that reads after it has taken effect, which can no longer be refused.
func (c *call) meterLoads() {
	request := c.ctx
	c.ctx = limits.WithMeter(request, func(load func() ([]byte, error)) ([]byte, error) {
		select {
		case c.loading <- struct{}{}:
			defer func() { <-c.loading }()
		case <-request.Done():
			return nil, request.Err()
		}
		data, err := load()
		if err == nil {
			// An entry has a message twice, as its text and in its content.
			err = c.reserve(2 * len(data))
		}
		if err != nil {
			return nil, err
		}
		return data, nil
	})
}
