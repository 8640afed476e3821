package cli

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestQuote(t *testing.T) {
	for word, want := range map[string]string{
		"turn-1":     "turn-1",
		"":           "''",
		"~/a b":      "'~/a b'",
		"$(x);it's":  `'$(x);it'\''s'`,
		"a\u202e'\n": `$'a\342\200\256\047\012'`,
	} {
		require.Equal(t, want, quote(word))
	}
}

func TestAnArgumentThatLooksLikeAFlagComesLast(t *testing.T) {
	a := &app{data: "d"}
	require.Equal(t, "perdure result s --turn turn-1 --data d", a.resultOf("s", "turn-1").String())
	require.Equal(t, "perdure result --turn turn-1 --data d -- -s", a.resultOf("-s", "turn-1").String())
}
