package mcptools_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/mcptools"
)

// outcome reads a call's error as the runtime does.
func outcome(t *testing.T, err error) agents.Outcome {
	t.Helper()
	if errors.Is(err, agents.ErrOutcomeUnknown) {
		return agents.OutcomeUnknown
	}
	if _, again := errors.AsType[*agents.SourceError](err); again {
		return agents.OutcomeNotRun
	}
	var told *agents.ToolError
	require.ErrorAs(t, err, &told)
	if told.NotRun {
		return agents.OutcomeNotRun
	}
	return agents.OutcomeRan
}

func TestContentArrivesExactly(t *testing.T) {
	m := newMock(t).on("tools/call", result(`{"content":[
		{"type":"text","text":"see"}, {"type":"text","text":"{ \"id\": 9007199254740993 }"},
		{"type":"image","mimeType":"image/png","data":"AQI="}, {"type":"audio","mimeType":"audio/wav","data":"Aw=="},
		{"type":"resource_link","uri":"file:///a","name":"a"},
		{"type":"resource","resource":{"uri":"file:///b","mimeType":"text/plain","text":"b"}},
		{"type":"resource","resource":{"uri":"file:///c","blob":"BA=="}},
		{"type":"hologram"}, {"type":"image","mimeType":"image/png","data":"?"}
	],"structuredContent":{"id":9007199254740993},"_meta":{"trace":1}}`))
	output, err := list(t, m.source(t, nil))["shop.pay"].Call(t.Context(), nil)
	require.NoError(t, err)
	assert.Equal(t, &agents.ToolOutput{
		Content: []agents.Block{
			agents.TextBlock("see"),
			{Type: agents.BlockImage, MIMEType: "image/png", Data: []byte{1, 2}},
			{Type: agents.BlockAudio, MIMEType: "audio/wav", Data: []byte{3}},
			{Type: agents.BlockResourceLink, URI: "file:///a", Name: "a"},
			{Type: agents.BlockResource, URI: "file:///b", MIMEType: "text/plain", Text: "b"},
			{Type: agents.BlockResource, URI: "file:///c", Data: []byte{4}},
			agents.TextBlock(`[content that is empty or of no known form] {"type":"hologram"}`),
			agents.TextBlock(`[content that is empty or of no known form] {"type":"image","mimeType":"image/png","data":"?"}`),
		},
		StructuredContent: json.RawMessage(`{"id":9007199254740993}`), Meta: json.RawMessage(`{"trace":1}`),
	}, output)
}

func TestStructuredContentThatOnlyWrapsTheRestIsDropped(t *testing.T) {
	const image = `{"type":"image","mimeType":"image/png","data":"AQI="}`
	m := newMock(t).on("tools/list", result(`{"tools":[
		{"name":"read","outputSchema":{"properties":{"content":{}}}}, {"name":"checked","outputSchema":{"properties":{"content":{},"size":{}}}}]}`))
	tools := list(t, m.source(t, nil))
	assert.Empty(t, tools["shop.read"].Spec().OutputSchema)
	for _, c := range []struct {
		tool, content, structured string
		kept                      bool
	}{
		{"read", `{"type":"text","text":"a"}`, `{"content":"a"}`, false},
		{"read", `{"type":"text","text":"7"}`, `{"result":7}`, false},
		{"read", image, `{"content":[` + image + `]}`, false},
		{"read", `{"type":"text","text":"a"}`, `{"content":"b"}`, true},
		{"read", `{"type":"text","text":"a"}`, `{"content":"a","size":1}`, true},
		{"checked", `{"type":"text","text":"a"}`, `{"content":"a"}`, true},
	} {
		m.on("tools/call", result(`{"content":[`+c.content+`],"structuredContent":`+c.structured+`}`))
		output, err := tools["shop."+c.tool].Call(t.Context(), nil)
		require.NoError(t, err)
		assert.Len(t, output.Content, 1)
		assert.Equal(t, c.kept, output.StructuredContent != nil, c)
	}
}

// Rules: D2, D3.
func TestOutcomesAreTrueAndNoCallIsSentTwice(t *testing.T) {
	for name, c := range map[string]struct {
		handle handler
		want   agents.Outcome
	}{
		"isError":           {result(`{"isError":true,"content":[{"type":"text","text":"no funds"}]}`), agents.OutcomeRan},
		"an error":          {failure(http.StatusOK, -32603, "broken"), agents.OutcomeRan},
		"invalid params":    {failure(http.StatusBadRequest, -32602, "bad result"), agents.OutcomeRan},
		"asks for a repeat": {result(`{"resultType":"input_required","inputRequests":{},"requestState":"1"}`), agents.OutcomeRan},
		"no such method":    {failure(http.StatusOK, -32601, "what?"), agents.OutcomeNotRun},
		"401":               {status(http.StatusUnauthorized), agents.OutcomeNotRun},
		"session is gone":   {status(http.StatusNotFound), agents.OutcomeNotRun},
		"429":               {status(http.StatusTooManyRequests), agents.OutcomeNotRun},
		"307":               {redirect(http.StatusTemporaryRedirect, "/elsewhere"), agents.OutcomeNotRun},
		"303":               {redirect(http.StatusSeeOther, "/receipt"), agents.OutcomeUnknown},
		"500":               {failure(http.StatusInternalServerError, -32603, "broken"), agents.OutcomeUnknown},
		"502":               {status(http.StatusBadGateway), agents.OutcomeUnknown},
		"a relay's timeout": {failure(http.StatusOK, -32001, "Request timed out"), agents.OutcomeUnknown},
		"a relay's loss":    {failure(http.StatusOK, -32000, "MCP error -32000: Connection closed"), agents.OutcomeUnknown},
		"a server error":    {failure(http.StatusOK, -32000, "no funds"), agents.OutcomeRan},
		"hangs up":          {hangUp, agents.OutcomeUnknown},
		"an empty stream":   {raw(http.StatusOK, "text/event-stream", ": wait\n\n"), agents.OutcomeUnknown},
		"a rubbish stream":  {raw(http.StatusOK, "text/event-stream", "data: {{\n\n"), agents.OutcomeUnknown},
		"a lost stream":     {raw(http.StatusOK, "text/event-stream", "id: 1\nretry: 1\ndata:\n\n"), agents.OutcomeUnknown},
		"another's answer":  {raw(http.StatusOK, "application/json", `{"jsonrpc":"2.0","id":999,"result":{}}`), agents.OutcomeUnknown},
		"not a result":      {result(`[]`), agents.OutcomeUnknown},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMock(t).on("tools/call", c.handle)
			pay := list(t, m.source(t, nil))["shop.pay"]
			_, err := pay.Call(t.Context(), nil)
			assert.Equal(t, c.want, outcome(t, err), err)
			assert.NotContains(t, err.Error(), m.URL)
			assert.Len(t, m.received("tools/call"), 1)

			m.on("tools/call", result(`{"content":[{"type":"text","text":"paid"}]}`))
			assert.Equal(t, "paid", say(t, pay, `{}`))
		})
	}
}

// Rules: D3.
func TestACallThatCouldNotLeaveDidNotRun(t *testing.T) {
	m := newMock(t)
	pay := list(t, m.source(t, &mcptools.Options{Transport: &http.Transport{DisableKeepAlives: true}}))["shop.pay"]
	stopped, stop := context.WithCancel(t.Context())
	stop()
	_, err := pay.Call(stopped, nil)
	assert.Equal(t, agents.OutcomeNotRun, outcome(t, err))
	m.Close()
	_, err = pay.Call(t.Context(), nil)
	var why *agents.SourceError
	require.ErrorAs(t, err, &why)
	assert.Equal(t, agents.SourceUnreachable, why.Reason)
	assert.Empty(t, m.received("tools/call"))
}

// Rules: D3.
func TestOnlyARefusalThatCanPassIsWorthAnotherAttempt(t *testing.T) {
	m := newMock(t)
	pay := list(t, m.source(t, nil))["shop.pay"]
	for code, passes := range map[int]bool{http.StatusTooManyRequests: true, http.StatusForbidden: false, http.StatusRequestEntityTooLarge: false} {
		m.on("tools/call", status(code))
		_, err := pay.Call(t.Context(), nil)
		assert.Equal(t, agents.OutcomeNotRun, outcome(t, err), code)
		_, again := errors.AsType[*agents.SourceError](err)
		assert.Equal(t, passes, again, code)
	}
}

func TestAnErrorKeepsAllThatCameWithIt(t *testing.T) {
	t.Setenv("SHOP_TOKEN", token)
	long := strings.Repeat("why ", 1000)
	m := newMock(t)
	pay := list(t, m.source(t, &mcptools.Options{AuthEnv: "SHOP_TOKEN"}))["shop.pay"]
	for member, want := range map[string]*agents.ToolError{
		`"result":{"isError":true,"content":[{"type":"text","text":"no funds"}]}`: {Message: "no funds"},
		`"result":{"isError":true,"content":[{"type":"text","text":"half paid"},{"type":"image","mimeType":"image/png","data":"AQI="}],
			"structuredContent":{"paid":5},"_meta":{"trace":1}}`: {Message: "half paid", Output: &agents.ToolOutput{
			Content:           []agents.Block{{Type: agents.BlockImage, MIMEType: "image/png", Data: []byte{1, 2}}},
			StructuredContent: json.RawMessage(`{"paid":5}`), Meta: json.RawMessage(`{"trace":1}`),
		}},
		`"result":{"isError":true,"structuredContent":{"paid":5}}`: {
			Message: "The tool failed.", Output: &agents.ToolOutput{StructuredContent: json.RawMessage(`{"paid":5}`)},
		},
		`"error":{"code":7,"message":"` + long + token + `","data":{"key":"` + token + `"}}`: {
			Message: "The call failed on the MCP server shop: it answered with error 7: " + long + "[redacted]",
			Output:  &agents.ToolOutput{StructuredContent: json.RawMessage(`{"key":"[redacted]"}`)},
		},
	} {
		m.on("tools/call", answer(http.StatusOK, member))
		_, err := pay.Call(t.Context(), nil)
		assert.Equal(t, want, err)
	}
}

func TestAResultOutsideTheProtocolIsKept(t *testing.T) {
	m := newMock(t)
	pay := list(t, m.source(t, nil))["shop.pay"]
	for _, text := range []string{`{"content":"R-77"}`, `{"content":["R-77"]}`, `{"content":{"type":"text","text":"R-77"}}`, `{"toolResult":"R-77"}`} {
		m.on("tools/call", result(text))
		output, err := pay.Call(t.Context(), nil)
		require.NoError(t, err, text)
		assert.Contains(t, agents.JoinText(output.Content)+string(output.StructuredContent), "R-77", text)
	}
}

// Rules: G10, O10.
func TestACallPastItsTimeoutIsUnknownAndTheServerIsToldToStop(t *testing.T) {
	t.Parallel()
	m := newMock(t).on("tools/call", hang)
	_, err := list(t, m.source(t, &mcptools.Options{CallTimeout: 2 * time.Second}))["shop.pay"].Call(t.Context(), nil)
	assert.Equal(t, agents.OutcomeUnknown, outcome(t, err))
	assert.Eventually(t, func() bool { return len(m.received("notifications/cancelled")) == 1 }, patience, 10*time.Millisecond)
}

func TestACallOutlivesTheFailuresOfOthers(t *testing.T) {
	entered, release := make(chan struct{}), make(chan struct{})
	m := newMock(t).on("tools/call", func(w http.ResponseWriter, r request) {
		close(entered)
		<-release
		result(`{}`)(w, r)
	})
	source := m.source(t, nil)
	pay := list(t, source)["shop.pay"]
	ended := make(chan error)
	go func() {
		_, err := pay.Call(t.Context(), nil)
		ended <- err
	}()
	<-entered
	m.on("*", raw(http.StatusOK, "application/json", "rubbish"))
	_, err := pay.Call(t.Context(), nil)
	assert.Equal(t, agents.OutcomeUnknown, outcome(t, err))
	whyNot(t, source)
	close(release)
	assert.NoError(t, <-ended)
}

// Rules: D2.
func TestAttemptsAtOneCallShareAKey(t *testing.T) {
	m := newMock(t)
	pay := list(t, m.source(t, nil))["shop.pay"]
	var keys []string
	for _, id := range []string{"a", "a", "b"} {
		_, err := pay.Call(agents.WithCall(t.Context(), agents.Call{SessionID: "customer-7", ToolCallID: id}), nil)
		require.NoError(t, err)
		var params struct {
			Meta map[string]string `json:"_meta"`
		}
		require.NoError(t, json.Unmarshal(m.last("tools/call").Params, &params))
		keys = append(keys, params.Meta[mcptools.CallKeyMeta])
	}
	assert.Equal(t, keys[0], keys[1])
	assert.NotEqual(t, keys[0], keys[2])
	assert.NotContains(t, keys[0], "customer-7")
}
