// Package anthropic reaches Claude through Anthropic's Messages API.
package anthropic

import (
	"cmp"
	"net/http"
	"regexp"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/models/internal/wire"
)

// DefaultAPIKeyEnv is the variable that holds the key unless [Options] say otherwise.
const DefaultAPIKeyEnv = "ANTHROPIC_API_KEY"

// Options are the optional settings of a model.
type Options struct {
	// BaseURL runs up to and including the version. Empty means "https://api.anthropic.com/v1".
	BaseURL string
	// APIKey is the key itself. Empty means that APIKeyEnv is read.
	APIKey string
	// APIKeyEnv names the variable that holds the key. It is read for each
	// request, which fails unsent if the variable is not set. Empty means
	// [DefaultAPIKeyEnv].
	APIKeyEnv string
	// HTTPClient sends the requests. Nil means [http.DefaultClient]. Redirects
	// are followed only if it has a CheckRedirect.
	HTTPClient *http.Client
	// StallTimeout is how long the server may send nothing. Zero means 5 minutes.
	StallTimeout time.Duration
	// ContextWindow is what [agents.ModelDescriber] reports, in tokens. Zero means
	// the published one, if that is known.
	ContextWindow int
	// DisableCache turns prompt caching off. Writing to the cache costs extra,
	// which does not pay if a prompt is never continued.
	DisableCache bool
}

// largeWindow matches Claude 4.6 and later.
var largeWindow = regexp.MustCompile(`^claude-(fable|mythos|[a-z]+-(4[-.][6-9]\b|[5-9]))`)

// New returns the model with the given name, such as "claude-sonnet-4-6". It does no I/O.
func New(model string, opts *Options) agents.Model {
	opts = cmp.Or(opts, &Options{})
	return &wire.Model{
		Info:     agents.ModelInfo{Provider: "anthropic", Name: model, ContextWindow: opts.ContextWindow},
		Origin:   "anthropic",
		Protocol: protocol{cache: !opts.DisableCache},
		Endpoint: wire.Endpoint{
			BaseURL:      cmp.Or(opts.BaseURL, "https://api.anthropic.com/v1"),
			Key:          wire.Key{Value: opts.APIKey, Env: cmp.Or(opts.APIKeyEnv, DefaultAPIKeyEnv), Header: "X-Api-Key"},
			Header:       http.Header{"Anthropic-Version": {"2023-06-01"}},
			Client:       opts.HTTPClient,
			StallTimeout: opts.StallTimeout,
		},
	}
}
