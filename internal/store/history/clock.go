package history

import (
	"time"

	"go.temporal.io/sdk/client"
)

type kit interface{ Now() time.Time }

// IsKit reports whether a client is the test kit's.
func IsKit(c client.Client) bool {
	_, is := c.(kit)
	return is
}

// Now returns the time on a client's server. Only the test kit's has a clock of its own.
func Now(c client.Client) time.Time {
	if own, ok := c.(kit); ok {
		return own.Now()
	}
	return time.Now()
}
