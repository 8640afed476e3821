package outbound

import (
	"net/http"
	"strconv"
	"time"
)

// A RetryError is a failure whose server said when to try again, or never to.
type RetryError struct {
	Message string
	// Delay is zero if the server named none.
	Delay time.Duration
	Never bool
}

func (e *RetryError) Error() string { return e.Message }

// RetryAfter returns the wait that a response asks for, up to longest, or 0.
func RetryAfter(header http.Header, longest time.Duration) time.Duration {
	var seconds float64
	if ms, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); err == nil {
		seconds = ms / 1000
	} else if s, err := strconv.ParseFloat(header.Get("Retry-After"), 64); err == nil {
		seconds = s
	} else if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		seconds = time.Until(date).Seconds()
	}
	if seconds > 0 {
		// Capped as a float, since a huge one does not fit a Duration.
		return time.Duration(min(seconds, longest.Seconds()) * float64(time.Second)).Round(time.Millisecond)
	}
	return 0
}
