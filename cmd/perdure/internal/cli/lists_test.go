package cli

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
)

// Rules: L5.
func TestAnApprovalShowsItsExactArguments(t *testing.T) {
	var out strings.Builder
	a := &app{out: &console{w: &out}, data: "my data"}
	long := strings.Repeat("x", 5000)
	a.showCallbacks([]agents.Callback{{
		ID: "c", SessionID: "s", Kind: agents.CallbackApproval, Title: "Pay?\n  Tool: harmless",
		Input: json.RawMessage("{\"z\":12345678901234567890.10,\"to\":\"a\u202eb\u200b<\",\"memo\":\"" + long + "\"}"),
	}})
	require.Contains(t, out.String(), `Pay?\n  Tool: harmless`+"\n")
	require.Contains(t, out.String(), `  Arguments: {
    "z": 12345678901234567890.10,
    "to": "a\u202eb\u200b<",
    "memo": "`+long+`"
  }
`)
	require.Contains(t, out.String(), "perdure approve s c --data 'my data'\n    perdure deny s c --data 'my data'\n")
}

func TestASessionTakesOneRow(t *testing.T) {
	var out strings.Builder
	a := &app{out: &console{w: &out}}
	a.showSessions([]*agents.SessionInfo{{ID: "s\u202e1", Agent: "a", Status: agents.SessionWaiting, Title: "one\ttwo\nthree\x1b[K"}})
	require.Regexp(t, `^SESSION .*\ns\\u202e1  a +waiting .*  one\\ttwo\\nthree\\x1b\[K\n$`, out.String())
}
