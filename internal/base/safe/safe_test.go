package safe

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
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
		require.Equal(t, c.text, Text(c.raw))
		require.Equal(t, c.line, Line(c.raw))
	}
}

func TestJSONKeepsTheValueAndShowsNoControl(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.OneOf(rapid.Rune(), rapid.RuneFrom([]rune("\n\x1b\x7f\u009b\u202e\U000e0041\\")))).Draw(t, "text")
		encoded, err := json.Marshal(text)
		require.NoError(t, err)
		line := JSON(string(encoded))
		require.True(t, utf8.ValidString(line) && !strings.ContainsFunc(line, isControl), "%q", line)
		var back string
		require.NoError(t, json.Unmarshal([]byte(line), &back))
		require.Equal(t, text, back)
	})
}
