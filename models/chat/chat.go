// Package chat reaches any server that streams OpenAI's Chat Completions
// protocol, such as vLLM, Ollama, llama.cpp and OpenRouter.
package chat

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/models/internal/completions"
	"github.com/perdure-run/agents/models/internal/wire"
)

// Options say where the server is and how to talk to it.
type Options struct {
	// BaseURL runs up to and including the version, as in
	// "http://localhost:11434/v1". Without it every call fails.
	BaseURL string
	// APIKey is the key itself. With neither it nor APIKeyEnv, no key is sent.
	APIKey string
	// APIKeyEnv names the variable that holds the key when APIKey is empty. It
	// is read for each request, which fails unsent if the variable is not set.
	APIKeyEnv string
	// HTTPClient sends the requests. Nil means [http.DefaultClient]. Redirects
	// are followed only if it has a CheckRedirect.
	HTTPClient *http.Client
	// StallTimeout is how long the server may send nothing. Zero means 5 minutes.
	StallTimeout time.Duration
	// ContextWindow is what [agents.ModelDescriber] reports, in tokens. Zero means the published one, if the host and the model are known.
	ContextWindow int
	// Dialect adapts requests to the server. Nil chooses by BaseURL's host and
	// the model's name, and is the zero Dialect for those that need nothing.
	Dialect *Dialect
}

// New returns the model with the given name on a server. It does no I/O.
func New(model string, opts *Options) agents.Model {
	opts = cmp.Or(opts, &Options{})
	base, err := url.Parse(opts.BaseURL)
	if err != nil {
		base = &url.URL{} // Complete reports it
	}
	host := strings.ToLower(base.Hostname())
	dialect := cmp.Or(opts.Dialect, dialectFor(host, model))
	return &wire.Model{
		Info: agents.ModelInfo{Provider: providerAt(host), Name: model, ContextWindow: opts.ContextWindow},
		// Two servers are two providers: neither can read the other's signatures.
		Origin:   "chat:" + base.Host,
		Protocol: &completions.Codec{Dialect: dialect.codec()},
		Endpoint: wire.Endpoint{
			BaseURL:      opts.BaseURL,
			Key:          wire.Key{Value: opts.APIKey, Env: opts.APIKeyEnv, Header: dialect.APIKeyHeader},
			Client:       opts.HTTPClient,
			StallTimeout: opts.StallTimeout,
		},
	}
}

// providerAt returns OpenTelemetry's name for the provider at a host.
func providerAt(host string) string {
	if strings.HasSuffix(host, azureSuffix) {
		return "azure.ai.openai"
	}
	known := map[string]string{
		"api.openai.com": "openai", "api.groq.com": "groq", "api.deepseek.com": "deepseek",
		"api.mistral.ai": "mistral_ai", "api.x.ai": "x_ai",
	}
	return cmp.Or(known[host], "openai_compatible")
}
