package journal

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
)

// Rules: C1, C9.
func TestACursorReadsBackOnlyAsIssuedAndInItsOwnSession(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	number := func() int { return random.IntN(1 << random.IntN(30)) }
	for range 2000 {
		cursor := Cursor{Position{1 + number(), 1 + number()}, number(), number(), number()}
		text := cursor.Encode("s")
		parsed, err := ParseCursor("s", text)
		require.NoError(t, err)
		require.Equal(t, cursor, parsed)

		_, err = ParseCursor("t", text)
		require.ErrorIs(t, err, agents.ErrInvalidCursor)
		i := random.IntN(len(text))
		changed := []byte(text)
		changed[i] += byte(1 + random.IntN(255))
		for _, damaged := range []agents.Cursor{agents.Cursor(changed), text[:i] + text[i+1:], text[:i] + "a" + text[i:]} {
			_, err = ParseCursor("s", damaged)
			require.ErrorIs(t, err, agents.ErrInvalidCursor)
		}
	}
}
