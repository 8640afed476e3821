package limits

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
)

func TestParseFillsWhatTheOptionsLeaveOpen(t *testing.T) {
	got, err := Parse(" Message = 20MiB, calls_per_reply=64,error=1KiB,\r\n", agents.Limits{ErrorBytes: 100})
	require.NoError(t, err)
	require.Equal(t, agents.Limits{
		MessageBytes: 20 * MiB, WaitingMessages: 1000, ToolResultBytes: 32 * MiB, ShownResultBytes: 256 * KiB, ErrorBytes: 100, CallsPerReply: 64,
	}, got)

	for text, want := range map[string]string{
		"mesage=1": `"mesage" is not one of message,`, "message": "needs a positive number", "message=0": "needs a positive number",
		"message=-1": "needs a positive number", "message=3GiB": "under 2GiB", "calls_per_reply=513": "from 1 to 512",
	} {
		_, err := Parse(text, agents.Limits{})
		require.ErrorContains(t, err, want, text)
	}
}
