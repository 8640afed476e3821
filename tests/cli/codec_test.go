package cli_test

import (
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"github.com/perdure-run/agents/encryption"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// Rules: D8.
func TestTheCodecCommandDecryptsOnlyForItsToken(t *testing.T) {
	t.Parallel()
	const token = "a-token-for-operators"
	key := encryption.NewKey()
	keys, err := encryption.ParseKeys(key)
	require.NoError(t, err)
	sealed, err := keys.ClientOptions(client.Options{}).DataConverter.ToPayload("private")
	require.NoError(t, err)

	codec, err := rig.Start([]string{"PERDURE_KEYS=" + key, "PERDURE_CODEC_TOKEN=" + token}, binary, "codec", "--listen", "127.0.0.1:0")
	require.NoError(t, err)
	defer codec.Kill()
	url := regexp.MustCompile(`endpoint at (\S+)`).FindStringSubmatch(codec.Output())[1]

	for _, c := range []struct {
		path, header string
		authorized   bool
	}{{"/" + token, "", true}, {"", "Bearer " + token, true}, {"", "", false}, {"/" + token[1:], "Bearer " + token[1:], false}} {
		remote := converter.NewRemotePayloadCodec(converter.RemotePayloadCodecOptions{Endpoint: url + c.path, ModifyRequest: func(r *http.Request) error {
			r.Header.Set("Authorization", c.header)
			return nil
		}})
		opened, err := remote.Decode([]*commonpb.Payload{sealed})
		if !c.authorized {
			require.ErrorContains(t, err, "not authorized")
			continue
		}
		require.NoError(t, err)
		require.JSONEq(t, `"private"`, string(opened[0].GetData()))
	}
}
