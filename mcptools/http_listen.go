package mcptools

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/tmaxmax/go-sse"

	"github.com/perdure-run/agents/internal/core/limits"
)

// listen follows the stream on which a server with sessions speaks unasked.
// The SDK can too, but it ends the session, calls and all, once a proxy has
// closed that idle stream a few times.
func (c *httpChannel) listen(ctx context.Context, l *link) {
	for c.SessionID() != "" && c.follow(ctx, l) {
		select {
		case <-ctx.Done():
			return
		case <-time.After(listLifetime / 3):
		}
	}
}

// follow reports whether the stream is worth opening again.
func (c *httpChannel) follow(ctx context.Context, l *link) bool {
	req := &http.Request{Method: http.MethodGet, Header: http.Header{"Accept": {eventStream}, "Mcp-Session-Id": {c.SessionID()}}}
	resp, err := c.send(ctx, req)
	if err != nil {
		return true
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK || mediaType(resp) != eventStream {
		return resp.StatusCode >= http.StatusInternalServerError
	}
	// The stream's end may be the server's.
	defer l.doubt()
	for event, err := range sse.Read(resp.Body, &sse.ReadConfig{MaxEventSize: limits.MiB}) {
		if err != nil {
			break
		}
		msg, _ := jsonrpc.DecodeMessage([]byte(event.Data))
		switch request, ok := msg.(*jsonrpc.Request); {
		case !ok:
		case request.Method == "notifications/tools/list_changed":
			l.doubt()
		case request.Method == elicitMethod:
			go l.elicit(c, request)
		case request.IsCall():
			_ = c.Write(ctx, replyTo(request)) // if it is lost, the next refresh finds out
		}
	}
	return true
}

func replyTo(request *jsonrpc.Request) *jsonrpc.Response {
	if request.Method == "ping" {
		return &jsonrpc.Response{ID: request.ID, Result: json.RawMessage("{}")}
	}
	return &jsonrpc.Response{ID: request.ID, Error: &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "method not found"}}
}
