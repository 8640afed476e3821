package local

import (
	"cmp"
	"context"
	"fmt"
	"net"

	"github.com/perdure-run/agents/internal/host/datadir"
)

// internalPorts are those of the server's history, matching and worker services.
type internalPorts [3]int

// choosePorts tries every port first, because the servers end the process when one is taken.
func (r *Runtime) choosePorts(ctx context.Context, o *Options) (internal internalPorts, err error) {
	var listen net.ListenConfig
	for _, p := range []struct {
		port  *int
		asked int
		use   string
	}{
		{&r.record.Port, o.Port, "Temporal"},
		{&r.record.UIPort, o.UIPort, "the Temporal UI"},
		{&r.record.NATSPort, 0, "NATS"},
		{&internal[0], 0, "Temporal"}, {&internal[1], 0, "Temporal"}, {&internal[2], 0, "Temporal"},
	} {
		listener, err := listen.Listen(ctx, "tcp", datadir.Address(cmp.Or(p.asked, *p.port)))
		if err != nil && p.asked == 0 {
			listener, err = listen.Listen(ctx, "tcp", datadir.Address(0))
		}
		if err != nil {
			return internal, fmt.Errorf("cannot use port %d for %s; stop what uses it, or choose another port (0 picks a free one): %w", p.asked, p.use, err)
		}
		// Held until all are chosen, so that no two are the same.
		defer func() { _ = listener.Close() }()
		*p.port = listener.Addr().(*net.TCPAddr).Port
		// Seconds can pass before its server listens.
		if err := datadir.ReservePort(ctx, listener); err != nil {
			return internal, fmt.Errorf("reserving port %d for %s: %w", *p.port, p.use, err)
		}
	}
	return internal, nil
}
