package history

import (
	"time"

	"go.temporal.io/sdk/client"
)

// Now returns the time on a client's server. Only the test kit's has a clock of its own.
func Now(c client.Client) time.Time {
	if kit, ok := c.(interface{ Now() time.Time }); ok {
		return kit.Now()
	}
	return time.Now()
}
