package wire

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"mime"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/perdure-run/agents"
)

// answered holds the servers that have sent this process a response of any
// kind. It tells an outage from a mistyped address.
var answered sync.Map

func serverOf(u *url.URL) string { return u.Scheme + "://" + strings.ToLower(u.Host) }

// unanswered classifies a request that got no response.
func (e *Endpoint) unanswered(ctx context.Context, to *url.URL, err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	broken := e.broken(ctx, to.Host, err)
	if _, known := answered.Load(serverOf(to)); known {
		return broken
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted || errors.Is(err, http.ErrSchemeMismatch) {
		return Permanent("no secure connection to %s: %v", to.Host, err)
	}
	broken.Message = to.Host + " has never answered; check base_url, and that the server is up: " + broken.Message
	return broken
}

// broken classifies a failure to send the request or to read the response.
func (e *Endpoint) broken(ctx context.Context, host string, err error) *agents.ModelError {
	netErr, isNet := errors.AsType[net.Error](err)
	switch {
	case errors.Is(context.Cause(ctx), errStalled):
		return failure(agents.CodeCompletionTimedOut, true, "%s sent nothing for %v", host, e.stallTimeout())
	case errors.Is(err, errTooLarge):
		return Permanent("the response from %s is over the limit of %d MiB", host, maxResponse>>20)
	case isNet && netErr.Timeout():
		return failure(agents.CodeCompletionTimedOut, true, "the connection to %s timed out: %v", host, err)
	}
	return Transient("the connection to %s failed: %v", host, err)
}

var eventField = regexp.MustCompile(`(?m)^(data|event):`)

// isStream goes by a response's first bytes where it has any, since servers mislabel their streams.
func isStream(resp *http.Response, head []byte) bool {
	start := strings.TrimSpace(string(bytes.TrimPrefix(head, []byte("\ufeff"))))
	if start == "" {
		kind, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
		return resp.StatusCode == http.StatusOK && kind != "text/html"
	}
	for _, field := range []string{"data:", "event:", "id:", "retry:", ":"} {
		// The stream may have been cut within its first word.
		if strings.HasPrefix(start, field) || strings.HasPrefix(field, start) {
			return true
		}
	}
	return start[0] != '<' && eventField.MatchString(start)
}

// notAStream explains a document that came with a status of success. It is
// waited on only if it is an error of a kind that passes.
func notAStream(host string, head []byte) error {
	const advice = "check base_url, and that the server can stream"
	f := parseFault(head)
	if !f.explicit {
		return Permanent("%s answered with a document, not an event stream; %s", host, advice)
	}
	if err := StreamError(head); err.Code != agents.CodeCompletionFailed || err.Begun {
		return err
	}
	// So LM Studio answers at any path that it does not know.
	return Because(f.reason(), Permanent("%s answered with an error, not an event stream; %s: %s", host, advice, f.message))
}
