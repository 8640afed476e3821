package deployment

import (
	"cmp"
	"context"
	"math/rand/v2"
	"net"
	"strconv"
)

const loopback = "127.0.0.1"

func address(port string) string { return net.JoinHostPort(loopback, port) }

// port returns a free port below those that the system hands out by itself,
// so that no outgoing connection takes it before its server has started.
func (d *Deployment) port() string {
	d.lastPort = cmp.Or(d.lastPort, 20000+rand.N(10000))
	for range 1000 {
		d.lastPort++
		if listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", address(strconv.Itoa(d.lastPort))); err == nil {
			_ = listener.Close()
			break
		}
	}
	return strconv.Itoa(d.lastPort) // if none is free, its server says so
}
