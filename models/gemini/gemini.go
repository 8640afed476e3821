// Package gemini reaches Google's Gemini API, with an API key.
package gemini

import (
	"cmp"
	"net/http"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/models/internal/wire"
)

// DefaultAPIKeyEnv is the variable that holds the key unless [Options] say otherwise.
const DefaultAPIKeyEnv = "GEMINI_API_KEY"

// Options are the optional settings of a model.
type Options struct {
	// BaseURL runs up to and including the version. Empty means "https://generativelanguage.googleapis.com/v1beta".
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
}

// New returns the model with the given name, such as "gemini-2.5-flash". It does no I/O.
func New(model string, opts *Options) agents.Model {
	opts = cmp.Or(opts, &Options{})
	return &wire.Model{
		Info:     agents.ModelInfo{Provider: "gcp.gemini", Name: model, ContextWindow: opts.ContextWindow},
		Origin:   "gemini",
		Protocol: protocol{},
		Endpoint: wire.Endpoint{
			BaseURL:      cmp.Or(opts.BaseURL, "https://generativelanguage.googleapis.com/v1beta"),
			Key:          wire.Key{Value: opts.APIKey, Env: cmp.Or(opts.APIKeyEnv, DefaultAPIKeyEnv), Header: "X-Goog-Api-Key"},
			Query:        "alt=sse",
			Client:       opts.HTTPClient,
			StallTimeout: opts.StallTimeout,
		},
	}
}
