package wire

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
)

// A narrow protocol has a limit that is quick to reach.
type narrow struct{ Protocol }

const narrowBytes = 10_000

func (narrow) MediaLimits(string) MediaLimits {
	return MediaLimits{Sends: func(agents.ModelMessage, agents.Block) bool { return true }, Bytes: narrowBytes}
}

func (narrow) Encode(req *agents.ModelRequest) (path string, body []byte, err error) {
	body, err = json.Marshal(req)
	return "", body, err
}

// Rules: T14.
func TestTextTakesTheRoomOfTheOldestMedia(t *testing.T) {
	clip := agents.Block{Type: agents.BlockAudio, MIMEType: "audio/wav", Data: make([]byte, 1500)}
	req := agents.ModelRequest{Messages: []agents.ModelMessage{{Role: agents.RoleUser, Content: []agents.Block{clip, clip, clip, clip}}}}
	for text := 0; text < 2*narrowBytes; text += 97 {
		req.Instructions = strings.Repeat("a", text)
		_, body, err := (&Model{Protocol: narrow{}}).encode(req, 0)
		require.NoError(t, err)
		var sent agents.ModelRequest
		require.NoError(t, json.Unmarshal(body, &sent))
		kinds := ""
		for _, b := range sent.Messages[0].Content {
			kinds += string(b.Type)
		}
		require.Regexp(t, `^(text)*(audio)*$`, kinds)
		if strings.Contains(kinds, "audio") {
			require.LessOrEqual(t, len(body), narrowBytes)
		}
		if strings.Contains(kinds, "text") {
			require.Greater(t, len(body)+2000+noteRoom, narrowBytes, "no more is left out than must be")
		}
	}
}
