package agentfile

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/models/anthropic"
	"github.com/perdure-run/agents/models/chat"
	"github.com/perdure-run/agents/models/gemini"
	"github.com/perdure-run/agents/models/mistral"
	"github.com/perdure-run/agents/models/openai"
)

const exampleModel = "model: mistral/mistral-medium-latest"

// An operation is what a provider adds to the base URL.
var operation = regexp.MustCompile(`(/chat/completions|/messages|/responses|/models/[^/]*:\w+)/*$`)

// fallback takes a model's name alone, or with its own URL and key.
func (d *decoder) fallback(v value) agents.Model {
	o := object{value: v, members: map[string]value{"model": v}}
	if v.isMapping() {
		o = d.object(v, "model", "base_url", "api_key_env", "price", "limit")
	}
	d.required(o, "model", exampleModel)
	return d.model(o)
}

func (d *decoder) model(file object) agents.Model {
	price, limit := file.get("price"), file.get("limit")
	if !file.get("model").set() {
		if line := cmp.Or(price.line, limit.line); line != 0 && !file.flawed {
			d.fail(line, "price and limit are those of a model, so they need the key model beside them")
		}
		return nil
	}
	model := d.provider(file)
	if price.node != nil {
		o := d.object(price, "input", "output", "cached", "cache_written")
		model = agents.WithPrice(model, agents.Price{
			Input: d.amount(d.required(o, "input", "input: 0.4")), Output: d.amount(d.required(o, "output", "output: 2")),
			Cached: d.amount(o.get("cached")), CacheWritten: d.amount(o.get("cache_written")),
		})
	}
	if limit.node != nil {
		o := d.object(limit, "requests_per_minute", "concurrent")
		model = agents.WithLimit(model, agents.ModelLimit{RequestsPerMinute: d.positive(o.get("requests_per_minute")), Concurrent: d.positive(o.get("concurrent"))})
	}
	return model
}

func (d *decoder) provider(file object) agents.Model {
	model := file.get("model")
	baseURL := d.baseURL(file.get("base_url"))
	provider, name, _ := strings.Cut(d.word(model), "/")
	if name == "" {
		provider = ""
	}
	switch strings.ToLower(provider) {
	case "mistral":
		return mistral.New(name, &mistral.Options{BaseURL: baseURL, APIKeyEnv: d.keyVariable(file, mistral.DefaultAPIKeyEnv)})
	case "chat":
		d.required(file, "base_url", "base_url: http://localhost:11434/v1")
		return chat.New(name, &chat.Options{BaseURL: baseURL, APIKeyEnv: d.keyVariable(file, "")})
	case "anthropic":
		return anthropic.New(name, &anthropic.Options{BaseURL: baseURL, APIKeyEnv: d.keyVariable(file, anthropic.DefaultAPIKeyEnv)})
	case "openai":
		return openai.New(name, &openai.Options{BaseURL: baseURL, APIKeyEnv: d.keyVariable(file, openai.DefaultAPIKeyEnv)})
	case "gemini":
		return gemini.New(name, &gemini.Options{BaseURL: baseURL, APIKeyEnv: d.keyVariable(file, gemini.DefaultAPIKeyEnv)})
	default:
		d.fail(model.line, "model must be PROVIDER/NAME, with mistral, anthropic, openai, gemini or chat as the provider, as in %q", exampleModel)
	}
	return nil
}

func (d *decoder) baseURL(v value) string {
	text := d.url(v, "http://localhost:11434/v1", "api_key_env")
	if u, err := url.Parse(text); err == nil && operation.MatchString(u.Path) {
		d.fail(v.line, "base_url must end before %s", operation.FindStringSubmatch(u.Path)[1])
	}
	return text
}

// keyVariable returns the name of the variable that holds the API key. One
// that is not set is a mistake now, not at the first message.
func (d *decoder) keyVariable(file object, fallback string) string {
	v := file.get("api_key_env")
	name := fallback
	if d.word(v) != "" {
		name = d.variable(v)
	}
	if name != "" && !isSet(name) && (v.set() || !file.flawed) {
		d.fail(cmp.Or(v.line, file.get("model").line), "the environment variable %s is not set; set it to your API key", name)
	}
	return name
}
