package datadir_test

import (
	"net"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents/internal/host/datadir"
)

// On this loopback address, the ports that the tests draw are no other test's loss.
const anyPort = "127.0.0.2:0"

func listen(t *testing.T, address string) net.Listener {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", address)
	require.NoError(t, err)
	return listener
}

func TestAReservedPortIsGivenOutOnlyByNumber(t *testing.T) {
	reserved := map[string]bool{}
	for i := range 100 {
		listener := listen(t, anyPort)
		if i%2 == 0 {
			// A client that is ahead in the queue, and whose unread request makes the close a reset.
			early, err := new(net.Dialer).DialContext(t.Context(), "tcp", listener.Addr().String())
			require.NoError(t, err)
			t.Cleanup(func() { _ = early.Close() })
			_, err = early.Write([]byte("hello"))
			require.NoError(t, err)
		}
		require.NoError(t, datadir.ReservePort(t.Context(), listener))
		require.NoError(t, listener.Close())
		reserved[listener.Addr().String()] = true
	}

	// Unreserved, about one draw in seventy would be one of them.
	for range 2000 {
		listener := listen(t, anyPort)
		require.NoError(t, listener.Close())
		require.False(t, reserved[listener.Addr().String()], "%s was given out", listener.Addr())
	}
	for address := range reserved {
		require.NoError(t, listen(t, address).Close())
	}
}
