package history

import (
	"errors"

	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/sdk/converter"
	"google.golang.org/protobuf/proto"

	"github.com/perdure-run/agents/internal/store/crypt"
)

const (
	payloadLabel = "payload"
	encrypted    = "binary/perdure-encrypted"
)

// Codec encrypts Temporal payloads.
type Codec struct{ Ring *crypt.Ring }

// Encode implements converter.PayloadCodec.
func (c Codec) Encode(payloads []*commonpb.Payload) ([]*commonpb.Payload, error) {
	encoded := make([]*commonpb.Payload, len(payloads))
	for i, payload := range payloads {
		data, err := proto.Marshal(payload)
		if err != nil {
			return nil, err
		}
		encoded[i] = withEncoding(encrypted, c.Ring.Seal(payloadLabel, data))
	}
	return encoded, nil
}

// Decode implements converter.PayloadCodec. It leaves a payload of another key
// as it is, for Locked to find: an error here would make the SDK fail a workflow for good.
func (c Codec) Decode(payloads []*commonpb.Payload) ([]*commonpb.Payload, error) {
	decoded := make([]*commonpb.Payload, len(payloads))
	for i, payload := range payloads {
		decoded[i] = c.decode(payload)
	}
	return decoded, nil
}

func (c Codec) decode(payload *commonpb.Payload) *commonpb.Payload {
	if Locked(payload) == nil {
		return payload
	}
	data, err := c.Ring.Open(payloadLabel, payload.GetData())
	if _, missing := errors.AsType[*crypt.MissingKeyError](err); missing {
		return payload
	}
	inner := &commonpb.Payload{}
	if err != nil || proto.Unmarshal(data, inner) != nil {
		// No key will ever open it, so it must not keep a workflow waiting for one.
		return withEncoding("binary/perdure-damaged", payload.GetData())
	}
	return inner
}

// Locked returns a MissingKeyError for a payload that is still encrypted.
func Locked(payload *commonpb.Payload) error {
	if string(payload.GetMetadata()[converter.MetadataEncoding]) != encrypted {
		return nil
	}
	_, err := (*crypt.Ring)(nil).Open(payloadLabel, payload.GetData())
	if errors.Is(err, crypt.ErrDamaged) {
		return nil
	}
	return err
}

func withEncoding(encoding string, data []byte) *commonpb.Payload {
	return &commonpb.Payload{Metadata: map[string][]byte{converter.MetadataEncoding: []byte(encoding)}, Data: data}
}

// Converter returns base, or the default converter, with the ring's encryption on top.
func Converter(r *crypt.Ring, base converter.DataConverter) converter.DataConverter {
	if base == nil {
		base = converter.GetDefaultDataConverter()
	}
	if r == nil {
		return base
	}
	return converter.NewCodecDataConverter(base, Codec{r})
}
