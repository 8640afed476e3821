package agui

import (
	"flag"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/gateway/internal/guest"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "4711")
	_ = flag.Set("rapid.checks", "2000")
	_ = flag.Set("rapid.nofailfile", "true")
	m.Run()
}

// Rules: E6, E16.
func TestAFrontEndEndsWithTheReplyWhateverItHadAndHeard(t *testing.T) {
	text := rapid.StringOfN(rapid.RuneFrom([]rune("aé")), 0, 4, -1)
	rapid.Check(t, func(t *rapid.T) {
		id := guest.Unique("s", "reply")
		shown, open := text.Draw(t, "had"), false
		input := &Input{Messages: []message{{ID: id, Role: "assistant", Content: quote(shown)}}}
		v := newView("s", input, func(e Event) error {
			require.Equal(t, e.Type == "TEXT_MESSAGE_CONTENT" || e.Type == "TEXT_MESSAGE_END", open, e.Type)
			switch e.Type {
			case "TEXT_MESSAGE_START", "TEXT_MESSAGE_END":
				open = !open
			case "TEXT_MESSAGE_CONTENT":
				require.NotEmpty(t, e.Delta)
				shown += e.Delta
			case "MESSAGES_SNAPSHOT":
				shown = e.Messages[slices.IndexFunc(e.Messages, func(m message) bool { return m.ID == id })].text()
			}
			return nil
		})
		for range rapid.IntRange(0, 6).Draw(t, "deltas") {
			require.NoError(t, v.show(&agents.TextDelta{EntryID: "reply", Text: text.Draw(t, "text"), Reset: rapid.Bool().Draw(t, "reset")}))
		}
		reply := &agents.MessageEntry{EntryInfo: agents.EntryInfo{ID: "reply"}, Role: agents.RoleAssistant, Text: text.Draw(t, "final")}
		require.NoError(t, v.show(&agents.EntryCompleted{Entry: reply}))
		require.Equal(t, reply.Text, shown)
		require.False(t, open)
	})
}
