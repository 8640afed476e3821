package local

import (
	"fmt"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

func (r *Runtime) startNATS() error {
	nats, err := server.NewServer(&server.Options{Host: loopback, Port: r.record.NATSPort, NoLog: true, NoSigs: true})
	if err != nil {
		return fmt.Errorf("starting NATS: %w", err)
	}
	nats.Start()
	r.closers = append(r.closers, nats.Shutdown)
	if !nats.ReadyForConnections(10 * time.Second) {
		return fmt.Errorf("NATS did not start on port %d", r.record.NATSPort)
	}
	return nil
}
