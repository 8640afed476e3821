package limits

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func TestClipKeepsWholeCharactersWithinTheSize(t *testing.T) {
	const text = "aé€😀aé€😀"
	for size := 3; size < len(text); size++ {
		kept, marked := strings.CutSuffix(Clip(text, size), "…")
		require.True(t, marked && utf8.ValidString(kept) && strings.HasPrefix(text, kept) && len(kept)+3 <= size, "%d: %q", size, kept)
	}
	require.Equal(t, text, Clip(text, len(text)))
}

func TestTooDeepCountsOnlyStructure(t *testing.T) {
	nested := func(n int) []byte { return []byte(strings.Repeat("[", n) + strings.Repeat("]", n)) }
	require.False(t, TooDeep(nested(JSONDepth)))
	require.True(t, TooDeep(nested(JSONDepth+1)))
	require.False(t, TooDeep([]byte(`["\"`+string(nested(500))+`"`+strings.Repeat(",[]", 500)+`]`)))
}
