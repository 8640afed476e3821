package gateway

import "github.com/perdure-run/agents/internal/core/limits"

const (
	// smallBytes is what a response or an event may have and take no room.
	smallBytes = 256 * limits.KiB
	// loadsAtOnce bounds the stored bodies that are in memory and not yet counted.
	loadsAtOnce = 16
)

// reserve grows the call's room to the size of what it has in memory.
func (c *call) reserve(size int) error {
	if c.tryReserve(size) {
		return nil
	}
	return c.awaitRoom(size, true)
}

// tryReserve counts no call for more than a body's limit, so that one alone always fits.
func (c *call) tryReserve(size int) bool {
	return size <= smallBytes || c.rooms.tryGrow(&c.room, min(size, c.limits.BodyBytes))
}

func (c *call) awaitRoom(size int, inMemory bool) error {
	ctx, stop := c.lasting()
	defer stop()
	return c.rooms.grow(ctx, &c.room, min(size, c.limits.BodyBytes), inMemory)
}

func (c *call) vacate() { c.rooms.vacate(&c.room) }

// meterLoads makes each stored body need room before it is decoded. It is not
// for a call that reads after it has taken effect, whose answer must not wait.
func (c *call) meterLoads() {
	request := c.ctx
	// try keeps nothing of a body that has no room, since its caller is about to wait.
	try := func(load func() ([]byte, error)) (_ []byte, lacks int, _ error) {
		select {
		case c.loading <- struct{}{}:
			defer func() { <-c.loading }()
		case <-request.Done():
			return nil, 0, request.Err()
		}
		data, err := load()
		// An entry has a message twice, as its text and in its content.
		if size := 2 * len(data); err == nil && !c.tryReserve(size) {
			return nil, size, nil
		}
		return data, 0, err
	}
	c.ctx = limits.WithMeter(request, func(load func() ([]byte, error)) ([]byte, error) {
		data, lacks, err := try(load)
		if lacks == 0 {
			return data, err
		}
		if err := c.awaitRoom(lacks, false); err != nil {
			return nil, err
		}
		return load()
	})
}
