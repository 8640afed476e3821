package step

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNoRespellingChangesABusinessKey(t *testing.T) {
	key := func(value string) string {
		return businessKey([]string{"invoice"}, json.RawMessage(`{"invoice":`+value+`,"note":`+value+`}`))
	}
	seen := map[string]bool{"": true}
	for _, spellings := range [][]string{
		{`"INV-7"`, `"inv 7"`, `" Inv/7 "`, `"\u0049NV7"`},
		{`5000`, `"5000"`, `5e3`, `5000.0`, `"05000"`},
		{`"INV-8"`},
	} {
		for _, spelling := range spellings {
			require.Equal(t, key(spellings[0]), key(spelling), spelling)
		}
		require.NotContains(t, seen, key(spellings[0]))
		seen[key(spellings[0])] = true
	}
	for _, unusable := range []string{`null`, `""`, `"-"`, `[7]`, `{"n":7}`} {
		require.Empty(t, key(unusable), "%s must hold every call", unusable)
	}
	require.Empty(t, businessKey([]string{"invoice"}, json.RawMessage(`{"Invoice":7}`)))
}
