package feed

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Rules: E5, E16.
func TestAListenerOnlyEverHoldsAPrefixOfOneAttempt(t *testing.T) {
	texts := map[int]string{1: "the first attempt", 2: "a second, longer attempt"}
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		l := New(nil, t.Name(), nil).Listen("s", func() {})
		latest := 0
		for range 40 {
			attempt := 1 + random.IntN(2)
			from := max(0, random.IntN(len(texts[attempt]))-5)
			data, err := json.Marshal(piece{Entry: "e", Attempt: attempt, Offset: from, Text: texts[attempt][from : from+1+random.IntN(5)]})
			require.NoError(t, err)
			l.receive(data)
			latest = max(latest, attempt)
			held, text := l.Text("e")
			require.True(t, held == latest && strings.HasPrefix(texts[held], text), "attempt %d: %q", held, text)
		}
		l.Close()
	}
}

// Rules: D12.
func TestALateListenerIsGivenTheTextSoFar(t *testing.T) {
	feed := New(nil, t.Name(), nil)
	speaker := feed.Speak("s", "e", 1)
	long := strings.Repeat("€", pieceBytes)
	speaker.Say(long)
	l, other := feed.Listen("s", func() {}), feed.Listen("t", func() {})
	defer l.Close()
	defer other.Close()
	speaker.Say("!")
	require.Eventually(t, func() bool {
		_, text := l.Text("e")
		return text == long+"!"
	}, time.Minute, time.Millisecond)
	require.True(t, speaker.Close() == long+"!")
	_, text := other.Text("e")
	require.Empty(t, text)
}
