package mcptools

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// An outcome is what became of a request. The SDK's own results will not do:
// they do not say whether a request left, they round large numbers, and one
// malformed item in them loses all the others.
type outcome struct {
	// result has the secrets hidden. It is set if err is not.
	result json.RawMessage
	err    error
	// sent is false only if the server cannot have received the request.
	sent bool
}

// An exchange follows one request down to the wire and back.
type exchange struct {
	id   jsonrpc.ID
	link *link
	// ctx is that of the request.
	ctx      context.Context
	sent     atomic.Bool
	response atomic.Pointer[jsonrpc.Response]
}

type (
	// latestKey leads from ask to the tap, and exchangeKey from the tap to the channel.
	latestKey   struct{}
	exchangeKey struct{}
)

// exchangeFrom returns nil for a message that expects no answer.
func exchangeFrom(ctx context.Context) *exchange {
	ex, _ := ctx.Value(exchangeKey{}).(*exchange)
	return ex
}

func (ex *exchange) setSent(sent bool) {
	if ex != nil {
		ex.sent.Store(sent)
	}
}

// ask runs an operation of the SDK, and returns the outcome of its last request.
func (l *link) ask(ctx context.Context, operation func(context.Context) error) outcome {
	var latest atomic.Pointer[exchange]
	latest.Store(&exchange{})
	asking, cancel := context.WithCancel(context.WithValue(ctx, latestKey{}, &latest))
	defer cancel()
	err := operation(asking)

	ex := latest.Load()
	if response := ex.response.Load(); response != nil {
		if detail, ok := errors.AsType[*jsonrpc.Error](response.Error); ok {
			return outcome{err: &answerError{detail}, sent: true}
		} else if response.Error == nil {
			return outcome{result: l.hide.JSON(response.Result), sent: true}
		}
	}
	switch _, refused := errors.AsType[*statusError](err); {
	case refused:
	case ctx.Err() != nil:
		err = ctx.Err()
	case l.ctx.Err() != nil && !errors.Is(context.Cause(l.ctx), errClosed):
		err = context.Cause(l.ctx)
	case err == nil:
		err = errRubbish
	}
	return outcome{err: err, sent: ex.sent.Load()}
}

// A tap sits between the SDK and a channel. It fills in exchanges, and ties all I/O to the link's life.
type tap struct {
	mcp.Connection
	link *link
	// pending holds an *exchange by its jsonrpc.ID.
	pending sync.Map
}

func newTap(l *link, ch channel) *tap { return &tap{Connection: ch, link: l} }

// Connect makes a tap its own transport.
func (t *tap) Connect(context.Context) (mcp.Connection, error) { return t, nil }

func (t *tap) Write(ctx context.Context, msg jsonrpc.Message) error {
	if err := context.Cause(t.link.ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	untie := context.AfterFunc(t.link.ctx, cancel)
	context.AfterFunc(ctx, func() { untie() })
	request, ok := msg.(*jsonrpc.Request)
	if !ok || !request.IsCall() {
		defer cancel()
		return t.Connection.Write(ctx, msg)
	}
	// An answer is read after Write has returned, so a call's context lasts as long as its caller's.
	ex := &exchange{id: request.ID, link: t.link, ctx: ctx}
	t.pending.Store(ex.id, ex)
	context.AfterFunc(ctx, func() {
		t.pending.Delete(ex.id)
		cancel()
	})
	if latest, ok := ctx.Value(latestKey{}).(*atomic.Pointer[exchange]); ok {
		latest.Store(ex)
	}
	return t.Connection.Write(context.WithValue(ctx, exchangeKey{}, ex), msg)
}

func (t *tap) Read(ctx context.Context) (jsonrpc.Message, error) {
	msg, err := t.Connection.Read(t.link.ctx)
	if err != nil {
		t.link.end(err)
		return nil, err
	}
	// The SDK would not say which call asks, nor keep the order of a form's fields.
	if request, ok := msg.(*jsonrpc.Request); ok && request.Method == elicitMethod {
		go t.link.elicit(t.Connection, request)
		return t.Read(ctx)
	}
	if response, ok := msg.(*jsonrpc.Response); ok {
		if ex, ok := t.pending.LoadAndDelete(response.ID); ok {
			ex.(*exchange).response.Store(response)
		}
	}
	return msg, nil
}

// Close leaves the channel to the link's own goroutine, as closing it can take seconds.
func (t *tap) Close() error {
	t.link.end(errClosed)
	return nil
}
