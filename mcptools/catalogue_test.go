package mcptools_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/mcptools"
)

func addEcho(server *mcp.Server, name string) {
	server.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)},
		func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: name + string(req.Params.Arguments)}}}, nil
		})
}

// Rules: G10.
func TestPagedAndChangingListsOfTheSDKsServer(t *testing.T) {
	for name, opts := range map[string]*mcp.StreamableHTTPOptions{"sessions": nil, "JSON": {JSONResponse: true}, "stateless": {Stateless: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := mcp.NewServer(&mcp.Implementation{Name: "shop"}, &mcp.ServerOptions{PageSize: 2})
			for i := range 5 {
				addEcho(server, fmt.Sprint("tool", i))
			}
			web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, opts))
			t.Cleanup(web.Close)
			source := closing(t, mcptools.HTTP("shop", web.URL, nil))
			tools := list(t, source)
			require.Len(t, tools, 5)
			assert.Equal(t, `tool4{"n":9007199254740993}`, say(t, tools["shop.tool4"], `{"n":9007199254740993}`))

			server.RemoveTools("tool4")
			// Announced again and again, as one made before the client listens is lost.
			announcing, stop := context.WithCancel(t.Context())
			defer stop()
			go func() {
				for ; announcing.Err() == nil; time.Sleep(50 * time.Millisecond) {
					addEcho(server, "added")
				}
			}()
			eventuallyOffers(t, source, "shop.added")
			_, err := tools["shop.tool4"].Call(t.Context(), nil)
			assert.Equal(t, agents.OutcomeNotRun, outcome(t, err))
		})
	}
}

// Rules: G10.
func TestOneBadToolDoesNotCostTheOthers(t *testing.T) {
	m := newMock(t).on("tools/list", result(`{"tools":[
		null, 7, {"description":"nameless"}, {"name":"odd","description":[]}, {"name":"text","inputSchema":"object"},
		{"name":"loop","inputSchema":{"$ref":"#"}}, {"name":"task","execution":{"taskSupport":"required"}},
		{"name":"huge","description":"`+strings.Repeat("a", 300_000)+`"},
		{"name":"bare","title":"Bare"}, {"name":"bare","description":"again"},
		{"name":"old","inputSchema":{"$schema":"http://json-schema.org/draft-04/schema#","properties":{"a":{"pattern":"(?!x)"}}},"outputSchema":{"type":7}},
		{"name":"ordered","inputSchema":{"properties":{"z":{},"a":{}}},"outputSchema":{"type":"object"}}]}`))
	tools := list(t, m.source(t, nil))
	assert.ElementsMatch(t, []string{"shop.bare", "shop.old", "shop.ordered"}, slices.Collect(maps.Keys(tools)))
	assert.Equal(t, "Bare", tools["shop.bare"].Spec().Description)
	assert.Empty(t, tools["shop.old"].Spec().OutputSchema)
	assert.Equal(t, agents.ToolSpec{
		ID: "shop.ordered", Kind: agents.ToolMCP, Unverified: true, Timeout: 10 * time.Minute, Annotations: agents.Annotations{Destructive: true, OpenWorld: true},
		InputSchema: json.RawMessage(`{"properties":{"z":{},"a":{}}}`), OutputSchema: json.RawMessage(`{"type":"object"}`),
	}, tools["shop.ordered"].Spec())
}

// Rules: G10, O4.
func TestAnnotations(t *testing.T) {
	t.Parallel()
	cautious := agents.Annotations{Destructive: true, OpenWorld: true}
	for hints, want := range map[string]agents.Annotations{
		`null`:                   cautious,
		`{"readOnlyHint":"yes"}`: cautious,
		`{"readOnlyHint":true}`:  {ReadOnly: true, OpenWorld: true},
		`{"destructiveHint":false,"idempotentHint":true,"openWorldHint":false}`: {Idempotent: true},
	} {
		m := newMock(t).on("tools/list", result(`{"tools":[{"name":"a","annotations":`+hints+`}]}`))
		for _, trusted := range []bool{false, true} {
			spec := list(t, m.source(t, &mcptools.Options{TrustHints: trusted}))["shop.a"].Spec()
			assert.Equal(t, want, spec.Annotations, hints)
			assert.Equal(t, !trusted, spec.Unverified, hints)
		}
	}
}

func listing(names ...string) handler {
	tools := []map[string]string{}
	for _, name := range names {
		tools = append(tools, map[string]string{"name": name, "description": name})
	}
	text, _ := json.Marshal(tools)
	return result(`{"tools":` + string(text) + `}`)
}

func TestEveryNameGetsAValidIDOfItsOwnAndIsCalledAsTheServerSpellsIt(t *testing.T) {
	m := newMock(t)
	name := rapid.OneOf(rapid.StringMatching(`a[._/ é]b?`), rapid.StringMatching(`x{127,130}[ab]`), rapid.StringN(1, 5, -1))
	rapid.Check(t, func(rt *rapid.T) {
		names := rapid.SliceOfNDistinct(name, 1, 6, rapid.ID).Draw(rt, "names")
		source := mcptools.HTTP("shop", m.on("tools/list", listing(names...)).URL, nil)
		defer source.Close()
		tools := list(t, source)
		require.Len(rt, tools, len(names))
		for _, tool := range tools {
			say(t, tool, `{}`)
			var params struct{ Name string }
			require.NoError(rt, json.Unmarshal(m.last("tools/call").Params, &params))
			require.Equal(rt, tool.Spec().Description, params.Name)
		}
	})
}

// Rules: G10.
func TestDisabledToolsInEverySpelling(t *testing.T) {
	m := newMock(t).on("tools/list", listing("files/read", "admin.drop", "admin.wipe", "refund", "delete_a", "delete_b"))
	tools := list(t, m.source(t, &mcptools.Options{DisabledTools: []string{"admin.drop", "admin_wipe", "shop.refund", "delete_*"}}))
	assert.Equal(t, []string{"shop.files_read"}, slices.Collect(maps.Keys(tools)))
}

func TestSessionsShareOneConnectionAndList(t *testing.T) {
	m := newMock(t)
	source := m.source(t, nil)
	var sessions sync.WaitGroup
	for range 20 {
		sessions.Go(func() {
			tools, err := source.Tools(t.Context())
			assert.NoError(t, err)
			assert.Len(t, tools, 1)
		})
	}
	sessions.Wait()
	assert.Len(t, m.received("initialize"), 1)
	require.Len(t, m.received("tools/list"), 1)
	assert.Equal(t, "2025-06-18", m.received("notifications/initialized")[0].http.Header.Get("Mcp-Protocol-Version"))
}

// Rules: G12.
func TestAnUnusableServerGivesItsReason(t *testing.T) {
	for name, c := range map[string]struct {
		method string
		handle handler
		want   agents.SourceReason
	}{
		"401":             {"*", status(http.StatusUnauthorized), agents.SourceCredentialRejected},
		"403 for a list":  {"tools/list", status(http.StatusForbidden), agents.SourceCredentialRejected},
		"503":             {"*", status(http.StatusServiceUnavailable), agents.SourceUnreachable},
		"hangs up":        {"*", hangUp, agents.SourceUnreachable},
		"hangs":           {"*", hang, agents.SourceTimeout},
		"hangs in a list": {"tools/list", hang, agents.SourceTimeout},
		"500":             {"*", status(http.StatusInternalServerError), agents.SourceRequestFailed},
		"a web page":      {"*", raw(http.StatusOK, "text/html", "<html>"), agents.SourceRequestFailed},
		"odd version":     {"initialize", result(`{"protocolVersion":"1"}`), agents.SourceRequestFailed},
		"an error":        {"tools/list", failure(http.StatusOK, -32603, "broken"), agents.SourceRequestFailed},
		"cut JSON":        {"tools/list", raw(http.StatusOK, "application/json", `{"jsonrpc":`), agents.SourceInvalidCatalog},
		"no list":         {"tools/list", result(`{"tools":{}}`), agents.SourceInvalidCatalog},
		"only bad tools":  {"tools/list", result(`{"tools":[{}]}`), agents.SourceInvalidCatalog},
		"endless pages":   {"tools/list", result(`{"tools":[],"nextCursor":"again"}`), agents.SourceInvalidCatalog},
		"too many":        {"tools/list", listing(slices.Repeat([]string{"a"}, 1001)...), agents.SourceInvalidCatalog},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			opts := &mcptools.Options{}
			if c.want == agents.SourceTimeout {
				opts.StartupTimeout = 300 * time.Millisecond
			}
			why := whyNot(t, newMock(t).on(c.method, c.handle).source(t, opts))
			assert.Equal(t, c.want, why.Reason, why.Message)
		})
	}
}

// Rules: G12.
func TestAServerThatIsDownIsLeftAloneForAWhileAndThenFoundAgain(t *testing.T) {
	t.Parallel()
	m := newMock(t).on("*", status(http.StatusServiceUnavailable))
	source := m.source(t, nil)
	began := time.Now()
	for range 200 {
		whyNot(t, source)
	}
	assert.LessOrEqual(t, len(m.received("initialize")), 1+int(time.Since(began)/(400*time.Millisecond)))
	m.on("*", nil)
	eventuallyOffers(t, source, "shop.pay")
}

// Rules: G12.
func TestAHangingServerIsTriedAgainWithoutBeingWaitedFor(t *testing.T) {
	t.Parallel()
	m := newMock(t).on("initialize", status(http.StatusGatewayTimeout))
	source := m.source(t, &mcptools.Options{StartupTimeout: time.Hour})
	whyNot(t, source)
	m.on("initialize", hang)
	require.Eventually(t, func() bool {
		_, err := source.Tools(t.Context())
		return err != nil && len(m.received("initialize")) > 1
	}, patience, 20*time.Millisecond)
	assert.Equal(t, agents.SourceTimeout, whyNot(t, source).Reason)
}
