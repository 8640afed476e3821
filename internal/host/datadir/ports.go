package datadir

import (
	"context"
	"net"
	"runtime"
)

// ReservePort stops the system from giving the listener's port to a program that
// asks for any free one, for a minute and even if the listener is closed. It can
// still be listened on by number.
//
// Linux draws free ports at random, but passes over one on which a connection
// lingers in TIME_WAIT. macOS and Windows count upwards, and need nothing.
func ReservePort(ctx context.Context, listener net.Listener) error {
	if runtime.GOOS != "linux" {
		return nil
	}
	dialed, err := new(net.Dialer).DialContext(ctx, "tcp", listener.Addr().String())
	if err != nil {
		return err
	}
	defer func() { _ = dialed.Close() }()
	// Clients of the port's last server may be ahead in the queue. They will try again.
	for {
		accepted, err := listener.Accept()
		if err != nil {
			return err
		}
		// The end that closes first is the one that lingers.
		_ = accepted.Close()
		if accepted.RemoteAddr().String() == dialed.LocalAddr().String() {
			return nil
		}
	}
}
