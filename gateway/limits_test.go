package gateway

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestManyCallersShareOneBoundAndLeaveNothingBehind(t *testing.T) {
	for says, each := range map[string]load{"limit of 10 open requests": {requests: 1}, "limit of 800 bytes": {requests: 1, bytes: 200}} {
		traffic := newTraffic(Limits{OpenRequests: 1, BodyBytes: 100}.orDefaults())
		taken := 0
		for taken < 100 && traffic.take(strconv.Itoa(taken), each) == nil {
			taken++
		}
		require.ErrorContains(t, traffic.take("another", each), says)
		for n := range taken {
			traffic.release(strconv.Itoa(n), each)
		}
		require.Empty(t, traffic.loads)
		require.Zero(t, traffic.total)
	}
}
