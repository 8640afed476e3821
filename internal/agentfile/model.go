package agentfile

import (
	"cmp"
	"net/url"
	"os"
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

var (
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	// Some keys would pass for a variable's name, but for their length.
	longWord = regexp.MustCompile(`[A-Za-z0-9]{20}`)
	// An operation is what a provider adds to the base URL.
	operation = regexp.MustCompile(`(/chat/completions|/messages|/responses|/models/[^/]*:\w+)/*$`)
)

func (d *decoder) model(file object) agents.Model {
	model := d.required(file, "model", exampleModel)
	if !model.set() {
		return nil
	}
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
	if !v.set() {
		return ""
	}
	text := d.word(v)
	switch u, err := url.Parse(text); {
	case err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https"):
		d.fail(v.line, "base_url must start with http:// or https://, as in http://localhost:11434/v1")
	case u.User != nil || hasSecret(u.Query()):
		d.fail(v.line, "base_url holds credentials, which do not belong in this file; put the key in an environment variable and name that in api_key_env")
	case operation.MatchString(u.Path):
		d.fail(v.line, "base_url must end before %s", operation.FindStringSubmatch(u.Path)[1])
	}
	return text
}

func hasSecret(query url.Values) bool {
	for key := range query {
		if secretKey.MatchString(key) {
			return true
		}
	}
	return false
}

// keyVariable returns the name of the variable that holds the API key. One
// that is not set is a mistake now, not at the first message.
func (d *decoder) keyVariable(file object, fallback string) string {
	v := file.get("api_key_env")
	name := cmp.Or(d.word(v), fallback)
	switch {
	case name == "" || strings.TrimSpace(os.Getenv(name)) != "":
	case !variableName.MatchString(name) || longWord.MatchString(name):
		d.fail(v.line, "api_key_env must be the name of an environment variable that is set, such as MY_KEY, with no $, and never the key itself")
	case v.set() || !file.flawed:
		d.fail(cmp.Or(v.line, file.get("model").line), "the environment variable %s is not set; set it to your API key", name)
	}
	return name
}
