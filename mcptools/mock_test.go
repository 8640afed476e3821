package mcptools_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/mcptools"
)

// patience bounds what must happen eventually. It is no speed target.
const patience = time.Minute

// A mock is an MCP server written out by hand, so that it can say what the SDK's would not.
type mock struct {
	*httptest.Server
	mu       sync.Mutex
	handlers map[string]handler
	requests []request
}

type request struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
	http   *http.Request
}

type handler func(http.ResponseWriter, request)

func newMock(t *testing.T) *mock {
	m := &mock{handlers: map[string]handler{
		"initialize":                result(`{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"mock","version":"1"}}`),
		"notifications/initialized": status(http.StatusAccepted),
		"tools/list":                result(`{"tools":[{"name":"pay","inputSchema":{"type":"object"}}]}`),
		"tools/call":                result(`{"content":[{"type":"text","text":"paid"}]}`),
	}}
	m.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		req := request{http: r}
		body, _ := io.ReadAll(r.Body)
		_ = json.Unmarshal(body, &req)
		m.mu.Lock()
		m.requests = append(m.requests, req)
		handle := m.handlers["*"]
		if handle == nil {
			handle = m.handlers[req.Method]
		}
		m.mu.Unlock()
		if handle == nil {
			handle = status(http.StatusBadRequest)
		}
		handle(w, req)
	}))
	t.Cleanup(m.Close)
	return m
}

// on sets the handler of a method, or with "*" of all.
func (m *mock) on(method string, handle handler) *mock {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.handlers[method] = handle
	return m
}

func (m *mock) received(method string) []request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(m.requests), func(r request) bool { return r.Method != method && method != "*" })
}

func (m *mock) source(t *testing.T, opts *mcptools.Options) *mcptools.Server {
	return closing(t, mcptools.HTTP("shop", m.URL, opts))
}

func closing(t *testing.T, source *mcptools.Server) *mcptools.Server {
	t.Cleanup(func() { require.NoError(t, source.Close()) })
	return source
}

func result(text string) handler { return answer(http.StatusOK, `"result":`+text) }

func failure(httpStatus, code int, message string) handler {
	return answer(httpStatus, fmt.Sprintf(`"error":{"code":%d,"message":%q}`, code, message))
}

func answer(httpStatus int, member string) handler {
	return func(w http.ResponseWriter, r request) {
		raw(httpStatus, "application/json", fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,%s}`, r.ID, member))(w, r)
	}
}

func raw(httpStatus int, contentType, body string) handler {
	return func(w http.ResponseWriter, _ request) {
		w.Header().Set("Content-Type", contentType)
		w.WriteHeader(httpStatus)
		_, _ = io.WriteString(w, body)
	}
}

func status(httpStatus int) handler { return raw(httpStatus, "text/plain", "") }

func redirect(httpStatus int, to string) handler {
	return func(w http.ResponseWriter, r request) { http.Redirect(w, r.http, to, httpStatus) }
}

func hang(_ http.ResponseWriter, r request) { <-r.http.Context().Done() }

func hangUp(http.ResponseWriter, request) { panic(http.ErrAbortHandler) }

func list(t *testing.T, source agents.ToolSource) map[string]agents.Tool {
	t.Helper()
	return listFor(t.Context(), t, source)
}

func listFor(ctx context.Context, t *testing.T, source agents.ToolSource) map[string]agents.Tool {
	t.Helper()
	tools, err := source.Tools(ctx)
	require.NoError(t, err)
	byID := map[string]agents.Tool{}
	for _, tool := range tools {
		require.NoError(t, tool.Spec().Validate())
		require.NotContains(t, byID, tool.Spec().ID)
		byID[tool.Spec().ID] = tool
	}
	return byID
}

func say(t *testing.T, tool agents.Tool, arguments string) string {
	t.Helper()
	output, err := tool.Call(t.Context(), json.RawMessage(arguments))
	require.NoError(t, err)
	return agents.JoinText(output.Content)
}

func whyNot(t *testing.T, source agents.ToolSource) agents.SourceError {
	t.Helper()
	_, err := source.Tools(t.Context())
	var why *agents.SourceError
	require.ErrorAs(t, err, &why)
	return *why
}

func eventuallyOffers(t *testing.T, source agents.ToolSource, id string) {
	t.Helper()
	// Shorter than a list's lifetime, so that only an announcement or a retry can bring the tool.
	require.Eventually(t, func() bool {
		tools, _ := source.Tools(t.Context())
		return slices.ContainsFunc(tools, func(tool agents.Tool) bool { return tool.Spec().ID == id })
	}, 25*time.Second, 20*time.Millisecond)
}

func (m *mock) last(method string) request {
	all := m.received(method)
	return all[len(all)-1]
}
