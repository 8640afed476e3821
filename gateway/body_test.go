package gateway

import (
	"encoding/json"
	"flag"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "4711")
	_ = flag.Set("rapid.checks", "2000")
	_ = flag.Set("rapid.nofailfile", "true")
	m.Run()
}

func TestValuesAreCountedWhateverTheirStringsHold(t *testing.T) {
	text := rapid.StringOf(rapid.RuneFrom([]rune(`",[{\a`)))
	rapid.Check(t, func(t *rapid.T) {
		lists := rapid.MapOfN(text, rapid.SliceOfN(text, 1, 5), 1, 5).Draw(t, "lists")
		want := 1
		for _, list := range lists {
			want += 1 + len(list)
		}
		data, err := json.Marshal(lists)
		require.NoError(t, err)
		require.Equal(t, want, countValues(data))
	})
}
