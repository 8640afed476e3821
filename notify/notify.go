// Package notify tells people and systems of an agent's approvals and other
// callbacks, through a signed webhook or Slack. Put its notifiers in
// [agents.Agent.Notifiers]; the runtime retries each delivery. See docs/notifications.md.
//
// A URL may itself be a secret, so no error holds one, nor a receiver's words.
package notify

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/outbound"
	"github.com/perdure-run/agents/internal/core/limits"
)

// longestDelay is the most that a receiver may put off the next attempt.
const longestDelay = 24 * time.Hour

// Options are the optional settings of a notifier.
type Options struct {
	// ConsoleURL is where approvers reach the web console. Empty sends no links.
	ConsoleURL string
	// Timeout bounds one attempt. Zero means 15 seconds.
	Timeout time.Duration
	// Transport makes the requests. Nil means [http.DefaultTransport].
	Transport http.RoundTripper
	// SlackURL is the Web API's, for [SlackApp]. Empty means https://slack.com/api.
	SlackURL string
}

// A destination is a URL that takes JSON.
type destination struct {
	// name stands for the URL in errors.
	name    string
	url     string
	console string
	client  *http.Client
}

func newDestination(name, target string, opts *Options) (destination, error) {
	o := cmp.Or(opts, &Options{})
	d := destination{name: name, url: strings.TrimSpace(target), client: &http.Client{
		Transport: o.Transport,
		Timeout:   cmp.Or(o.Timeout, 15*time.Second),
		// Only the configuration chooses where a notification goes.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	if parseWebURL(d.url) == nil {
		return d, fmt.Errorf("%w: the URL of %s must start with http:// or https://", agents.ErrInvalidArgument, name)
	}
	if o.ConsoleURL != "" {
		console := parseWebURL(strings.TrimSpace(o.ConsoleURL))
		if console == nil || console.User != nil || console.RawQuery != "" {
			return d, fmt.Errorf("%w: the console's URL must start with http:// or https://, and hold no credentials or query", agents.ErrInvalidArgument)
		}
		d.console = strings.TrimRight((&url.URL{Scheme: console.Scheme, Host: console.Host, Path: console.Path}).String(), "/")
	}
	return d, nil
}

func parseWebURL(text string) *url.URL {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return nil
	}
	return u
}

// link returns the callback's page in the console, if there is one.
func (d destination) link(callback agents.Callback) string {
	if d.console == "" {
		return ""
	}
	// PathEscape would leave "&" and "@", which mean something to Slack.
	escape := func(id string) string { return strings.ReplaceAll(url.QueryEscape(id), "+", "%20") }
	return d.console + "/#/approvals/" + escape(callback.SessionID) + "/" + escape(callback.ID)
}

func (d destination) post(ctx context.Context, body []byte, header http.Header) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, d.url, bytes.NewReader(body))
	if err != nil {
		return fmt.Errorf("the URL of %s cannot be used", d.name)
	}
	req.Header = header
	req.Header.Set("Content-Type", "application/json")
	resp, err := d.client.Do(req)
	if err != nil {
		return fmt.Errorf("%s was not reached: %s", d.name, outbound.NetworkError(err))
	}
	defer resp.Body.Close()
	_, _ = io.CopyN(io.Discard, resp.Body, 4*limits.KiB) // so that the connection can be used again
	if resp.StatusCode >= http.StatusMultipleChoices {
		return &outbound.RetryError{
			Message: fmt.Sprintf("%s answered %d %s", d.name, resp.StatusCode, http.StatusText(resp.StatusCode)),
			Delay:   outbound.RetryAfter(resp.Header, longestDelay),
			Never:   resp.StatusCode == http.StatusGone,
		}
	}
	return nil
}
