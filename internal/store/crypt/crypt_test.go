package crypt

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func ring(t *testing.T, text string) *Ring {
	r, err := Parse(text)
	require.NoError(t, err)
	return r
}

func TestASealedTextOpensOnlyUnchangedAndInItsPlace(t *testing.T) {
	old, next := NewKey(), NewKey()
	sealed := ring(t, old).Seal("here", []byte("pay 10"))
	both := ring(t, next+","+old)
	text, err := both.Open("here", sealed)
	require.NoError(t, err)
	require.Equal(t, "pay 10", string(text))

	_, err = both.Open("there", sealed)
	require.ErrorIs(t, err, ErrDamaged)
	_, err = ring(t, next).Open("here", sealed)
	require.Equal(t, &MissingKeyError{ID: both.IDs()[1]}, err)
	for i := len(magic); i < len(sealed); i++ {
		changed := slices.Clone(sealed)
		changed[i] ^= 1
		for _, damaged := range [][]byte{changed, sealed[:i]} {
			_, err := both.Open("here", damaged)
			require.Error(t, err, "byte %d", i)
		}
	}
}

func TestKeysAreReadAsEditorsSaveThemAndNeverQuoted(t *testing.T) {
	a, b := NewKey(), NewKey()
	require.Equal(t, ring(t, a+","+b).IDs(), ring(t, "\uFEFF"+a+"\r\n\r\n "+b+"\r\n").IDs())
	require.NotContains(t, fmt.Sprintf("%+v", ring(t, a)), a)
	for _, bad := range []string{" ", a[:40], a + ",hunter2"} {
		_, err := Parse(bad)
		require.ErrorContains(t, err, "perdure keygen")
		require.NotRegexp(t, `hunter2|\Q`+a[:20]+`\E`, err.Error())
	}
}
