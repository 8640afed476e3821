package agentstest_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
)

func post(t *testing.T, server *agentstest.Server, model, fields string) (status int, body string) {
	content := fmt.Sprintf(`{"model":%q,"stream":true,%s}`, model, fields)
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL()+"/chat/completions", strings.NewReader(content))
	require.NoError(t, err)
	resp, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	defer func() { _ = resp.Body.Close() }()
	data, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	return resp.StatusCode, string(data)
}

func TestServerEnforcesTheWireRules(t *testing.T) {
	const hi = `{"role":"user","content":"hi"}`
	exchange := func(id, name string) string {
		return fmt.Sprintf(`%s,{"role":"assistant","content":null,"tool_calls":[{"id":%q,"function":{"name":%q,"arguments":"{}"}}]},
			{"role":"tool","name":"a","tool_call_id":%[2]q,"content":"ok"}`, hi, id, name)
	}
	server := agentstest.NewServer(agentstest.Sequence(agentstest.Say("ok")))
	defer server.Close()
	for _, c := range []struct {
		fields          string
		lenient, strict int
	}{
		{`"messages":[` + exchange("abcDEF123", "a") + `]`, 200, 200},
		{`"messages":[` + exchange("abcDEF123", "client.a") + `]`, 400, 400},
		{`"messages":[` + hi + `],"tools":[{"function":{"name":"client.a","parameters":{}}}]`, 400, 400},
		{`"messages":[` + hi + `,{"role":"assistant","content":""},` + hi + `]`, 400, 400},
		{`"messages":[]`, 400, 400},
		{`"messages":`, 400, 400},
		{`"messages":[` + exchange("call_1", "a") + `]`, 200, 400},
		{`"messages":[` + exchange("abcDEF123", "a") + `,` + hi + `]`, 200, 400},
		{`"messages":[` + hi + `],"tools":[{"function":{"name":"a"}}]`, 200, 400},
		{`"messages":[` + hi + `],"stream_options":{"include_usage":true}`, 200, 422},
		{`"messages":[{"role":"user","content":"hi","name":"me"}]`, 200, 422},
		{`"messages":[` + hi + `,{"role":"assistant","content":"a","reasoning_content":"b"},` + hi + `]`, 200, 422},
	} {
		for model, want := range map[string]int{"any": c.lenient, "mistral-small-latest": c.strict} {
			status, body := post(t, server, model, c.fields)
			assert.Equal(t, want, status, "%s: %s", model, c.fields)
			assert.Contains(t, body, "scripted")
		}
	}
}

// Rules: T14.
func TestServerRecordsWhatTheModelWasGiven(t *testing.T) {
	failed := result("abcDEF123")
	failed.IsError = true
	picture := user("see")
	picture.Content = append(picture.Content, agents.Block{Type: agents.BlockImage, MIMEType: "image/png", Data: []byte{1, 2}})
	req := &agents.ModelRequest{
		SessionID: "s1", Model: "m", Instructions: "Be brief.", ReasoningEffort: "low", Temperature: new(0.5), MaxOutputTokens: 9,
		Tools:    []agents.ModelTool{{ID: "client.get_alert", Description: "Get.", InputSchema: json.RawMessage(`{"type":"object","properties":{}}`)}},
		Messages: []message{user("context"), user("a"), assistant("b", "abcDEF123"), failed, picture},
	}
	for _, start := range []func(agentstest.Script) *agentstest.Server{agentstest.NewServer, agentstest.NewMistralServer} {
		server := start(agentstest.Sequence(agentstest.Say("ok")))
		t.Cleanup(server.Close)
		_, err := server.Model().Complete(t.Context(), req, nil)
		require.NoError(t, err)
		assert.Equal(t, []*agents.ModelRequest{req}, server.Requests())
	}
}

// Rules: X4.
func TestCloseCutsAHeldReply(t *testing.T) {
	ended := make(chan struct{})
	server := agentstest.NewServer(func(ctx context.Context, _ *agents.ModelRequest) agentstest.Reply {
		context.AfterFunc(ctx, func() { close(ended) })
		return agentstest.Reply{Text: "held", Wait: make(chan struct{})}
	})
	_, err := server.Model().Complete(t.Context(), request(user("hi")), func(string) { server.Close() })
	var failure *agents.ModelError
	require.ErrorAs(t, err, &failure)
	assert.Equal(t, agents.CodeCompletionFailed, failure.Code)
	<-ended
}
