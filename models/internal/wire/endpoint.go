// Package wire holds what every provider protocol needs: the [Model] that
// drives it, one streamed POST, the classification of its failures, and
// spellings of tool names and call ids that all providers accept.
package wire

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tmaxmax/go-sse"

	"github.com/perdure-run/agents"
)

const (
	defaultStallTimeout = 5 * time.Minute
	maxResponse         = 32 << 20
	maxErrorBody        = 256 << 10
)

// An Endpoint is a provider's API and the means to reach it.
type Endpoint struct {
	BaseURL string
	Key     Key
	// Header and Query are what the protocol adds to every request.
	Header http.Header
	Query  string
	// Client is nil for [http.DefaultClient].
	Client *http.Client
	// StallTimeout is the longest silence. Zero means 5 minutes.
	StallTimeout time.Duration
}

// A Decoder reads the events of one response.
type Decoder interface {
	// Decode takes the next event and says whether it is the last.
	Decode(event sse.Event) (last bool, err error)
	// Whole says whether the reply stands if the stream ends here.
	Whole() bool
}

// Stream posts a JSON body to path, once, and hands the response's events to
// decoder. Its error is ctx's, or a [*agents.ModelError] that is bounded in
// size and free of the key.
func (e *Endpoint) Stream(ctx context.Context, path string, body []byte, decoder Decoder) error {
	key, err := e.Key.resolve()
	if err == nil {
		err = e.stream(ctx, path, key, body, decoder)
	}
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if failure, ok := errors.AsType[*agents.ModelError](err); ok {
		failure.Message = sanitize(failure.Message, key, maxErrorText)
		failure.Details.Reason = sanitize(failure.Details.Reason, key, maxReason)
	}
	return err
}

func (e *Endpoint) stream(ctx context.Context, path, key string, body []byte, decoder Decoder) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	req, err := e.request(ctx, path, key, body)
	if err != nil {
		return err
	}

	stall := time.AfterFunc(e.stallTimeout(), func() { cancel(errStalled) })
	defer stall.Stop()
	resp, err := e.client().Do(req)
	if err != nil {
		return e.unanswered(ctx, req.URL, err)
	}
	defer func() { _ = resp.Body.Close() }()
	answered.Store(serverOf(req.URL), true)

	reader := &bodyReader{body: resp.Body, stall: stall, patience: e.stallTimeout()}
	if resp.StatusCode/100 != 2 {
		// The status says enough if the body cannot be read.
		text, _ := io.ReadAll(io.LimitReader(reader, maxErrorBody))
		return statusError(resp.StatusCode, resp.Header, text)
	}

	err = e.read(ctx, req.URL.Host, reader, decoder)
	if err != nil && !isStream(resp, reader.head) {
		return notAStream(req.URL.Host, reader.head)
	}
	return err
}

func (e *Endpoint) read(ctx context.Context, host string, reader *bodyReader, decoder Decoder) error {
	// Some servers leave out the blank line after their last event.
	events := sse.Read(io.MultiReader(reader, strings.NewReader("\n")), &sse.ReadConfig{MaxEventSize: 2 * maxResponse})
	for event, err := range events {
		if err != nil {
			if decoder.Whole() && !errors.Is(err, errTooLarge) {
				return nil
			}
			return e.broken(ctx, host, err)
		}
		if ctx.Err() != nil {
			// Buffered events must not reach a caller that has hung up.
			return e.broken(ctx, host, ctx.Err())
		}
		last, err := decoder.Decode(event)
		if err != nil {
			return err
		}
		if last {
			reader.drain()
			return nil
		}
	}
	if document := reader.lastParagraph(); parseFault(document).explicit {
		// Gemini may write an error after its events, without making it one.
		return StreamError(document)
	}
	if decoder.Whole() {
		return nil
	}
	return Transient("the stream from %s ended before the reply did", host)
}

func (e *Endpoint) request(ctx context.Context, path, key string, body []byte) (*http.Request, error) {
	// No error quotes the URL, which may hold credentials.
	invalid := Permanent("the model needs a base URL that starts with http:// or https://, such as http://localhost:11434/v1")
	base, err := url.Parse(e.BaseURL)
	if err != nil || base.Host == "" || (base.Scheme != "http" && base.Scheme != "https") {
		return nil, invalid
	}
	base.RawQuery = strings.Trim(base.RawQuery+"&"+e.Query, "&")
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, base.JoinPath(path).String(), bytes.NewReader(body))
	if err != nil {
		return nil, invalid
	}
	maps.Copy(req.Header, e.Header)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "text/event-stream")
	e.Key.authorize(req.Header, key)
	return req, nil
}

func (e *Endpoint) client() *http.Client {
	client := *cmp.Or(e.Client, http.DefaultClient)
	if client.CheckRedirect == nil {
		// A redirect would take the conversation, and a key in a custom header,
		// to a host that nobody configured.
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	return &client
}

func (e *Endpoint) stallTimeout() time.Duration {
	if e.StallTimeout > 0 {
		return e.StallTimeout
	}
	return defaultStallTimeout
}
