package chat_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/perdure-run/agents"
)

// hear returns the reply that pieces of content make, and checks that just its text was shown.
func hear(t require.TestingT, pieces ...string) *agents.ModelReply {
	var chunks []string
	for _, piece := range pieces {
		quoted, _ := json.Marshal(piece)
		chunks = append(chunks, delta(`"content":`+string(quoted)))
	}
	shown := ""
	reply, err := answering(events(append(chunks, stop)...)).model(nil).Complete(context.Background(), hello(), func(text string) { shown += text })
	require.NoError(t, err)
	require.Equal(t, reply.Text, shown)
	return reply
}

func TestALeadingThinkBlockIsReasoning(t *testing.T) {
	for _, c := range []struct{ content, reasoning, text string }{
		{"<think>New payee.</think>\n\n{\"a\":1}", "New payee.", `{"a":1}`},
		{"\n <think>\né < b </thin </think> Yes. ", "é < b </thin", "Yes. "},
		{"<think>\n\n</think>\n\nYes.", "", "Yes."},
		{"<think>a</think>Write <think>b</think>.", "a", "Write <think>b</think>."},
		{"<think>cut sho</th", "cut sho</th", ""},
		{"Write <think>b</think>.", "", "Write <think>b</think>."},
		{" <thinker>", "", " <thinker>"},
		{"< think>", "", "< think>"},
		{"\n<thi", "", "\n<thi"},
		{" \n", "", " \n"},
	} {
		for _, pieces := range [][]string{{c.content}, strings.Split(c.content, "")} {
			reply := hear(t, pieces...)
			assert.Equal(t, c.reasoning, reply.Reasoning, pieces)
			assert.Equal(t, c.text, reply.Text, pieces)
		}
	}
}

func TestThinkTagsReadTheSameHoweverTheyAreSplit(t *testing.T) {
	word := rapid.SampledFrom([]string{"<think>", "</think>", "<", "</", "think", ">", " ", "\n", "é"})
	rapid.Check(t, func(rt *rapid.T) {
		content := strings.Join(rapid.SliceOf(word).Draw(rt, "content"), "")
		var pieces []string
		for rest := []rune(content); len(rest) > 0; {
			n := rapid.IntRange(1, len(rest)).Draw(rt, "size")
			pieces, rest = append(pieces, string(rest[:n])), rest[n:]
		}
		reasoning, text := "", content
		if inside, ok := strings.CutPrefix(strings.TrimLeft(content, " \n"), "<think>"); ok {
			reasoning, text, _ = strings.Cut(inside, "</think>")
			text = strings.TrimLeft(text, " \n")
		}
		reply := hear(rt, pieces...)
		require.Equal(rt, strings.TrimSpace(reasoning), reply.Reasoning)
		require.Equal(rt, text, reply.Text)
	})
}

// Rules: D4.
func TestAThinkBlockGoesBackToItsOwnModelOnly(t *testing.T) {
	reply := hear(t, "<think>hm</think>ok")
	earlier := agents.ModelMessage{Role: agents.RoleAssistant, Content: agents.Text(reply.Text).Content, Reasoning: reply.Reasoning, State: reply.State}
	for model, want := range map[string]string{"m": "<think>\nhm\n</think>\nok", "other": "ok"} {
		var messages []struct{ Content string }
		sent := send(t, nil, &agents.ModelRequest{Model: model, Messages: []agents.ModelMessage{user("a"), earlier, user("b")}})
		require.NoError(t, json.Unmarshal(sent.fields["messages"], &messages))
		assert.Equal(t, want, messages[1].Content)
	}
}
