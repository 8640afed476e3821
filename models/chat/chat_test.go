package chat_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/models/chat"
)

const stop = `{"choices":[{"delta":{},"finish_reason":"stop"}]}`

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "4711")
	_ = flag.Set("rapid.nofailfile", "true")
	m.Run()
}

func user(text string) agents.ModelMessage {
	return agents.ModelMessage{Role: agents.RoleUser, Content: agents.Text(text).Content}
}

func hello() *agents.ModelRequest {
	return &agents.ModelRequest{Messages: []agents.ModelMessage{user("hello")}}
}

// events frames each piece of data as an event.
func events(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

func delta(fields string) string { return `{"choices":[{"delta":{` + fields + `}}]}` }

func finish(reason string) string {
	return fmt.Sprintf(`{"choices":[{"delta":{},"finish_reason":%q}]}`, reason)
}

// serve returns a model on a loopback server. The request is read before the
// handler runs, as the server notices a hang-up only after that.
func serve(t *testing.T, opts chat.Options, handler http.HandlerFunc) agents.Model {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	opts.BaseURL = server.URL + "/v1"
	return chat.New("m", &opts)
}

func flush(w http.ResponseWriter, text string) {
	_, _ = io.WriteString(w, text)
	w.(http.Flusher).Flush()
}

// A stub is a transport that answers from memory and keeps the last request.
type stub struct {
	body   func() io.Reader
	sent   *http.Request
	fields map[string]json.RawMessage
}

func answering(body string) *stub {
	return &stub{body: func() io.Reader { return strings.NewReader(body) }}
}

func (s *stub) RoundTrip(req *http.Request) (*http.Response, error) {
	s.sent, s.fields = req, nil
	if err := json.NewDecoder(req.Body).Decode(&s.fields); err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(s.body())}, req.Body.Close()
}

func (s *stub) model(dialect *chat.Dialect) agents.Model {
	return chat.New("m", &chat.Options{BaseURL: "http://127.0.0.1/v1", APIKey: "the-key", HTTPClient: &http.Client{Transport: s}, Dialect: dialect})
}

func decode(body string) (*agents.ModelReply, error) {
	return answering(body).model(nil).Complete(context.Background(), hello(), func(string) {})
}

func modelError(t *testing.T, err error) *agents.ModelError {
	t.Helper()
	var failure *agents.ModelError
	require.ErrorAs(t, err, &failure)
	return failure
}
