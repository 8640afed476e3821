package mcptools

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/perdure-run/agents/internal/base/outbound"
	"github.com/perdure-run/agents/internal/core/limits"
)

// maxMessageBytes leaves room for the largest default result in base64.
const maxMessageBytes = 64 * limits.MiB

// A channel carries one connection's messages.
type channel interface {
	mcp.Connection
	// agreed gives the protocol version, once that is known.
	agreed(version string)
	// listen tells the link of announcements and questions that Read does not bring. It returns when ctx ends, or before.
	listen(context.Context, *link)
}

// A link is one MCP session.
type link struct {
	session *mcp.ClientSession
	cred    credential
	hide    outbound.Redactor
	// ctx ends with the link, and stops all of its I/O.
	ctx context.Context
	end context.CancelCauseFunc
	// doubted asks for a refresh: the tools changed, or a call went wrong.
	doubted atomic.Bool
	// askers holds the context of a call by the jsonrpc.ID of a question on that call's stream.
	askers sync.Map
	// warned keeps each refresh from logging the same unusable tools.
	warned sync.Once

	mu sync.Mutex
	// calls holds the contexts of those in flight.
	calls []context.Context
	// abandoned says that a call was given up, and may still be at work.
	abandoned bool
	retired   bool
}

func connect(ctx context.Context, p *pool, cred credential) (l *link, err error) {
	for _, version := range p.server.endpoint.versions() {
		l, err = connectAs(ctx, p, cred, version)
		if _, declined := errors.AsType[*answerError](err); !declined {
			break
		}
	}
	return l, err
}

func connectAs(ctx context.Context, p *pool, cred credential, version string) (*link, error) {
	l := &link{cred: cred, hide: cred.hide}
	l.ctx, l.end = context.WithCancelCause(p.ctx)
	ch, err := p.server.endpoint.open(l.ctx, cred)
	if err != nil {
		l.end(err)
		return nil, err
	}
	// Parts of the SDK's handshake ignore its context.
	disarm := context.AfterFunc(ctx, func() { l.end(ctx.Err()) })
	defer disarm()
	handshake := l.ask(ctx, func(ctx context.Context) (err error) {
		l.session, err = l.client(ch).Connect(ctx, newTap(l, ch), &mcp.ClientSessionOptions{ProtocolVersion: version})
		return err
	})
	if l.session == nil {
		l.end(errClosed)
	} else {
		ch.agreed(l.session.InitializeResult().ProtocolVersion)
	}
	tend := func() {
		if l.session != nil {
			ch.listen(l.ctx, l)
			<-l.ctx.Done()
			_ = l.session.Close() // nothing more can be done for it
		}
		_ = ch.Close()
	}
	if !p.spawn(tend) {
		tend()
	}
	switch {
	case l.session != nil:
		return l, nil
	case handshake.err == nil:
		return nil, errRubbish
	}
	return nil, handshake.err
}

func (l *link) client(ch channel) *mcp.Client {
	client := mcp.NewClient(&mcp.Implementation{Name: "perdure", Version: "1"}, &mcp.ClientOptions{
		Capabilities:           &mcp.ClientCapabilities{Elicitation: &mcp.ElicitationCapabilities{Form: &mcp.FormElicitationCapabilities{}}},
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { l.doubt() },
		// It would send a call again when the server asks for that.
		MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true},
	})
	client.AddSendingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			result, err := next(ctx, method, req)
			switch r := result.(type) {
			case *mcp.InitializeResult:
				ch.agreed(r.ProtocolVersion)
			case *mcp.ListToolsResult:
				r.TTLMs = 0 // the peer caches, and a refresh must reach the server
			}
			return result, err
		}
	})
	return client
}

func (l *link) doubt() { l.doubted.Store(true) }

// hold keeps a retired link open until the call is released.
func (l *link) hold(call context.Context) (release func(abandoned bool)) {
	l.update(func() { l.calls = append(l.calls, call) })
	return func(abandoned bool) {
		l.update(func() {
			i := slices.Index(l.calls, call)
			l.calls, l.abandoned = slices.Delete(l.calls, i, i+1), l.abandoned || abandoned
		})
	}
}

// retire ends the link once its calls have, since cutting one off would lose its outcome.
func (l *link) retire() { l.update(func() { l.retired = true }) }

func (l *link) update(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if change(); l.retired && len(l.calls) == 0 {
		l.end(errClosed)
	}
}

func (l *link) busy() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.calls) > 0
}
