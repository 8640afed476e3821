package mcptools_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents/mcptools"
)

func TestAChangeThatIsNotAnnouncedIsSeenOnceTheListIsOld(t *testing.T) {
	m := newMock(t)
	source := m.source(t, nil)
	list(t, source)
	m.on("tools/list", listing("refund"))
	source.Age()
	eventuallyOffers(t, source, "shop.refund")
	assert.Len(t, m.received("initialize"), 1)
}

func TestAServerThatIsBusyWithACallKeepsItsToolsAndItsSession(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	m := newMock(t).on("tools/call", func(w http.ResponseWriter, r request) {
		<-release
		result(`{}`)(w, r)
	})
	source := m.source(t, &mcptools.Options{StartupTimeout: 2 * time.Second})
	eventuallyOffers(t, source, "shop.pay")
	pay := list(t, source)["shop.pay"]
	ended := make(chan error)
	go func() {
		_, err := pay.Call(t.Context(), nil)
		ended <- err
	}()
	require.Eventually(t, func() bool { return len(m.received("tools/call")) == 1 }, patience, 10*time.Millisecond)
	m.on("tools/list", hang)
	source.Age()
	assert.Contains(t, list(t, source), "shop.pay")
	assert.Eventually(t, func() bool { return len(m.received("notifications/cancelled")) > 0 }, patience, 10*time.Millisecond)
	assert.Contains(t, list(t, source), "shop.pay")
	close(release)
	assert.NoError(t, <-ended)
}

func TestASessionAnswersPingsIsRenewedAndIsEndedOnClose(t *testing.T) {
	t.Parallel()
	server := mcp.NewServer(&mcp.Implementation{Name: "shop"}, nil)
	addEcho(server, "echo")
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(web.Close)
	source := closing(t, mcptools.HTTP("shop", web.URL, nil))
	echo := list(t, source)["shop.echo"]
	begun := func() []*mcp.ServerSession {
		return slices.DeleteFunc(slices.Collect(server.Sessions()), func(s *mcp.ServerSession) bool { return s.InitializeParams() == nil })
	}
	require.Len(t, begun(), 1)
	first := begun()[0]
	require.Eventually(t, func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), patience/10)
		defer cancel()
		return first.Ping(ctx, nil) == nil
	}, patience, 10*time.Millisecond)

	require.NoError(t, first.Close())
	source.Age()
	assert.Equal(t, "echo{}", say(t, echo, `{}`))
	require.NoError(t, source.Close())
	assert.Empty(t, begun())
	assert.Equal(t, "echo{}", say(t, echo, `{}`), "a later use connects again")
}

// Rules: D2, D3.
func TestACallRunsOnceInANewSessionWhenTheServerHasForgottenTheOld(t *testing.T) {
	// MCP asks for 404. The others are what servers answer in its place.
	for name, unknown := range map[string]handler{
		"404":    status(http.StatusNotFound),
		"400":    failure(http.StatusBadRequest, -32000, "Bad Request: No valid session ID provided"),
		"401":    status(http.StatusUnauthorized),
		"-32600": failure(http.StatusOK, -32600, "no such session"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var session, paid atomic.Int32
			m := newMock(t)
			greet, tools := m.handlers["initialize"], m.handlers["tools/list"]
			inSession := func(handle handler) handler {
				return func(w http.ResponseWriter, r request) {
					if r.http.Header.Get("Mcp-Session-Id") != fmt.Sprint(session.Load()) {
						unknown(w, r)
						return
					}
					handle(w, r)
				}
			}
			m.on("initialize", func(w http.ResponseWriter, r request) {
				w.Header().Set("Mcp-Session-Id", fmt.Sprint(session.Add(1)))
				greet(w, r)
			}).on("tools/list", inSession(tools)).on("tools/call", inSession(func(w http.ResponseWriter, r request) {
				paid.Add(1)
				result(`{"content":[{"type":"text","text":"paid"}]}`)(w, r)
			}))
			pay := list(t, m.source(t, nil))["shop.pay"]
			session.Add(1)
			var calls sync.WaitGroup
			for range 4 {
				calls.Go(func() {
					_, err := pay.Call(t.Context(), nil)
					assert.NoError(t, err)
				})
			}
			calls.Wait()
			assert.EqualValues(t, 4, paid.Load())
			assert.Len(t, m.received("initialize"), 2)
		})
	}
}
