package mcptools

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/limits"
)

// HTTP returns the server at a URL, which speaks streamable HTTP. The name must be an identifier.
func HTTP(name, url string, opts *Options) *Server {
	s := newServer(name, opts)
	s.endpoint = &httpEndpoint{Server: s, url: url}
	return s
}

// The transport is our own, and not an interface, because outcomes rest on
// this one never repeating a POST that it may have sent.
var defaultTransport = &http.Transport{
	Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 32, IdleConnTimeout: 30 * time.Second,
}

type httpEndpoint struct {
	*Server
	url string
}

func (e *httpEndpoint) versions() []string { return []string{""} }

func (e *httpEndpoint) open(ctx context.Context, cred credential) (channel, error) {
	target, err := url.Parse(e.url)
	if err != nil || target.Host == "" || (target.Scheme != "http" && target.Scheme != "https") {
		return nil, unusable(agents.SourceUnreachable, "its URL must start with http:// or https://")
	}
	c := &httpChannel{transport: cmp.Or(e.opts.Transport, defaultTransport), header: http.Header{}}
	c.target.Store(target)
	maps.Copy(c.header, e.opts.Header)
	if len(cred.values) > 0 {
		c.header.Set(e.authHeader(), cred.values[0])
	}
	c.Connection, err = (&mcp.StreamableClientTransport{
		Endpoint:     e.url,
		HTTPClient:   &http.Client{Transport: c, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
		MaxEventSize: maxMessageBytes,
		// These only resume reading an answer, with a GET.
		MaxRetries:           3,
		DisableStandaloneSSE: true,
	}).Connect(ctx)
	return c, err
}

// An httpChannel is the SDK's connection, and the round tripper beneath it.
type httpChannel struct {
	mcp.Connection
	transport *http.Transport
	header    http.Header
	target    atomic.Pointer[url.URL]
	// version is nil during the handshake.
	version atomic.Pointer[string]
}

func (c *httpChannel) agreed(version string) { c.version.Store(&version) }

// RoundTrip turns a bad answer to a POST into an error. Given the answer
// itself, the SDK would end the session and every other call in it.
func (c *httpChannel) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method != http.MethodPost {
		return c.send(req.Context(), req)
	}
	ex := exchangeFrom(req.Context())
	ctx := httptrace.WithClientTrace(req.Context(), &httptrace.ClientTrace{
		// The transport asks for a second connection only if the first took nothing.
		GetConn: func(string) { ex.setSent(false) },
		GotConn: func(httptrace.GotConnInfo) { ex.setSent(true) },
	})
	resp, err := c.send(ctx, req)
	if err == nil && c.move(resp) {
		_ = resp.Body.Close()
		again := req.Clone(ctx)
		if again.Body, err = req.GetBody(); err == nil {
			resp, err = c.send(ctx, again)
		}
	}
	if err != nil {
		return nil, err
	}
	if err := vet(resp, ex); err != nil {
		return nil, errors.Join(err, resp.Body.Close())
	}
	return resp, nil
}

func (c *httpChannel) send(ctx context.Context, req *http.Request) (*http.Response, error) {
	req = req.Clone(ctx)
	req.URL = c.target.Load()
	maps.Copy(req.Header, c.header)
	if version := c.version.Load(); version != nil {
		req.Header.Set("Mcp-Protocol-Version", *version)
	}
	return c.transport.RoundTrip(req)
}

// move takes up a redirect, such as one that adds a slash. It does so only
// during the handshake, so that no call is repeated, and only within the
// origin, so that the credential goes nowhere else.
func (c *httpChannel) move(resp *http.Response) bool {
	if c.version.Load() != nil || !keepsMethod(resp.StatusCode) {
		return false
	}
	from := c.target.Load()
	to, err := resp.Location()
	if err != nil || to.Scheme != from.Scheme || to.Host != from.Host {
		return false
	}
	c.target.Store(to)
	return true
}

func keepsMethod(status int) bool {
	return status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect
}

func vet(resp *http.Response, ex *exchange) error {
	if resp.StatusCode >= http.StatusMultipleChoices {
		refusal := &statusError{status: resp.StatusCode, challenge: resp.Header.Values("WWW-Authenticate")}
		body, _ := io.ReadAll(io.LimitReader(resp.Body, 64*limits.KiB)) // the status says enough
		if response := asResponse(body); response != nil {
			refusal.detail, _ = errors.AsType[*jsonrpc.Error](response.Error)
		}
		return refusal
	}
	if ex == nil {
		return nil
	} else if mediaType(resp) == eventStream {
		resp.Body = ex.overhear(resp.Body)
		return nil
	}
	if mediaType(resp) != "application/json" {
		return errRubbish
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxMessageBytes+1))
	switch {
	case err != nil:
		return err
	case len(body) > maxMessageBytes:
		return errTooLarge
	}
	if response := asResponse(body); response == nil || response.ID != ex.id {
		return errRubbish
	}
	_ = resp.Body.Close()
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return nil
}

const eventStream = "text/event-stream"

func mediaType(resp *http.Response) string {
	name, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	return name
}

func asResponse(body []byte) *jsonrpc.Response {
	msg, _ := jsonrpc.DecodeMessage(body)
	response, _ := msg.(*jsonrpc.Response)
	return response
}
