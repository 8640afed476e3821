// Package encryption keeps what users, models and tools say unreadable in
// Temporal, in the archive and on NATS.
//
// Package connect takes its keys from PERDURE_KEYS. A program that dials
// Temporal itself gives the same [Keys] to [Keys.ClientOptions], to its starter
// and to its worker.
package encryption

import (
	"fmt"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/store/crypt"
	"github.com/perdure-run/agents/internal/store/history"
)

// Keys is a list of keys. The first encrypts, and any decrypts. Nil means no encryption.
type Keys crypt.Ring

// NewKey returns a random key, in the form that [ParseKeys] reads.
func NewKey() string { return crypt.NewKey() }

// ParseKeys reads keys of 32 bytes in base64, between commas, spaces or line ends.
func ParseKeys(text string) (*Keys, error) {
	ring, err := crypt.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", agents.ErrInvalidArgument, err)
	}
	return (*Keys)(ring), nil
}

// IDs returns the names by which errors refer to the keys, in order. They are no secret.
func (k *Keys) IDs() []string { return (*crypt.Ring)(k).IDs() }

// String lists the ids, so that printing the keys gives nothing away.
func (k *Keys) String() string { return fmt.Sprint(k.IDs()) }

// ClientOptions returns o with payloads and the text of failures encrypted, on top of any data converter that it has.
func (k *Keys) ClientOptions(o client.Options) client.Options {
	if k != nil {
		o.DataConverter = history.Converter((*crypt.Ring)(k), o.DataConverter)
		o.FailureConverter = temporal.NewDefaultFailureConverter(temporal.DefaultFailureConverterOptions{
			DataConverter: o.DataConverter, EncodeCommonAttributes: true,
		})
	}
	return o
}
