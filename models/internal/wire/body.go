package wire

import (
	"bytes"
	"errors"
	"io"
	"time"
)

var (
	errStalled  = errors.New("the stream stalled")
	errTooLarge = errors.New("the response is too large")
)

const (
	headSize  = 8 << 10
	drainTime = 50 * time.Millisecond
)

// A bodyReader holds a response to the limits on silence and size.
type bodyReader struct {
	body     io.Reader
	stall    *time.Timer
	patience time.Duration
	total    int
	// head is the start of the response, to explain one that is no event stream.
	head []byte
	// tail is its end, where an error may stand outside any event.
	tail []byte
}

// Read returns at a line break or with p full. The event parser scans all that
// it holds after each read, which a long line in small reads makes quadratic.
func (r *bodyReader) Read(p []byte) (int, error) {
	// Only time spent waiting for the server counts, not the caller's own.
	defer r.stall.Stop()
	filled := 0
	for filled < len(p) {
		r.stall.Reset(r.patience)
		n, err := r.body.Read(p[filled:])
		if r.total += n; r.total > maxResponse {
			return 0, errTooLarge
		}
		fresh := p[filled : filled+n]
		filled += n
		r.head = append(r.head, fresh[:min(n, headSize-len(r.head))]...)
		if r.tail = append(r.tail, fresh...); len(r.tail) > 2*headSize {
			r.tail = append(r.tail[:0], r.tail[len(r.tail)-headSize:]...)
		}
		if err != nil || bytes.ContainsAny(fresh, "\r\n") {
			return filled, err
		}
	}
	return filled, nil
}

// lastParagraph returns what follows the last blank line that anything follows.
func (r *bodyReader) lastParagraph() []byte {
	paragraphs := bytes.Split(bytes.TrimSpace(bytes.ReplaceAll(r.tail, []byte("\r"), nil)), []byte("\n\n"))
	return paragraphs[len(paragraphs)-1]
}

// drain waits a moment for the body's end, so that the connection can be reused.
func (r *bodyReader) drain() {
	r.stall.Reset(drainTime)
	_, _ = io.CopyN(io.Discard, r.body, headSize)
}
