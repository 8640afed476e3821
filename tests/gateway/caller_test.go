package gateway_test

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// A caller makes requests with one token, and holds every response to the OpenAPI document.
type caller struct {
	f           *fixture
	name, token string
}

var direct = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// request takes headers as pairs of a name and a value.
func (c *caller) request(method, path string, body io.Reader, headers ...string) *http.Request {
	r, err := http.NewRequestWithContext(c.f.ctx, method, c.f.url+c.f.prefix+path, body)
	require.NoError(c.f, err)
	r.Header.Set("Content-Type", "application/json")
	if c.token != "" {
		r.Header.Set("Authorization", "Bearer "+c.token)
	}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	r.Host = cmp.Or(r.Header.Get("Host"), r.Host)
	return r
}

type response struct {
	f      *fixture
	status int
	header http.Header
	body   string
}

func (c *caller) do(method, path, body string, headers ...string) response {
	c.f.Helper()
	got := c.send(c.request(method, path, strings.NewReader(body), headers...))
	require.NoError(c.f, c.f.contract().check(method, path, body, got), "%s %s gave %d %.2000s", method, path, got.status, got.body)
	return got
}

func (c *caller) send(r *http.Request) response {
	c.f.Helper()
	got, err := direct.Do(r)
	require.NoError(c.f, err)
	defer got.Body.Close()
	data, err := io.ReadAll(got.Body)
	require.NoError(c.f, err)
	return response{c.f, got.StatusCode, got.Header, string(data)}
}

func (c *caller) get(path string, headers ...string) response {
	c.f.Helper()
	return c.do(http.MethodGet, path, "", headers...)
}

func (c *caller) post(path, body string, headers ...string) response {
	c.f.Helper()
	return c.do(http.MethodPost, path, body, headers...)
}

func (r response) is(status int) response {
	r.f.Helper()
	require.Equal(r.f, status, r.status, r.body)
	return r
}

type problem struct {
	Type, Detail string
	Status       int
	SessionID    string `json:"session_id"`
	ActiveTurnID string `json:"active_turn_id"`
	Key          string `json:"idempotency_key"`
	Answer       *agents.Answer
}

// refused requires a problem whose detail has the given words.
func (r response) refused(status int, code string, words ...string) (p problem) {
	r.f.Helper()
	require.NoError(r.f, json.Unmarshal([]byte(r.is(status).body), &p))
	require.Equal(r.f, "application/problem+json", r.header.Get("Content-Type"))
	require.Equal(r.f, "urn:perdure:"+code, p.Type, r.body)
	require.Equal(r.f, status, p.Status)
	for _, word := range words {
		require.Contains(r.f, p.Detail, word)
	}
	return p
}

func decode[T any](r response) (value T) {
	r.f.Helper()
	require.Less(r.f, r.status, 300, r.body)
	require.NoError(r.f, json.Unmarshal([]byte(r.body), &value))
	return value
}

func record[T agents.Record](r response) T {
	r.f.Helper()
	read, err := agents.UnmarshalRecord([]byte(r.is(http.StatusOK).body))
	require.NoError(r.f, err)
	return rig.As[T](r.f, read)
}

type page[T any] struct {
	Items []T
	Next  string
}

// all reads a list to its end. The path must have a query.
func all[T any](c *caller, path string) (items []T, pages int) {
	c.f.Helper()
	for next := ""; pages == 0 || next != ""; pages++ {
		got := decode[page[T]](c.get(path + "&after=" + url.QueryEscape(next)))
		items, next = append(items, got.Items...), got.Next
	}
	return items, pages
}

// object writes pairs of a name and a value as JSON.
func object(pairs ...any) string {
	fields := map[string]any{}
	for i := 0; i < len(pairs); i += 2 {
		fields[pairs[i].(string)] = pairs[i+1]
	}
	return encode(fields)
}

func encode(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}

func pathOf(session *starter.Session) string { return "/v1/sessions/" + url.PathEscape(session.ID()) }

func pathTo(c agents.Callback) string {
	return "/v1/sessions/" + url.PathEscape(c.SessionID) + "/callbacks/" + url.PathEscape(c.ID)
}
