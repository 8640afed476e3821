// Package openai reaches OpenAI's Responses API. It asks OpenAI to store no
// response: each request carries the conversation, with reasoning encrypted.
package openai

import (
	"cmp"
	"net/http"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/models/internal/wire"
)

// DefaultAPIKeyEnv is the variable that holds the key unless [Options] say otherwise.
const DefaultAPIKeyEnv = "OPENAI_API_KEY"

// Options are the optional settings of a model.
type Options struct {
	// BaseURL runs up to and including the version. Empty means "https://api.openai.com/v1".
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

// New returns the model with the given name, such as "gpt-5". It does no I/O.
func New(model string, opts *Options) agents.Model {
	opts = cmp.Or(opts, &Options{})
	return &wire.Model{
		Info:     agents.ModelInfo{Provider: "openai", Name: model, ContextWindow: opts.ContextWindow},
		Origin:   "openai",
		Protocol: &protocol{},
		Endpoint: wire.Endpoint{
			BaseURL:      cmp.Or(opts.BaseURL, "https://api.openai.com/v1"),
			Key:          wire.Key{Value: opts.APIKey, Env: cmp.Or(opts.APIKeyEnv, DefaultAPIKeyEnv)},
			Client:       opts.HTTPClient,
			StallTimeout: opts.StallTimeout,
		},
	}
}
