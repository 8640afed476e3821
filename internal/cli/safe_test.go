package cli

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/perdure-run/agents"
)

func TestEscapes(t *testing.T) {
	for _, c := range []struct{ raw, text, line string }{
		{"a\n\tb", "a\n\tb", `a\n\tb`},
		{"a\r\nb\rc", "a\nb\\rc", `a\r\nb\rc`},
		{"\x1b]0;title\a", `\x1b]0;title\a`, `\x1b]0;title\a`},
		{"\x00\x7f\u0085\u009b", `\x00\x7f\u0085\u009b`, `\x00\x7f\u0085\u009b`},
		{"\u202e\u2066\u2028", `\u202e\u2066\u2028`, `\u202e\u2066\u2028`},
		{"\x9b2J", "\ufffd2J", "\ufffd2J"},
		{"é 日本 👩\u200d💻", "é 日本 👩\u200d💻", "é 日本 👩\u200d💻"},
	} {
		require.Equal(t, c.text, safeText(c.raw))
		require.Equal(t, c.line, safeLine(c.raw))
	}
}

func TestJSONKeepsTheValueAndShowsNoControl(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.OneOf(rapid.Rune(), rapid.RuneFrom([]rune("\n\x1b\x7f\u009b\u202e\U000e0041\\")))).Draw(t, "text")
		var out strings.Builder
		writeJSON(&console{w: &out}, text)
		line := strings.TrimSuffix(out.String(), "\n")
		require.True(t, utf8.ValidString(line) && !strings.ContainsFunc(line, isControl), "%q", line)
		var back string
		require.NoError(t, json.Unmarshal([]byte(line), &back))
		require.Equal(t, text, back)
	})
}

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
