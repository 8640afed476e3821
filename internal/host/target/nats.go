package target

import (
	"errors"
	"fmt"
	"net/url"

	"github.com/nats-io/nats.go"
)

// ConnectNATS connects to the live feed's server.
func (t *Target) ConnectNATS(options ...nats.Option) (*nats.Conn, error) {
	conn, err := nats.Connect(t.NATS, options...)
	if _, malformed := errors.AsType[*url.Error](err); malformed {
		// That error quotes the URL, with its password.
		return nil, fmt.Errorf("%s is not a NATS URL, such as nats://user:password@host:4222", NATSVariable)
	} else if err != nil {
		return nil, fmt.Errorf("cannot connect to the server in %s: %w", NATSVariable, err)
	}
	return conn, nil
}
