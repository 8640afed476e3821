package encryption_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"github.com/perdure-run/agents/encryption"
)

// Rules: D8.
func TestTheCodecEndpointDecodesOnlyForAnOperator(t *testing.T) {
	keys, err := encryption.ParseKeys(encryption.NewKey())
	require.NoError(t, err)
	server := httptest.NewServer(keys.CodecHandler(encryption.CodecOptions{
		Origins:   []string{"https://temporal.example"},
		Authorize: func(r *http.Request) bool { return r.Header.Get("Authorization") == "Bearer operator" },
	}))
	defer server.Close()
	payload, err := keys.ClientOptions(client.Options{}).DataConverter.ToPayload("pay 10")
	require.NoError(t, err)
	require.NotContains(t, payload.String(), "pay 10")

	decode := func(authorization, origin string) ([]*commonpb.Payload, error) {
		return converter.NewRemotePayloadCodec(converter.RemotePayloadCodecOptions{Endpoint: server.URL, ModifyRequest: func(r *http.Request) error {
			r.Header.Set("Authorization", authorization)
			r.Header.Set("Origin", origin)
			return nil
		}}).Decode([]*commonpb.Payload{payload})
	}
	decoded, err := decode("Bearer operator", "https://temporal.example")
	require.NoError(t, err)
	require.JSONEq(t, `"pay 10"`, string(decoded[0].GetData()))
	_, err = decode("Bearer guess", "")
	require.ErrorContains(t, err, "not authorized")
	_, err = decode("Bearer operator", "https://elsewhere.example")
	require.ErrorContains(t, err, "origin")
}
