package importer_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/store/importer"
)

func TestEachProvidersListGivesTheSameHistory(t *testing.T) {
	const own = `{"type":"message","role":"system","content":"Be brief."}
{"type":"message","role":"user","content":[{"type":"text","text":"Refund this."},{"type":"image","mime_type":"image/png","data":"aGk="}]}
{"type":"reasoning","text":"It is broken."}
{"type":"message","role":"assistant","content":"One moment."}
{"type":"tool_call","tool_call_id":"c1","name":"refund","arguments":{"cents":12345678901234567890}}
{"type":"tool_result","tool_call_id":"c1","result":"done"}
{"type":"message","role":"user","content":"Thanks."}`
	chat := []string{
		`{"role":"developer","content":"Be brief."}`,
		`{"role":"User","name":"ada","content":[{"type":"text","text":"Refund this."},{"type":"image_url","image_url":{"url":"data:image/png;base64,aGk=","detail":"auto"}}]}`,
		`{"content":"One moment.","reasoning_content":"It is broken.","refusal":null,"role":"assistant","annotations":[],"audio":null,"function_call":null,` +
			`"tool_calls":[{"id":"c1","type":"function","function":{"name":"refund","arguments":"{\"cents\":12345678901234567890}"}}]}`,
		`{"role":"tool","tool_call_id":"c1","content":"done"}`,
		`{"role":"user","content":"Thanks."}`,
	}
	var indented bytes.Buffer
	require.NoError(t, json.Indent(&indented, []byte("["+strings.Join(chat, ",")+"]"), "", "  "))
	bounds, err := limits.Resolve(agents.Limits{})
	require.NoError(t, err)
	prepared := func(text string) string {
		entries, err := importer.Read(iotest.OneByteReader(strings.NewReader(text)))
		require.NoError(t, err, text)
		history, err := importer.Prepare(entries, bounds)
		require.NoError(t, err, text)
		return string(journal.Inline(history).JSON)
	}
	for name, text := range map[string]string{
		"indented on Windows": "\uFEFF\r\n" + strings.ReplaceAll(indented.String(), "\n", "\r\n"),
		"one on each line":    strings.Join(chat, "\n\n"),
		"a request":           `{"model":"gpt-4o","messages":[` + strings.Join(chat, ",") + `],"tools":[]}`,
		"with a whole reply":  "[" + chat[0] + "," + chat[1] + `,{"object":"chat.completion","choices":[{"message":` + chat[2] + "}]}," + chat[3] + "," + chat[4] + "]",
		"Anthropic's": `{"system":[{"type":"text","text":"Be brief.","cache_control":{"type":"ephemeral"}}],"messages":[
			{"role":"user","content":[{"type":"text","text":"Refund this."},{"type":"image","source":{"type":"base64","media_type":"image/png","data":"aGk="}}]},
			{"id":"msg_1","type":"message","role":"assistant","content":[{"type":"thinking","thinking":"It is broken.","signature":"x"},{"type":"redacted_thinking","data":"x"},
				{"type":"text","text":"One moment.","citations":null},{"type":"tool_use","id":"c1","name":"refund","input":{"cents":12345678901234567890}}]},
			{"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":[{"type":"text","text":"done"}]},{"type":"text","text":"Thanks."}]}]}`,
		"OpenAI's Responses": `{"instructions":"Be brief.","input":[
			{"role":"user","content":[{"type":"input_text","text":"Refund this."},{"type":"input_image","image_url":"data:image/png;base64,aGk="}]},
			{"type":"reasoning","summary":[{"type":"summary_text","text":"It is broken."}],"content":null},
			{"type":"message","role":"assistant","content":[{"type":"output_text","text":"One moment."}]},
			{"type":"function_call","id":"fc_1","call_id":"c1","name":"refund","arguments":"{\"cents\":12345678901234567890}"},
			{"type":"function_call_output","call_id":"c1","output":"done"},{"role":"user","content":"Thanks."}]}`,
	} {
		require.Equal(t, prepared(own), prepared(text), name)
	}
}

func TestWhatAListCannotBringIsNamedAndNotDropped(t *testing.T) {
	const hi = `{"role":"user","content":"hi"}`
	for text, want := range map[string]string{
		`{"messages":[` + hi + `]}` + "\n" + `{"messages":[` + hi + `]}`:            "more than one conversation",
		`[` + hi + `,{"role":"bot","content":"hi"}]`:                                `message 2: its role "bot"`,
		`[` + hi + `,{"role":"assistant","content":[{"type":"server_tool_use"}]}]`:  `message 2: a part of the type "server_tool_use"`,
		`[{"role":"user","content":[{"type":"file","file":{"file_id":"file-1"}}]}]`: "only the provider has",
		`[` + hi + `,{"role":"user","content":7}]`:                                  "cannot be a JSON number",
		`[` + hi + `,{"role":`: "not whole JSON",
	} {
		_, err := importer.Read(strings.NewReader(text))
		require.ErrorIs(t, err, agents.ErrInvalidArgument)
		require.ErrorContains(t, err, want)
	}
}
