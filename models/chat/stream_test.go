package chat_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
)

func TestStreamFraming(t *testing.T) {
	hi := delta(`"content":"hi"`)
	for name, body := range map[string]string{
		"no DONE":           events(hi, stop),
		"no finish reason":  events(hi, "[DONE]"),
		"no last blank":     events(hi) + "data: [DONE]\n",
		"null error":        events(`{"error":null,"choices":[{"delta":{"content":"hi"}}]}`, stop),
		"unknown event":     "event: ping\ndata: alive\n\n" + events(hi, stop),
		"data on two lines": "data: {\"choices\":\ndata: [{\"delta\":{\"content\":\"hi\"}}]}\n\n" + events(stop),
		"refusal":           events(delta(`"refusal":"hi"`), stop),
		"text after DONE":   events(hi, "[DONE]", hi),
	} {
		reply, err := decode(body)
		if assert.NoError(t, err, name) {
			assert.Equal(t, &agents.ModelReply{Text: "hi"}, reply, name)
		}
	}
}

func TestToolCallFragments(t *testing.T) {
	fragment := func(head, name, arguments string) string {
		return delta(fmt.Sprintf(`"tool_calls":[{%s"function":{"name":%q,"arguments":%q}}]`, head, name, arguments))
	}
	for name, c := range map[string]struct {
		chunks []string
		want   string
	}{
		"interleaved from index 3": {[]string{
			fragment(`"index":4,"id":"x",`, "a", `{"n"`), fragment(`"index":3,"id":"y",`, "b", `{`),
			fragment(`"index":4,"id":"",`, "", `:1}`), fragment(`"index":3,`, "", `}`), stop,
		}, `x a {"n":1}; y b {}`},
		"one index, two ids": {[]string{fragment(`"index":0,"id":"x",`, "a", `{}`), fragment(`"index":0,"id":"y",`, "a", `{}`), stop}, `x a {}; y a {}`},
		"the id changes": {[]string{
			fragment(`"index":0,"id":"x",`, "a", ""), fragment(`"index":0,"id":"y",`, "", `{"n":`), fragment(`"index":0,"id":"z",`, "", `{}}`), stop,
		}, `x a {"n":{}}`},
		"the id changes, with no index": {[]string{fragment(`"id":"x",`, "a", ""), fragment(`"id":"y",`, "", `{"n":7}`), stop}, `x a {"n":7}`},
		"the id changes in each of two": {[]string{
			fragment(`"index":0,"id":"w",`, "a", ""), fragment(`"index":1,"id":"x",`, "b", ""),
			fragment(`"index":0,"id":"y",`, "", `{"n":1}`), fragment(`"index":1,"id":"z",`, "", `{"n":2}`), stop,
		}, `w a {"n":1}; x b {"n":2}`},
		"the id changes, the name repeats": {[]string{fragment(`"index":0,"id":"x",`, "a", `{"n":`), fragment(`"index":0,"id":"y",`, "a", `7}`), stop}, `x a {"n":7}`},
		"the name comes last":              {[]string{fragment(`"index":0,"id":"x",`, "", `{"n":7}`), fragment(`"index":0,"id":"y",`, "a", ""), stop}, `x a {"n":7}`},
		"one index, interleaved by id": {[]string{
			fragment(`"index":0,"id":"x",`, "a", `{"n":`), fragment(`"index":0,"id":"y",`, "a", ""),
			fragment(`"index":0,"id":"x",`, "", `1}`), fragment(`"index":0,"id":"y",`, "", `{"n":2}`), stop,
		}, `x a {"n":1}; y a {"n":2}`},
		"one index, no arguments first": {[]string{fragment(`"index":0,"id":"x",`, "a", ""), fragment(`"index":0,"id":"y",`, "a", `{"n":2}`), stop}, `x a {}; y a {"n":2}`},
		"one index, a late second name": {[]string{
			fragment(`"index":0,"id":"x",`, "a", `{}`), fragment(`"index":0,"id":"y",`, "", `{"n":2}`), fragment(`"index":0,"id":"y",`, "b", ""), stop,
		}, `x a {}; y b {"n":2}`},
		"one id, two indexes": {[]string{fragment(`"index":0,"id":"x",`, "a", `{}`), fragment(`"index":1,"id":"x",`, "a", `{}`), stop}, `x a {}; x a {}`},
		"no index or id":      {[]string{fragment("", "a", `{"n":1}`), fragment("", "a", `{"n":`), fragment("", "", `2}`), stop}, ` a {"n":1};  a {"n":2}`},
		"repeated name":       {[]string{fragment(`"index":0,"id":"x",`, "a", `{`), fragment(`"index":0,`, "a", `}`), stop}, `x a {}`},
		"no arguments":        {[]string{fragment(`"id":"x",`, "a", ""), stop}, `x a {}`},
		"invalid is kept":     {[]string{fragment(`"id":"x",`, "a", `{'n`), stop}, `x a {'n`},
		"object as arguments": {[]string{delta(`"tool_calls":[{"id":"x","function":{"name":"a","arguments":{"n":9007199254740993}}}]`), stop}, `x a {"n":9007199254740993}`},
		"cap in arguments":    {[]string{fragment(`"id":"x",`, "a", ""), fragment(`"id":"y",`, "b", `{"n`), finish("length")}, `x a {}`},
		"cap after a name":    {[]string{fragment(`"id":"x",`, "a", `{}`), fragment(`"id":"y",`, "b", ""), finish("model_length")}, `x a {}`},
	} {
		reply, err := decode(events(c.chunks...))
		require.NoError(t, err, name)
		var got []string
		for _, call := range reply.ToolCalls {
			got = append(got, fmt.Sprintf("%s %s %s", call.ID, call.ToolID, call.Arguments))
		}
		assert.Equal(t, c.want, strings.Join(got, "; "), name)
		assert.Equal(t, strings.HasPrefix(name, "cap"), reply.Truncated, name)
	}
}

func TestTheLastUsageCounts(t *testing.T) {
	early := `{"usage":{"prompt_tokens":10,"completion_tokens":1}}`
	for last, want := range map[string]agents.Usage{
		`{"usage":{"prompt_tokens":10,"completion_tokens":5,"prompt_tokens_details":{"cached_tokens":8},"completion_tokens_details":{"reasoning_tokens":3}}}`: {Input: 10, Output: 5, Cached: 8, Reasoning: 3},

		`{"usage":{"prompt_tokens":10,"completion_tokens":5,"prompt_cache_hit_tokens":8}}`: {Input: 10, Output: 5, Cached: 8},
		`{"x_groq":{"usage":{"prompt_tokens":10,"completion_tokens":5}}}`:                  {Input: 10, Output: 5},
	} {
		reply, err := decode(events(early, stop, last, "[DONE]"))
		require.NoError(t, err)
		assert.Equal(t, want, reply.Usage)
	}
}

// Rules: X4.
func TestResponseLimits(t *testing.T) {
	long := strings.Repeat("é", 1<<20)
	reply, err := decode(events(delta(`"content":"`+long+`"`), stop))
	require.NoError(t, err)
	assert.Len(t, reply.Text, len(long))

	var calls []string
	for i := range 513 {
		calls = append(calls, delta(fmt.Sprintf(`"tool_calls":[{"index":%d,"function":{"name":"a"}}]`, i)))
	}
	reply, err = decode(events(append(calls[:512:512], stop)...))
	require.NoError(t, err)
	assert.Equal(t, json.RawMessage("{}"), reply.ToolCalls[511].Arguments)

	for limit, body := range map[string]string{"512 tool calls": events(calls...), "32 MiB": "data: " + strings.Repeat("a", 32<<20)} {
		_, err := decode(body)
		failure := modelError(t, err)
		assert.Equal(t, agents.CodeCompletionFailedPermanently, failure.Code)
		assert.Contains(t, failure.Message, limit)
	}
}
