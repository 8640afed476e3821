package gateway

import (
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"
)

const (
	streamType = "text/event-stream"
	// keepAlive is below the idle timeouts of the usual proxies.
	keepAlive = 15 * time.Second
)

// A stream is a response of server-sent events.
type stream struct {
	call *call
	// drop ends whatever feeds the stream, once the client has gone or stalled.
	drop func()

	mu    sync.Mutex
	quiet *time.Timer
	err   error
}

// openStream sends the head of the response. The caller must close the stream.
func (c *call) openStream(drop func()) *stream {
	c.w.Header().Set("Content-Type", streamType)
	c.w.Header().Set("X-Accel-Buffering", "no")
	s := &stream{call: c, drop: drop}
	s.mu.Lock()
	s.quiet = time.AfterFunc(keepAlive, func() { _ = s.write([]byte(":\n\n")) })
	s.mu.Unlock()
	_ = s.write([]byte("retry: 1000\n\n")) // the next write fails likewise
	return s
}

// send writes an event of the given fields, with a value as its data.
func (s *stream) send(fields string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	data = slices.Concat([]byte(fields+"data: "), data, []byte("\n\n"))
	// Before the lock, so that a stream that waits for room is kept alive.
	if err := s.call.reserve(len(data)); err != nil {
		return err
	}
	return s.write(data)
}

func (s *stream) write(data []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil {
		return s.err
	}
	err := s.call.sendItem(data)
	if err != nil {
		s.err = err
		s.drop()
	}
	s.quiet.Reset(keepAlive)
	return err
}

var errClosed = errors.New("the stream is closed")

func (s *stream) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.quiet.Stop()
	s.err = errClosed
}
