// These tests hold every provider to the same promises. Their servers refuse
// what the real ones do, and share no code with the providers.
package models_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
)

const apiKey = "sk-Secret/0123456789"

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "4711")
	_ = flag.Set("rapid.nofailfile", "true")
	m.Run()
}

// A provider is both ends of one protocol.
type provider struct {
	name, model string
	connect     func(model, baseURL string, client *http.Client) agents.Model
	// judge returns the signatures in a valid request.
	judge func(r *http.Request, body []byte) (signatures []string, err error)
	// stream writes an answer as the provider would.
	stream func(answer) string
	// refusal is the body of a 400, with a place for a JSON string.
	refusal string
	// badSignature is how the provider words its refusal of one.
	badSignature string
}

var providers = []provider{anthropicAPI, openaiAPI, geminiAPI, chatAPI, mistralAPI}

func eachProvider(t *testing.T, test func(*testing.T, *server)) {
	for _, p := range providers {
		t.Run(p.name, func(t *testing.T) { test(t, p.serve(t)) })
	}
}

func (p provider) with(model string) provider {
	p.model = model
	return p
}

type answer struct {
	// reasoning is left unfinished if it has no signature.
	reasoning, signature string
	text                 string
	calls                []toolCall
	capped               bool
}

type toolCall struct{ name, arguments string }

// An exchange is a request and the server's verdict on it.
type exchange struct {
	body       string
	signatures []string
	refused    error
}

// A server is a provider on loopback. It takes only signatures that it has sent.
type server struct {
	provider
	url string

	mu        sync.Mutex
	next      string
	sent      strings.Builder
	revoked   []string
	objection func(body string) error
	exchanges []exchange
}

func (p provider) serve(t *testing.T) *server {
	s := &server{provider: p}
	listener := httptest.NewServer(s)
	t.Cleanup(listener.Close)
	s.url = listener.URL + "/v1"
	return s
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	s.mu.Lock()
	defer s.mu.Unlock()
	signatures, err := s.judge(r, body)
	for _, signature := range signatures {
		if !strings.Contains(s.sent.String(), `"`+signature+`"`) || slices.Contains(s.revoked, signature) {
			err = errors.New(s.badSignature)
		}
	}
	if err == nil && s.objection != nil {
		err = s.objection(string(body))
	}
	s.exchanges = append(s.exchanges, exchange{string(body), signatures, err})
	if err != nil {
		http.Error(w, fmt.Sprintf(s.refusal, quote(err.Error())), http.StatusBadRequest)
		return
	}
	for line := range strings.Lines(s.next) {
		// What OpenAI sends at the start of an item is not the signature.
		if !strings.Contains(line, "response.output_item.added") {
			s.sent.WriteString(line)
		}
	}
	_, _ = io.WriteString(w, s.next)
}

// play makes one call, with a new model as after a restart, and has the server
// answer with stream. It returns the requests that the call made.
func (s *server) play(t *testing.T, req *agents.ModelRequest, stream string) (*agents.ModelReply, []exchange, error) {
	t.Helper()
	return s.playTo(t, s.connect(s.model, s.url, nil), req, stream)
}

func (s *server) playTo(t *testing.T, model agents.Model, req *agents.ModelRequest, stream string) (*agents.ModelReply, []exchange, error) {
	t.Helper()
	s.mu.Lock()
	s.next, s.exchanges = stream, nil
	s.mu.Unlock()
	before, err := json.Marshal(req)
	require.NoError(t, err)
	reply, err := model.Complete(t.Context(), req, nil)
	after, _ := json.Marshal(req)
	require.Equal(t, before, after, "a model must not change the request")
	s.mu.Lock()
	defer s.mu.Unlock()
	return reply, s.exchanges, err
}

// accept is play for a call that must succeed with its first request.
func (s *server) accept(t *testing.T, req *agents.ModelRequest, a answer) (*agents.ModelReply, exchange) {
	t.Helper()
	reply, exchanges, err := s.play(t, req, s.stream(a))
	require.NoError(t, err)
	require.NoError(t, exchanges[0].refused)
	return reply, exchanges[0]
}

// canned is a transport that answers from memory.
type canned struct {
	status int
	header http.Header
	body   io.Reader
}

func (c canned) RoundTrip(req *http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: c.status, Header: c.header, Body: io.NopCloser(c.body)}, req.Body.Close()
}

// read returns what the provider's model makes of a response, and the text that it showed.
func (p provider) read(t *testing.T, response canned) (reply *agents.ModelReply, shown string, err error) {
	model := p.connect(p.model, "http://127.0.0.1/v1", &http.Client{Transport: response})
	var text strings.Builder
	reply, err = model.Complete(t.Context(), ask("hello"), func(piece string) { text.WriteString(piece) })
	return reply, text.String(), err
}

func streamed(body string) canned {
	return canned{status: http.StatusOK, body: strings.NewReader(body)}
}

func modelError(t *testing.T, err error) *agents.ModelError {
	t.Helper()
	var failure *agents.ModelError
	require.ErrorAs(t, err, &failure)
	return failure
}

func events(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

func quote(text string) string {
	data, _ := json.Marshal(text)
	return string(data)
}

// exactly reads JSON that may have no field that T lacks.
func exactly[T any](data []byte) (value T, err error) {
	d := json.NewDecoder(bytes.NewReader(data))
	d.DisallowUnknownFields()
	err = d.Decode(&value)
	return value, err
}

// A verdict gathers the rules that a request breaks.
type verdict struct {
	signatures []string
	broken     []error
}

func (v *verdict) need(kept bool, rule string, args ...any) {
	if !kept {
		v.broken = append(v.broken, fmt.Errorf(rule, args...))
	}
}

func (v *verdict) result() ([]string, error) { return v.signatures, errors.Join(v.broken...) }
